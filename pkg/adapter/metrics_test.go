package adapter

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

func TestAnAssumedFigureHasSeriesOfItsOwn(t *testing.T) {
	latest := &report{status: &v1alpha1.ScalerStatus{
		Conditions: []metav1.Condition{{Type: v1alpha1.ConditionDeadlineMet, Status: metav1.ConditionUnknown, Reason: "NoCounters"}},
		Sources: []v1alpha1.SourceStatus{
			{Name: "list", Assumed: v1alpha1.SourceAssumed{ReplicaRate: new(4.0), OldestWait: v1alpha1.NewDuration(13 * time.Second)}},
			{Name: "stream", Learned: v1alpha1.SourceLearned{ReplicaRate: new(5.0)}},
		},
	}}
	collect := prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { latest.collect(out, "shop", "mail") })
	const want = `
# HELP weir_scaler_assumed_oldest_wait_seconds How long it is assumed to have waited, where that is not measured.
# TYPE weir_scaler_assumed_oldest_wait_seconds gauge
weir_scaler_assumed_oldest_wait_seconds{namespace="shop",scaler="mail",source="list"} 13
# HELP weir_scaler_deadline_unknown 1 while the figures do not show whether work is on time, labelled with why.
# TYPE weir_scaler_deadline_unknown gauge
weir_scaler_deadline_unknown{namespace="shop",reason="NoCounters",scaler="mail"} 1
# HELP weir_scaler_replica_rate Messages a second that one busy replica completes; basis is measured or assumed.
# TYPE weir_scaler_replica_rate gauge
weir_scaler_replica_rate{basis="assumed",namespace="shop",scaler="mail",source="list"} 4
weir_scaler_replica_rate{basis="measured",namespace="shop",scaler="mail",source="stream"} 5
`
	if err := testutil.CollectAndCompare(collect, strings.NewReader(want)); err != nil {
		t.Error(err)
	}
}
