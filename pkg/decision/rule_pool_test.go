package decision

import (
	"reflect"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

func pooled(spec *v1alpha1.ScalerSpec) { spec.Pool = &v1alpha1.PoolRef{Name: "gpus"} }

// grant has the pool answer. With no reason, it has refused nothing.
func grant(scaler *v1alpha1.Scaler, replicas int32, reason string) {
	pooled(&scaler.Spec)
	scaler.Status.Target = &v1alpha1.TargetStatus{Grant: &v1alpha1.PoolGrant{Pool: "gpus", Replicas: &replicas, Reason: reason}}
}

func TestAMemberRunsWhatItIsGranted(t *testing.T) {
	tl := newTimeline(t, 3, pooled)
	tl.run(30, pendingOf(100, 0)).stays(3, "AwaitingGrant")
	if wanted := *tl.scaler.Status.WantedReplicas; wanted != 10 {
		t.Errorf("it publishes a want of %d, want 10", wanted)
	}
	grant(tl.scaler, 1, "")
	tl.run(5, pendingOf(100, 0)).stays(3, "AwaitingGrant")
	grant(tl.scaler, 6, "PoolFull")
	tl.run(5, pendingOf(100, 0)).stays(6, "PoolFull").shows(v1alpha1.ConditionLimited, metav1.ConditionTrue, "PoolFull")
	grant(tl.scaler, 0, "PoolFull")
	tl.run(5, pendingOf(100, 0)).stays(0, "PoolFull")
	tl.scaler.Spec.MinReplicas = 2
	tl.run(5, pendingOf(100, 0)).stays(2, "MinReplicas")
	tl.scaler.Spec.Pool.Name = "another"
	tl.run(5, pendingOf(100, 0)).stays(2, "AwaitingGrant")
}

func TestAGrantBindsAFallback(t *testing.T) {
	tl := newTimeline(t, 1, func(spec *v1alpha1.ScalerSpec) { spec.Fallback = &v1alpha1.Fallback{Replicas: 9} })
	grant(tl.scaler, 4, "PoolFull")
	tl.run(90, brokerDown).ends(4, "PoolFull")
}

func TestFillWantsTheMaximumAndCostsNoWrites(t *testing.T) {
	tl := newTimeline(t, 0, func(spec *v1alpha1.ScalerSpec) { spec.Sources[0].Fill = &v1alpha1.FillSource{} })
	grant(tl.scaler, 50, "")
	before := tl.run(2, pendingOf(0, 0)).stays(50, "Fill").scaler.Status
	if after := tl.run(300, pendingOf(0, 0)).stays(50, "Fill").scaler.Status; !reflect.DeepEqual(before, after) {
		t.Errorf("its status went from %+v to %+v", before, after)
	}
}

func TestAWantReachesThePoolInItsOwnTime(t *testing.T) {
	for name, c := range map[string]struct {
		reason string
		change int32
		after  time.Duration
	}{
		"a rise that the pool may meet": {"", 1, 0},
		"a rise that it will not":       {"PoolFull", 1, changesEvery},
		"a fall":                        {"PoolFull", -1, changesEvery},
	} {
		tl := newTimeline(t, 2)
		grant(tl.scaler, 2, c.reason)
		published := tl.run(1, pendingOf(50, 0)).scaler.Status
		next := published.DeepCopy()
		*next.WantedReplicas += c.change
		if !Due(&published, next, c.after) || c.after > 0 && Due(&published, next, c.after-time.Millisecond) {
			t.Errorf("%s is not written after exactly %s", name, c.after)
		}
	}
}
