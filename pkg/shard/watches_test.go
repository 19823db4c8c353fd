package shard

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

func TestWatchesAreStaleOnlyWhileOneStaysClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watches Watches
		back := time.Now()
		informer := &trackedWatcher{watches: &watches, source: &toolscache.ListWatch{
			WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
				if time.Now().Before(back) {
					return nil, syscall.ECONNREFUSED
				}
				return watch.NewFake(), nil
			},
		}}
		opened, err := informer.watch(t.Context(), metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		back = time.Now().Add(time.Minute)
		opened.Stop()
		throughout(t, time.Second, "a routine end is no trouble", func() bool { return !watches.Stale() })
		within(t, reopenGrace, "it is stale", watches.Stale)
		if _, err := informer.watch(t.Context(), metav1.ListOptions{}); err != nil || watches.Stale() || time.Since(back) > time.Second {
			t.Errorf("%s after the server came back: error %v, stale %t", time.Since(back), err, watches.Stale())
		}
	})
}

// lostWatch returns an informer's source whose watch has ended, and what its next requests fail with.
func lostWatch(t *testing.T, watches *Watches) (*trackedWatcher, *atomic.Pointer[error]) {
	var failure atomic.Pointer[error]
	failure.Store(new(error))
	informer := &trackedWatcher{watches: watches, store: toolscache.NewStore(toolscache.MetaNamespaceKeyFunc), source: &toolscache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) { return nil, *failure.Load() },
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
			return watch.NewFake(), *failure.Load()
		},
	}}
	watchFor(t, informer, time.Minute)
	within(t, 2*reopenGrace, "it is stale", watches.Stale)
	return informer, &failure
}

func watchFor(t *testing.T, informer *trackedWatcher, length time.Duration) {
	opened, err := informer.watch(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	time.Sleep(length)
	opened.Stop()
}

func TestAWatchThatEndsAtOnceRefreshesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watches Watches
		informer, _ := lostWatch(t, &watches)
		if watchFor(t, informer, time.Millisecond); !watches.Stale() {
			t.Error("the cache counts as current")
		}
		if watchFor(t, informer, time.Minute); watches.Stale() {
			t.Error("the cache is stale at a routine end")
		}
	})
}

func TestAListOutlastsABrokenNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		informer, failure := lostWatch(t, &Watches{})
		failure.Store(new(error(&url.Error{Op: "Get", Err: io.EOF})))
		time.AfterFunc(time.Minute, func() { failure.Store(new(error)) })
		began := time.Now()
		if _, err := informer.list(t.Context(), metav1.ListOptions{}); err != nil || time.Since(began) > time.Minute+time.Second {
			t.Errorf("got %v after %s", err, time.Since(began))
		}
	})
}

func TestAForbiddenWatchIsStaleOnlyWhileItsCacheHoldsSomething(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watches Watches
		informer, failure := lostWatch(t, &watches)
		failure.Store(new(error(apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no binding")))))
		for _, held := range [][]any{{&corev1.Pod{}}, nil} {
			if err := informer.store.Replace(held, ""); err != nil {
				t.Fatal(err)
			}
			if _, err := informer.watch(t.Context(), metav1.ListOptions{}); err == nil || watches.Stale() != (len(held) > 0) {
				t.Errorf("with %d objects: error %v, stale %t", len(held), err, watches.Stale())
			}
		}
	})
}

// refusing forbids every request, as the API server does once a namespace's RoleBinding is gone.
type refusing struct{}

func (refusing) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no binding"))
}

func TestAWatchThatIsForbiddenInOneNamespaceMakesNoOtherStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watches Watches
		informer, _ := lostWatch(t, &watches)
		if err := informer.store.Add(&corev1.Pod{}); err != nil {
			t.Fatal(err)
		}
		informer.source.(*toolscache.ListWatch).ListWithContextFunc = func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/api/v1/namespaces/shop/pods", nil)
			_, err := PerNamespace([]string{"shop", "batch"})(refusing{}).RoundTrip(request) //nolint:bodyclose // there is none
			return nil, err
		}
		if _, err := informer.list(t.Context(), metav1.ListOptions{}); err == nil {
			t.Error("the list succeeds, so the cached pod would seem deleted")
		}
		if watches.Stale() || watches.CheckNamespace("shop") == nil || watches.CheckNamespace("batch") != nil {
			t.Errorf("stale %t, shop %v, batch %v", watches.Stale(), watches.CheckNamespace("shop"), watches.CheckNamespace("batch"))
		}
		if watchFor(t, informer, time.Minute); watches.CheckNamespace("shop") != nil {
			t.Error("the namespace stays forbidden once it is watched again")
		}
	})
}
