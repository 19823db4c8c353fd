package scalewrite

import (
	"time"

	"github.com/weir-autoscaler/weir/internal/controls"
)

// holdLiftSteps doublings take any hold past the largest maxReplicas.
const holdLiftSteps = 17

// HPABounds returns minReplicas and maxReplicas for the generated HPA. They are how
// a schedule, a pause, a hold or a grant binds every metric, even with no adapter running.
func HPABounds(s Situation) (lowest, highest int32) {
	lowest, highest = s.hpaRange()
	// Zero belongs to the controller; the HPA leaves a sleeping target alone.
	return max(lowest, 1), max(highest, 1)
}

func (s Situation) hpaRange() (lowest, highest int32) {
	bounds, pause, _ := controls.At(s.Scaler, s.Now) // The adapter reports a bad setting.
	if count, ok := pause.At.Get(); ok {
		return count, count
	}
	lowest = max(bounds.Min, s.fallbackFloor(bounds))
	floor, ceiling := s.bandGuard(bounds.Max)
	if addsMetrics(&s.Scaler.Spec) && s.sleepsSlowly() && !s.scalingLimits(false).disabled {
		// Another metric must not undo the steps towards zero.
		ceiling = min(ceiling, s.Replicas)
	}
	highest = max(lowest, min(s.holdCap(ceiling), s.grantCap(ceiling)))
	lowest = max(lowest, min(floor, highest))
	if s.Replicas == 0 {
		return lowest, highest
	}
	if pause.Up {
		lowest, highest = min(lowest, s.Replicas), min(highest, s.Replicas)
	}
	if pause.Down {
		lowest, highest = max(lowest, s.Replicas), max(highest, s.Replicas)
	}
	return lowest, highest
}

// grantCap is the limit that a pool sets. A sleeping target has none: a wake does not wait
// for the HPA's bounds to follow the grant, and the old ones would undo it.
func (s Situation) grantCap(limit int32) int32 {
	if s.Replicas == 0 && !s.wakeAwaitsHPA() {
		return limit
	}
	return controls.PoolLimit(s.Scaler, s.Replicas).Or(limit)
}

// wakeAwaitsHPA is the exception, for a member whose HPA has a metric of the user's:
// uncapped, that could take it past its grant in the moment after a wake.
func (s Situation) wakeAwaitsHPA() bool {
	return s.Scaler.Spec.Pool != nil && addsMetrics(&s.Scaler.Spec)
}

// holdCap is the limit that back pressure sets. If every adapter is down, the limit lowers nothing and is released
// step by step. Held at 3 with a 10 s start-up, a stage may run 6 after 10 s and 12 after 20 s.
func (s Situation) holdCap(limit int32) int32 {
	hold := s.Scaler.Status.Hold
	if hold == nil {
		return limit
	}
	if _, ok := s.Published(); ok {
		return min(hold.MaxReplicas, limit)
	}
	doublings := min(max(s.StaleFor/s.holdLiftStep(), 0), holdLiftSteps)
	lifted := int64(max(hold.MaxReplicas, 1)) << doublings
	return int32(min(max(lifted, int64(s.Replicas)), int64(limit)))
}

func (s Situation) holdLiftStep() time.Duration {
	return max(s.Scaler.Status.Learned.StartupTime.Or(0), 10*time.Second)
}

// bandGuard returns the bounds that keep the HPA from following the pods that exist,
// which it does whenever the metric is within 10% of their number. It would creep up
// on a rollout's surge pods, and undo a write that the pods have yet to catch up with.
func (s Situation) bandGuard(limit int32) (floor, ceiling int32) {
	hpa, _ := s.HPA.Get()
	if s.Scaler.Status.DesiredReplicas == nil || s.Replicas == 0 || hpa.Exact {
		return 0, limit
	}
	decided := *s.Scaler.Status.DesiredReplicas
	least, most := s.countsReached(decided)
	gap := int64(decided) - int64(s.StatusReplicas)
	inBand := 10*max(gap, -gap) <= int64(s.StatusReplicas)
	// The floor can only keep pods running, so it stays even while the decision is stale.
	if inBand && s.StatusReplicas < most {
		floor = min(decided, most)
	}
	// If the HPA has a metric of the user's, a rise may be real demand and not the effect of surge pods.
	if _, fresh := s.Published(); fresh && (s.RollingOut || inBand && s.StatusReplicas > least) && !addsMetrics(&s.Scaler.Spec) {
		return floor, min(max(decided, least), limit)
	}
	return floor, limit
}

// countsReached is the range of counts that the target has, or had until the HPA undid one.
// A sync that began before the guard was up can do that. If the guard then followed the
// count back, every later write would run the same race.
func (s Situation) countsReached(decided int32) (least, most int32) {
	least, most = s.Replicas, s.Replicas
	if hpa, ok := s.HPA.Get(); ok {
		least, most = min(least, hpa.Max), max(most, hpa.Min)
	}
	if report := s.Scaler.Status.Target; s.scalesDirectly() && report != nil && report.LastWrite != nil && report.LastWrite.To == decided {
		least, most = min(least, decided), max(most, decided)
	}
	return least, most
}
