package adapter

import (
	"fmt"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/decision"
)

const (
	reasonInternalError = "InternalError"
	// faultRest is how long a Scaler goes without decisions after one went wrong.
	faultRest = 30 * time.Second
)

// judge runs one Scaler's Decider. It keeps a fault in it from reaching other Scalers,
// whose next owner would meet it too.
type judge struct {
	decider *decision.Decider
	faulted time.Time
}

// startOver continues from the published status.
func (j *judge) startOver() { j.decider = nil }

func (j *judge) observe(input decision.Input, source string, result poll) {
	j.guard(time.Now(), input, func() { j.decider.Observe(result.at, input, source, result.reading, result.err) })
}

func (j *judge) decide(now time.Time, input decision.Input) (status v1alpha1.ScalerStatus) {
	if !j.guard(now, input, func() { status = j.decider.Decide(now, input) }) {
		return withdrawn(input.Scaler, cause.Cause{
			Reason:  reasonInternalError,
			Message: "Weir failed to decide, leaves the count as it is and will try again; please report this with the adapter's log",
		})
	}
	return status
}

func (j *judge) guard(now time.Time, input decision.Input, use func()) (ok bool) {
	if !j.faulted.IsZero() && now.Sub(j.faulted) < faultRest {
		return false
	}
	defer func() {
		if cause := recover(); cause != nil {
			j.fault(input.Scaler, fmt.Errorf("%v\n%s", cause, debug.Stack()))
		}
	}()
	if j.decider == nil {
		j.decider = decision.NewDecider(input.Scaler)
	}
	use()
	return true
}

func (j *judge) fault(scaler *v1alpha1.Scaler, err error) {
	klog.ErrorS(err, "A decision went wrong; withdrawing the count", "scaler", klog.KObj(scaler))
	j.decider, j.faulted = nil, time.Now()
}

// withdrawn is a status with no count and no figures, on which nothing scales.
func withdrawn(scaler *v1alpha1.Scaler, why cause.Cause) v1alpha1.ScalerStatus {
	status := v1alpha1.ScalerStatus{
		ObservedGeneration: scaler.Generation,
		Reason:             why.Reason,
		Message:            why.Message,
		Learned:            scaler.Status.Learned,
	}
	status.Learned.StartupTime = writable(status.Learned.StartupTime)
	for _, source := range scaler.Status.Sources {
		source.Learned.ServiceTime = writable(source.Learned.ServiceTime)
		status.Sources = append(status.Sources, v1alpha1.SourceStatus{Name: source.Name, Learned: source.Learned})
	}
	if ready := meta.FindStatusCondition(scaler.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		status.Conditions = []metav1.Condition{*ready}
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type:               v1alpha1.ConditionReady,
		Status:             metav1.ConditionFalse,
		ObservedGeneration: scaler.Generation,
		Reason:             why.Reason,
		Message:            why.Message,
	})
	return status
}

// writable rounds a stored duration: Go writes "0.0001ms" as "100ns", which the schema refuses.
func writable(d *v1alpha1.Duration) *v1alpha1.Duration {
	if d == nil {
		return nil
	}
	return v1alpha1.NewDuration(d.Or(0))
}
