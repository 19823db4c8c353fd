// Package controls reads what the operator has set: bounds, schedules, a pause, a fallback and a pool's
// grant. The adapter and the controller both apply them, so each holds with the other down. It is pure.
package controls

import (
	"cmp"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// At returns the operator's settings, which hold whether or not an adapter runs.
// With an error it returns settings that change no count. A pause at a count needs no
// bounds, and so works beside a bad schedule: it is the lever for an emergency.
func At(scaler *v1alpha1.Scaler, now time.Time) (Bounds, Pause, error) {
	bounds, badSchedule := BoundsAt(&scaler.Spec, now)
	return Given(scaler, bounds, badSchedule)
}

// Given is At for a caller that has the answer of BoundsAt.
func Given(scaler *v1alpha1.Scaler, bounds Bounds, badSchedule error) (Bounds, Pause, error) {
	pause, badPause := PauseOf(scaler)
	switch widest := (Bounds{Max: scaler.Spec.MaxReplicas}); {
	case badSchedule == nil && badPause == nil:
		return bounds, pause, nil
	case pause.At.Known():
		return widest, pause, nil
	default:
		return widest, Pause{Up: true, Down: true}, cmp.Or(badSchedule, badPause)
	}
}

// FallbackAfter is how long Weir must have been blind. It repeats the schema's default, for objects that no server has seen.
func FallbackAfter(fallback *v1alpha1.Fallback) time.Duration { return fallback.After.Or(time.Minute) }

// IdleAfter is how long every source must be idle before the workload sleeps.
func IdleAfter(spec *v1alpha1.ScalerSpec) time.Duration { return spec.IdleAfter.Or(time.Minute) }
