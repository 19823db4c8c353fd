package scalewrite

import (
	"time"

	"github.com/weir-autoscaler/weir/internal/controls"
)

// staleWantTTL is how long a member keeps its claim while no adapter decides for it. A handover, a restart or an
// edit then gives no room to other members.
const staleWantTTL = 20 * time.Second

// Claim is what a member asks of its pool. Min is granted whatever the room, and Max is
// the bound that it stays within.
type Claim struct{ Min, Want, Max int32 }

// PoolClaim returns a member's claim. bound counts its pods that have a node, and hpaAsks
// is the count that its HPA's other metrics call for.
func (s Situation) PoolClaim(bound, hpaAsks int32) Claim {
	bounds, pause, _ := controls.At(s.Scaler, s.Now) // The adapter reports a bad setting.
	if count, ok := pause.At.Get(); ok {
		return Claim{count, count, count}
	}
	want, decided := s.want(bounds, hpaAsks)
	claim := Claim{Min: bounds.Min, Want: min(max(want, bounds.Min), bounds.Max), Max: bounds.Max}
	if hpa, ok := s.HPA.Get(); ok && !hpa.Generated && hpa.Min > 1 && claim.Want > 0 {
		// The user's HPA would undo a take-back below its own minimum.
		claim.Min, claim.Want = max(claim.Min, hpa.Min), max(claim.Want, hpa.Min)
	}
	if hpa, _ := s.HPA.Get(); hpa.Independent && claim.Want > 0 {
		// That HPA never hears of the grant, and would undo any take-back.
		claim.Min, claim.Want = max(claim.Min, min(bound, s.Replicas)), max(claim.Want, s.Replicas)
	}
	if pause.Up {
		claim.Min, claim.Want = min(claim.Min, s.Replicas), min(claim.Want, s.Replicas)
	}
	if pause.Down {
		claim.Want = max(claim.Want, s.Replicas)
	}
	if pause.Down || !decided {
		// It keeps the pods that run, but its Pending ones push no one out.
		claim.Min = max(claim.Min, min(bound, s.Replicas, claim.Want))
	}
	return claim
}

func (s Situation) want(bounds controls.Bounds, hpaAsks int32) (want int32, decided bool) {
	wanted := s.Scaler.Status.WantedReplicas
	if _, ok := s.Published(); !ok || wanted == nil {
		want = max(s.Replicas, s.fallbackWant(bounds))
		if wanted != nil && s.StaleFor < staleWantTTL {
			want = max(want, *wanted)
		}
		return want, false
	}
	hpa, attached := s.HPA.Get()
	if *wanted == 0 && !s.sleepsSlowly() || s.Scaler.Spec.HPA == nil && (!attached || hpa.Generated) {
		return *wanted, true
	}
	// An HPA with settings of the user's shrinks in its own time, and may grow on its own.
	lingering := min(s.Replicas, controls.PoolLimit(s.Scaler, s.Replicas).Or(0))
	if *wanted == 0 {
		return lingering, true
	}
	if s.Scaler.Spec.HPA == nil {
		return max(*wanted, lingering), true
	}
	return max(*wanted, lingering, min(hpaAsks, s.holdCap(bounds.Max))), true
}
