package decision

import (
	"fmt"

	"github.com/weir-autoscaler/weir/pkg/known"
)

// applyControls gives the bounds and the pause the last word.
func (r *round) applyControls() {
	scheduled, badSchedule := BoundsAt(r.spec, r.wallNow)
	bounds, pause, err := controlsGiven(r.Scaler, scheduled, badSchedule)
	if badSchedule != nil {
		r.invalid = known.Of(Problem{"InvalidSchedule", badSchedule.Error()})
	} else if err != nil {
		r.invalid = known.Of(Problem{"InvalidPause", err.Error()})
	}
	if why, _ := r.invalid.Get(); err != nil {
		// A setting that cannot be read changes no count.
		r.say(ruleBounds, min(r.running(), HighestMaximum(r.spec)), why.Reason, "the count is kept: "+why.Message)
		return
	}
	r.keepWithin(bounds)
	r.followPause(pause)
}

func (r *round) keepWithin(bounds Bounds) {
	bound := func(count int32, reason, field, schedule string) Problem {
		if schedule != "" {
			return Problem{reasonSchedule, fmt.Sprintf("schedule %q sets %s to %d", schedule, field, count)}
		}
		return Problem{reason, fmt.Sprintf("spec.%s is %d", field, count)}
	}
	if r.count > bounds.Max {
		why := bound(bounds.Max, "MaxReplicas", "maxReplicas", bounds.MaxSchedule)
		r.limit = known.Of(why)
		r.say(ruleBounds, bounds.Max, why.Reason, why.Message)
	} else if r.count < bounds.Min {
		why := bound(bounds.Min, "MinReplicas", "minReplicas", bounds.MinSchedule)
		r.say(ruleBounds, bounds.Min, why.Reason, why.Message)
	}
}

func (r *round) followPause(pause Pause) {
	count, fixed := pause.At.Get()
	if !fixed {
		count = r.count
		if running := r.running(); pause.Up && count > running || pause.Down && count < running {
			count = running
		}
	}
	if count != r.count || fixed || pause.Up && pause.Down {
		r.urgent = false
		r.say(rulePause, count, reasonPaused, pauseMessage(pause))
	}
}

func pauseMessage(pause Pause) string {
	const undo = "; remove the paused annotation to resume"
	count, fixed := pause.At.Get()
	switch {
	case fixed:
		return fmt.Sprintf("scaling is paused at %d replicas", count) + undo
	case pause.Up && pause.Down:
		return "scaling is paused" + undo
	case pause.Up:
		return "scaling up is paused" + undo
	}
	return "scaling down is paused" + undo
}
