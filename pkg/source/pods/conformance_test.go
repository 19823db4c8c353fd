package pods_test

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
	"github.com/weir-autoscaler/weir/pkg/source/pods"
	"github.com/weir-autoscaler/weir/test/conformance"
)

const token = "token-of-the-pod"

// onePod is a workload of one pod on loopback, which has long been Ready.
type onePod struct{ pods.Directory }

func (onePod) Workload(context.Context) (pods.Workload, error) {
	return pods.Workload{Replicas: 1, Pods: []pods.Pod{{Name: "worker", IP: "127.0.0.1", ReadySince: known.Of(time.Unix(1, 0))}}}, nil
}

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.System{
		Pods: onePod{}, Secret: conformance.Secret{"token": token}, CheckedKey: "token",
		Oversized: conformance.EndlessHTTP, Server: serveMetrics,
		Spec: func(address, name string) v1alpha1.Source {
			_, port, _ := net.SplitHostPort(address)
			metric := v1alpha1.MetricSelector(name)
			return v1alpha1.Source{Pods: &v1alpha1.PodsSource{PodMetrics: v1alpha1.PodMetrics{
				MetricsEndpoint: v1alpha1.MetricsEndpoint{Port: intstr.Parse(port)},
				Waiting:         metric + "_waiting", InFlight: metric + "_in_flight", Done: metric + "_done",
			}}}
		},
	})
}

func serveMetrics(t *testing.T, _ string) conformance.Server {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return conformance.Server{Address: server.Listener.Addr().String(), Create: func(name string) conformance.Queue {
		var arrived, taken, done atomic.Int64
		mux.HandleFunc("/metrics", func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+token {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			_, _ = fmt.Fprintf(w, "%[1]s_waiting %[2]d\n%[1]s_in_flight %[3]d\n%[1]s_done %[4]d\n", name, arrived.Load()-taken.Load(), taken.Load()-done.Load(), done.Load())
		})
		return conformance.Queue{Publish: func(count int) { arrived.Add(int64(count)) }, Take: func(count int) func() {
			taken.Add(int64(count))
			return func() { done.Add(int64(count)) }
		}}
	}}
}
