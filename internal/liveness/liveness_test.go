package liveness

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// expectAfter lets the time pass. An empty want is for a check that passes.
func expectAfter(t *testing.T, wait time.Duration, check func() error, want string) {
	t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	if err := check(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// slowServer takes an hour over the headers, and another over the body.
type slowServer struct{}

func (slowServer) RoundTrip(*http.Request) (*http.Response, error) {
	time.Sleep(time.Hour)
	body, writer := io.Pipe()
	time.AfterFunc(time.Hour, func() {
		_, _ = writer.Write([]byte("{}"))
		writer.Close()
	})
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

// fetch takes an hour to decode what it gets.
func fetch(ctx context.Context, m *Monitor, url string) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	utilruntime.Must(err)
	response, err := m.Transport(slowServer{}).RoundTrip(request)
	utilruntime.Must(err)
	defer response.Body.Close()
	_, _ = io.ReadAll(response.Body)
	time.Sleep(time.Hour)
}

func TestAStuckDecoderFailsTheCheckAndASilentServerDoesNot(t *testing.T) {
	for want, run := range map[string]func(context.Context, *Monitor){
		"the watch on /pods": func(ctx context.Context, m *Monitor) { fetch(ctx, m, "http://127.0.0.1:1/pods?watch=true") },
		"the list of *v1.Pod": func(ctx context.Context, m *Monitor) {
			listOnce := func(source toolscache.ListerWatcher, _ runtime.Object, _ time.Duration, _ toolscache.Indexers) toolscache.SharedIndexInformer {
				_, _ = toolscache.ToListerWatcherWithContext(source).ListWithContext(ctx, metav1.ListOptions{})
				return nil
			}
			m.Informers(listOnce)(&toolscache.ListWatch{ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
				fetch(ctx, m, "http://127.0.0.1:1/pods")
				return &corev1.PodList{}, nil
			}}, &corev1.Pod{}, 0, nil)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			var m Monitor
			go run(t.Context(), &m)
			expectAfter(t, 59*time.Minute, m.Check, "")
			expectAfter(t, time.Hour, m.Check, "")
			expectAfter(t, time.Minute+Limit+time.Second, m.Check, want)
			expectAfter(t, time.Hour, m.Check, "")
		})
	}
}

func TestAStuckEventHandlerFailsTheCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Monitor
		events := watch.NewFakeWithChanSize(2, false)
		events.Add(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "1"}})
		events.Action(watch.Bookmark, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "1", Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}}})
		pods := m.Informers(toolscache.NewSharedIndexInformer)(&toolscache.ListWatch{
			ListWithContextFunc:  func(context.Context, metav1.ListOptions) (runtime.Object, error) { return &corev1.PodList{}, nil },
			WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return events, nil },
		}, &corev1.Pod{}, 0, nil)
		if _, err := pods.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(any) { time.Sleep(2 * Limit) }}); err != nil {
			t.Fatal(err)
		}
		go pods.RunWithContext(t.Context())
		expectAfter(t, Limit-time.Second, m.Check, "")
		expectAfter(t, time.Minute, m.Check, "an event handler for *v1.Pod")
		expectAfter(t, time.Hour, m.Check, "")
	})
}

func TestAStuckReconcileFailsTheCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck, err := controller.NewUnmanaged("pool", controller.Options{
			SkipNameValidation: new(true),
			Reconciler: reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
				time.Sleep(2 * Limit)
				return reconcile.Result{}, nil
			}),
		})
		utilruntime.Must(err)
		utilruntime.Must(stuck.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			queue.Add(reconcile.Request{})
			return nil
		})))
		ctx, stop := context.WithCancel(t.Context())
		go func() { _ = stuck.Start(ctx) }()
		check := func() error { return CheckReconcilers(metrics.Registry) }
		expectAfter(t, Limit-time.Second, check, "")
		expectAfter(t, time.Minute, check, "the pool controller")
		expectAfter(t, Limit, check, "")
		stop()
		time.Sleep(time.Minute)
	})
}

func TestStuckWorkInTheBackgroundFailsTheCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Monitor
		end := Time(NewContext(t.Context(), &m), "the reconcile of shop/web")
		expectAfter(t, Limit-time.Second, m.Check, "")
		expectAfter(t, time.Minute, m.Check, "shop/web")
		end()
		expectAfter(t, 0, m.Check, "")
	})
}
