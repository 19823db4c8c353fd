package decision

import (
	"time"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/internal/controls"
	"github.com/weir-autoscaler/weir/internal/scalewrite"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// Problem is the reason and message of a condition.
//
// Deprecated: it is kept for programs that were written against an earlier release.
type Problem = cause.Cause

// Bounds are the fewest and the most replicas at one moment.
//
// Deprecated: it is kept for programs that were written against an earlier release.
type Bounds = controls.Bounds

// Pause is what the paused annotation asks for.
//
// Deprecated: it is kept for programs that were written against an earlier release.
type Pause = controls.Pause

// Situation is what the controller knows of one Scaler.
//
// Deprecated: it is kept for programs that were written against an earlier release.
type Situation = scalewrite.Situation

// HPA is the state of a Scaler's HorizontalPodAutoscaler.
//
// Deprecated: it is kept for programs that were written against an earlier release.
type HPA = scalewrite.HPA

// Write is a count for the controller to write.
//
// Deprecated: it is kept for programs that were written against an earlier release.
type Write = scalewrite.Write

// Claim is what a member asks of its pool.
//
// Deprecated: it is kept for programs that were written against an earlier release.
type Claim = scalewrite.Claim

// The reasons for a Write.
//
// Deprecated: it is kept for programs that were written against an earlier release.
const (
	WriteWake      = scalewrite.WriteWake
	WriteSleep     = scalewrite.WriteSleep
	WriteShed      = scalewrite.WriteShed
	WriteUrgent    = scalewrite.WriteUrgent
	WriteUnapplied = scalewrite.WriteUnapplied
	WriteBounds    = scalewrite.WriteBounds
	WritePaused    = scalewrite.WritePaused
	WriteFallback  = scalewrite.WriteFallback
	WritePool      = scalewrite.WritePool
	WriteJob       = scalewrite.WriteJob
)

// BoundsAt returns the spec's bounds as its open schedules change them.
//
// Deprecated: it is kept for programs that were written against an earlier release.
func BoundsAt(spec *v1alpha1.ScalerSpec, now time.Time) (Bounds, error) {
	return controls.BoundsAt(spec, now)
}

// ControlsAt returns the operator's settings.
//
// Deprecated: it is kept for programs that were written against an earlier release.
func ControlsAt(scaler *v1alpha1.Scaler, now time.Time) (Bounds, Pause, error) {
	return controls.At(scaler, now)
}

// PauseOf reads the paused annotation.
//
// Deprecated: it is kept for programs that were written against an earlier release.
func PauseOf(scaler *v1alpha1.Scaler) (Pause, error) { return controls.PauseOf(scaler) }

// GrantOf returns the grant of the pool that a Scaler names.
//
// Deprecated: it is kept for programs that were written against an earlier release.
func GrantOf(scaler *v1alpha1.Scaler) v1alpha1.PoolGrant { return controls.GrantOf(scaler) }

// ShouldWrite says whether the controller should write the replica count.
//
// Deprecated: it is kept for programs that were written against an earlier release.
func ShouldWrite(s Situation) (Write, bool) { return scalewrite.ShouldWrite(s) }

// HPABounds returns minReplicas and maxReplicas for the generated HPA.
//
// Deprecated: it is kept for programs that were written against an earlier release.
func HPABounds(s Situation) (lowest, highest int32) { return scalewrite.HPABounds(s) }
