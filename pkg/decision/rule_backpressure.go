package decision

import (
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/pipeline"
)

// followBackPressure keeps a stage from growing while its output has nowhere to go.
func (r *round) followBackPressure() {
	if !r.holdChanged.Known() {
		r.holdChanged = known.Of(r.now)
	}
	if full, ok := r.Pressure.Full.Get(); ok {
		r.hold = r.held(full)
	} else if r.last.Hold != nil && len(r.spec.Downstream) > 0 {
		r.hold = r.released(*r.last.Hold)
	}
	if r.hold == nil || r.count <= r.hold.MaxReplicas {
		return
	}
	r.addStep(ruleBackPressure, r.hold.MaxReplicas, holdReason(r.hold), holdMessage(r.hold))
}

func (r *round) held(full pipeline.FullBuffer) *v1alpha1.Hold {
	hold := &v1alpha1.Hold{Scaler: full.Scaler, Source: full.Source, MaxReplicas: max(r.running(), 1)}
	if last := r.last.Hold; last != nil && !last.Releasing {
		hold.MaxReplicas = min(hold.MaxReplicas, max(last.MaxReplicas, 1))
	} else {
		r.holdChanged = known.Of(r.now)
	}
	// A stage that is blocked by a full buffer builds a backlog and asks for more replicas, which would only be
	// blocked too. It sheds them instead, but never on a failed or partial reading.
	hold.Shedding = full.Direct && r.policyWant > hold.MaxReplicas && r.allCounted()
	cooldown := ptr.Deref(r.spec.Pace, v1alpha1.Pace{}).Down.Cooldown
	if hold.Shedding && hold.MaxReplicas > 1 && r.sinceHoldChanged() >= r.shedCooldown(cooldown) {
		hold.MaxReplicas--
		r.holdChanged = known.Of(r.now)
	}
	return hold
}

func (r *round) shedCooldown(stated *v1alpha1.Duration) time.Duration {
	if cooldown := r.paceLimit(nil, stated).cooldown; cooldown > 0 {
		return cooldown
	}
	return stepCooldown
}

// released doubles the limit each start-up time, until the stage stays below it.
func (r *round) released(hold v1alpha1.Hold) *v1alpha1.Hold {
	if !hold.Releasing {
		hold.Releasing, hold.Shedding = true, false
		r.holdChanged = known.Of(r.now)
	}
	if r.sinceHoldChanged() < max(r.startupTime(r.spec), shortestWindow/2) {
		return &hold
	}
	if hold.MaxReplicas >= r.spec.MaxReplicas || max(r.count, r.running()) < hold.MaxReplicas || r.sleeping {
		return nil
	}
	hold.MaxReplicas = min(2*max(hold.MaxReplicas, 1), r.spec.MaxReplicas)
	r.holdChanged = known.Of(r.now)
	return &hold
}

func (r *round) sinceHoldChanged() time.Duration { return r.now.Sub(r.holdChanged.Or(r.now)) }

func holdReason(hold *v1alpha1.Hold) string {
	switch {
	case hold.Releasing:
		return "Releasing"
	case hold.Shedding:
		return "Shedding"
	}
	return "BufferFull"
}

func holdMessage(hold *v1alpha1.Hold) string {
	buffer := fmt.Sprintf("the buffer of Scaler %q (source %q)", hold.Scaler, hold.Source)
	switch {
	case hold.Releasing:
		return buffer + " is no longer full, and this stage may double each start-up time"
	case hold.Shedding:
		return buffer + " is full and blocks this stage, which gives up a replica at a time; look at that Scaler"
	}
	return buffer + " is full, so this stage does not grow; look at that Scaler"
}
