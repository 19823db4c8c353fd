// Package scalewrite says when the controller writes a replica count itself, which bounds the generated
// HPA gets, and what a member claims of its pool. It goes by the published status alone. It is pure.
package scalewrite

import (
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/weir-autoscaler/weir/internal/controls"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

const (
	// hpaSyncTimeout is how long the HPA gets to apply a count. It is a little over the HPA controller's 15 s sync
	// period.
	hpaSyncTimeout = 20 * time.Second
)

// Situation is what the controller knows of one Scaler.
type Situation struct {
	Now time.Time
	// Scaler carries the published decision. It is not changed.
	Scaler *v1alpha1.Scaler
	// Fresh says that the Lease of the decision's owner is live.
	Fresh bool
	// StaleFor is how long Published has had no count to give.
	StaleFor time.Duration
	// Replicas is the count in the spec of the target's /scale.
	Replicas int32
	// StatusReplicas is the count in its status: the pods that exist, surge included.
	StatusReplicas int32
	// RollingOut is set while the target runs pods of more than one revision.
	RollingOut bool
	// HPA is unknown while the Scaler has none, or the target has someone else's.
	HPA known.Value[HPA]
	// UnappliedFor is how long Replicas has stood still at other than the published count.
	UnappliedFor time.Duration
}

// HPA is the state of the Scaler's HorizontalPodAutoscaler.
type HPA struct {
	Min, Max int32
	// Generated is false for the user's own.
	Generated bool
	// Exact says that it has a tolerance of 0, and so no band in which it ignores the metric.
	Exact bool
	// Independent says that the user's own works out its count from one of the Scaler's
	// figures, such as pending, and does not read the published one.
	Independent bool
	// Behavior is that of the user's own. It is not changed.
	Behavior *autoscalingv2.HorizontalPodAutoscalerBehavior
}

// Published returns the count in status, if its owner is live and decided on the current spec.
func (s Situation) Published() (int32, bool) {
	status := &s.Scaler.Status
	if !s.Fresh || status.DesiredReplicas == nil || status.ObservedGeneration != s.Scaler.Generation {
		return 0, false
	}
	return max(*status.DesiredReplicas, 0), true
}

// RecheckAfter returns how soon time alone may change the answer of ShouldWrite or
// HPABounds, or unknown if it cannot.
func (s Situation) RecheckAfter() known.Value[time.Duration] {
	var soonest known.Value[time.Duration]
	consider := func(wait time.Duration) {
		if wait > 0 {
			soonest = known.Of(min(wait, soonest.Or(wait)))
		}
	}
	if change, ok := controls.NextBoundsChange(&s.Scaler.Spec, s.Now).Get(); ok {
		consider(change.Sub(s.Now))
	}
	if published, ok := s.Published(); ok {
		if published != s.Replicas {
			consider(hpaSyncTimeout - s.UnappliedFor)
		}
		if s.fallingAsleep() {
			consider(s.planSleep().wait)
		}
		return soonest
	}
	if fallback := s.Scaler.Spec.Fallback; fallback != nil {
		consider(controls.FallbackAfter(fallback) - s.StaleFor)
	}
	if step := s.holdLiftStep(); s.Scaler.Status.Hold != nil && s.StaleFor/step < holdLiftSteps {
		consider(step - s.StaleFor%step)
	}
	return soonest
}

// fallbackFloor is the fallback's count once no adapter has decided for long enough,
// else 0. While one decides, it applies the fallback itself.
func (s Situation) fallbackFloor(bounds controls.Bounds) int32 {
	return min(s.fallbackWant(bounds), controls.PoolLimit(s.Scaler, s.Replicas).Or(bounds.Max))
}

// fallbackWant is fallbackFloor before a pool's grant limits it.
func (s Situation) fallbackWant(bounds controls.Bounds) int32 {
	fallback := s.Scaler.Spec.Fallback
	if _, ok := s.Published(); ok || fallback == nil || s.StaleFor < controls.FallbackAfter(fallback) {
		return 0
	}
	return min(fallback.Replicas, bounds.Max)
}
