package controls

import (
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

// Bounds are the fewest and the most replicas at one moment. Min never exceeds Max.
type Bounds struct {
	Min, Max int32
	// MinSchedule and MaxSchedule name the schedule that set each bound, if one did.
	MinSchedule, MaxSchedule string
}

// BoundsAt returns the spec's bounds as its open schedules change them. Of several,
// the highest of each bound applies, and the maximum wins over the minimum.
// After an error, change no count.
func BoundsAt(spec *v1alpha1.ScalerSpec, now time.Time) (Bounds, error) {
	bounds := Bounds{Min: spec.MinReplicas, Max: spec.MaxReplicas}
	for i := range spec.Schedules {
		schedule := &spec.Schedules[i]
		window, err := parseSchedule(schedule)
		if err != nil {
			return Bounds{}, err
		}
		if !window.openAt(now) {
			continue
		}
		if n := schedule.MinReplicas; n != nil && (bounds.MinSchedule == "" || *n > bounds.Min) {
			bounds.Min, bounds.MinSchedule = *n, schedule.Name
		}
		if n := schedule.MaxReplicas; n != nil && (bounds.MaxSchedule == "" || *n > bounds.Max) {
			bounds.Max, bounds.MaxSchedule = *n, schedule.Name
		}
	}
	bounds.Min = min(bounds.Min, bounds.Max)
	return bounds, nil
}

// NextBoundsChange returns the first moment after now at which BoundsAt may answer
// differently. It is unknown without schedules, or with a bad one.
func NextBoundsChange(spec *v1alpha1.ScalerSpec, now time.Time) known.Value[time.Time] {
	var next known.Value[time.Time]
	for i := range spec.Schedules {
		window, err := parseSchedule(&spec.Schedules[i])
		if err != nil {
			return known.Value[time.Time]{}
		}
		edge := window.nextEdge(now)
		if soonest, ok := next.Get(); !ok || edge.Before(soonest) {
			next = known.Of(edge)
		}
	}
	return next
}

// HighestMaximum is the most replicas that the spec or any of its schedules allows.
func HighestMaximum(spec *v1alpha1.ScalerSpec) int32 {
	highest := spec.MaxReplicas
	for _, schedule := range spec.Schedules {
		if schedule.MaxReplicas != nil {
			highest = max(highest, *schedule.MaxReplicas)
		}
	}
	return highest
}
