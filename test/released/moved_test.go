// Package released uses the types that have moved behind an alias as a program written for the
// release would. apidiff cannot follow such an alias, so hack/verify-api leaves them to this.
package released

import (
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/controller/view"
	"github.com/weir-autoscaler/weir/pkg/decision"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

func TestTheMovedTypesOfDecisionStillServe(t *testing.T) {
	now, three := time.Now(), int32(3)
	scaler := &v1alpha1.Scaler{Spec: v1alpha1.ScalerSpec{MaxReplicas: 5}, Status: v1alpha1.ScalerStatus{DesiredReplicas: &three, WantedReplicas: &three, Message: "work"}}
	snapshot := view.Snapshot{Situation: decision.Situation{
		Now: now, Scaler: scaler, Fresh: true, StaleFor: time.Duration(0), UnappliedFor: time.Duration(0),
		Replicas: int32(0), StatusReplicas: int32(0), RollingOut: false,
		HPA: known.Of(decision.HPA{Min: int32(1), Max: int32(5), Generated: true, Exact: false}),
	}}
	situation := snapshot.Situation

	if write, ok := decision.ShouldWrite(situation); !ok || write != (decision.Write{Replicas: three, Reason: decision.WriteWake, Message: "work"}) {
		t.Errorf("ShouldWrite gave %+v", write)
	}
	if lowest, highest := decision.HPABounds(situation); lowest != 1 || highest != 5 {
		t.Errorf("HPABounds gave %d and %d", lowest, highest)
	}
	if published, ok := situation.Published(); !ok || published != three || situation.RecheckAfter() != known.Of(20*time.Second) {
		t.Errorf("Published gave %d, and RecheckAfter %+v", published, situation.RecheckAfter())
	}
	if claim := situation.PoolClaim(0, 0); claim != (decision.Claim{Min: int32(0), Want: three, Max: int32(5)}) {
		t.Errorf("PoolClaim gave %+v", claim)
	}

	bounds, pause, err := decision.ControlsAt(scaler, now)
	if err != nil || bounds != (decision.Bounds{Min: int32(0), Max: int32(5), MinSchedule: "", MaxSchedule: ""}) || pause != (decision.Pause{Up: false, Down: false, At: known.Value[int32]{}}) {
		t.Errorf("ControlsAt gave %+v, %+v and %v", bounds, pause, err)
	}
	boundsAlone, _ := decision.BoundsAt(&scaler.Spec, now)
	if pauseAlone, _ := decision.PauseOf(scaler); boundsAlone != bounds || pauseAlone != pause || decision.GrantOf(scaler).Replicas != nil {
		t.Errorf("BoundsAt gave %+v, and PauseOf %+v", boundsAlone, pauseAlone)
	}
}

func TestAProblemAndANoticeStillServe(t *testing.T) {
	notice := source.Notice{Reason: "Partial", Message: "one query failed"}
	if reading := (source.Reading{Incomplete: notice, NeedsReplica: notice, Notices: []source.Notice{notice}}); !reading.IsIncomplete() {
		t.Error("a reading with a notice of what it lacks is whole")
	}
	scaler := &v1alpha1.Scaler{}
	in := decision.Input{Scaler: scaler, Problem: known.Of(decision.Problem{Reason: "TargetNotFound", Message: "create it"})}
	if status := decision.NewDecider(scaler).Decide(time.Now(), in); status.Reason != "TargetNotFound" {
		t.Errorf("got %+v", status)
	}
}
