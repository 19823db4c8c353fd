package catalog

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/pkg/source/pods"
)

type workerPods struct {
	pods.Directory
	workload pods.Workload
}

func (w *workerPods) Workload(context.Context) (pods.Workload, error) { return w.workload, nil }

// bareDepth is a broker that knows only what waits.
type bareDepth int64

func (d bareDepth) Read(context.Context) (source.Reading, error) {
	return source.Reading{Waiting: int64(d)}, nil
}
func (bareDepth) Close() {}

func TestPodsSupplementABroker(t *testing.T) {
	var done atomic.Int64
	worker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "active 2\nprefetched 3\ndone_total %d\n", done.Add(10))
	}))
	defer worker.Close()
	directory := &workerPods{}
	opened := New(Options{}).WithPods(directory).Open("shop", v1alpha1.Source{Supplement: &v1alpha1.Supplement{Pods: &v1alpha1.PodMetrics{
		MetricsEndpoint: v1alpha1.MetricsEndpoint{Port: intstr.FromInt(worker.Listener.Addr().(*net.TCPAddr).Port)},
		InFlight:        "active", Waiting: "prefetched", Done: "done_total",
	}}})
	defer opened.Close()
	opened.(*supplemented).broker = bareDepth(7)
	// A reading that a loaded machine lets time out is tried again.
	await := func(what string, check func(source.Reading) bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			reading, err := opened.Read(t.Context())
			if err == nil && reading.Waiting == 7 && check(reading) {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s: got %+v and %v", what, reading, err)
			}
		}
	}

	await("asleep", func(r source.Reading) bool { return r.InFlight == known.Of[int64](0) && !r.IsIncomplete() })
	directory.workload = pods.Workload{Replicas: 1, Pods: []pods.Pod{{Name: "worker", IP: "127.0.0.1"}}}
	await("not Ready", func(r source.Reading) bool { return r.InFlight.Or(0) == 5 && r.IsIncomplete() })
	directory.workload.Pods[0].ReadySince = known.Of(time.Now())
	await("running", func(r source.Reading) bool { return r.InFlight.Or(0) == 5 && r.Done.Or(0) > 0 && !r.IsIncomplete() })
}
