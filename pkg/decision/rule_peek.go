package decision

import (
	"fmt"
	"slices"

	"github.com/weir-autoscaler/weir/internal/controls"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// peek wakes one pod after each peekEvery of sleep, to look for work that only a running
// pod can see. It goes by the published status alone, so a new owner keeps the rhythm.
func (r *round) peek() {
	if r.spec.PeekEvery == nil || r.count > 0 && !r.awaitsFirstPod || r.last.LastChangeTime == nil {
		return
	}
	every, unchanged := r.spec.PeekEvery.Or(0), r.wallNow.Sub(r.last.LastChangeTime.Time)
	asleep := r.previous() == 0 && r.running() == 0
	// The source still reads as quiet after a peek's pod has started. The pod is kept for idleAfter all the same,
	// so that it has time to find work.
	looking := r.previous() > 0 && (r.awaitsFirstPod || unchanged < controls.IdleAfter(r.spec)) &&
		slices.ContainsFunc(r.last.Steps, func(step v1alpha1.Step) bool { return step.Rule == rulePeek })
	if looking || asleep && unchanged >= every {
		r.waking = asleep
		r.addStep(rulePeek, 1, "Peek", fmt.Sprintf("one pod is woken to look for work after every %s of sleep", every))
	}
}
