package decision

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

func TestIdleTimeStartsAgainOnlyWhenTheQueueChanges(t *testing.T) {
	for name, c := range map[string]struct {
		edit   func(*v1alpha1.Source)
		count  int32
		reason string
	}{
		"another queue":   {func(s *v1alpha1.Source) { s.Prometheus = &v1alpha1.PrometheusSource{} }, 1, "AwaitingIdle"},
		"another timeout": {func(s *v1alpha1.Source) { s.Timeout = v1alpha1.NewDuration(shortestWindow) }, 0, "Idle"},
	} {
		t.Run(name, func(t *testing.T) {
			tl := newTimeline(t, 1).run(50, nothingPending).ends(1, "AwaitingIdle")
			c.edit(&tl.scaler.Spec.Sources[0])
			tl.scaler.Generation++
			tl.run(20, nothingPending).ends(c.count, c.reason)
		})
	}
}

func TestAHeldStageShedsOnlyOnCompleteReadings(t *testing.T) {
	flood := pendingOf(400, 0)
	for name, c := range map[string]struct {
		second outcome
		count  int32
		reason string
	}{
		"complete": {flood, 1, "Shedding"},
		"partial":  {lowerBound(400), 4, "BufferFull"},
		"failed":   {brokerDown, 4, "BufferFull"},
	} {
		t.Run(name, func(t *testing.T) {
			tl := newTimeline(t, 0, withDownstream, func(s *v1alpha1.ScalerSpec) { s.Sources = append(s.Sources, tenEach("second")) })
			tl.run(20, pendingOf(40, 0), nothingPending).jam(true).run(100, flood, c.second).ends(c.count, c.reason)
		})
	}
}

func TestWhatCannotWaitIsWrittenAtOnce(t *testing.T) {
	type status = v1alpha1.ScalerStatus
	met := func(is metav1.ConditionStatus) status {
		return status{Conditions: []metav1.Condition{{Type: v1alpha1.ConditionDeadlineMet, Status: is}}}
	}
	for name, c := range map[string]struct {
		published, next status
		due             bool
	}{
		"the same count turns urgent": {status{}, status{Urgent: true}, true},
		"urgency ends":                {status{Urgent: true}, status{}, false},
		"a pause begins":              {status{}, status{Reason: v1alpha1.ReasonPaused}, true},
		"a pause ends":                {status{Reason: v1alpha1.ReasonPaused}, status{}, true},
		"the count is withdrawn":      {status{DesiredReplicas: new(int32(3))}, status{}, true},
		"the deadline is in doubt":    {met(metav1.ConditionTrue), met(metav1.ConditionUnknown), true},
		"the deadline is met again":   {met(metav1.ConditionFalse), met(metav1.ConditionTrue), false},
	} {
		if got := Due(&c.published, &c.next, 0); got != c.due {
			t.Errorf("%s: due is %v", name, got)
		}
	}
}
