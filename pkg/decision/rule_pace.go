package decision

import (
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

const (
	shortestWindow  = 10 * time.Second
	rebalanceWindow = 300 * time.Second
	// A step needs some time between steps to mean anything.
	stepCooldown = 15 * time.Second
	// Policies that multiply by the ready replicas need the rate to catch up with a change.
	gentleStep, gentleCooldown = 2, 90 * time.Second
)

// peaks are the wants that may yet be the largest in the window, largest first.
type peaks []peak

type peak struct {
	at       time.Time
	replicas int32
}

// keep adds a want and returns the largest of those within the window.
func (p *peaks) keep(now time.Time, replicas int32, window time.Duration) int32 {
	*p = append(slices.DeleteFunc(*p, func(old peak) bool {
		return old.replicas <= replicas || now.Sub(old.at) >= window
	}), peak{now, replicas})
	return (*p)[0].replicas
}

// stride is how far and how often the count may move in one direction.
type stride struct {
	step     int32
	cooldown time.Duration
}

func (r *round) keepPace() {
	pace := ptr.Deref(r.spec.Pace, v1alpha1.Pace{})
	previous := r.previous()
	// What the unknown rule kept is not demand, and neither is a peak beyond the bounds.
	demand := r.count
	if last := r.steps[len(r.steps)-1]; last.Rule == ruleUnknown || last.Reason == reasonAwaitingIdle {
		demand = 0
	}
	window := r.downWindow()
	if r.sleeping || r.batchIsDone() {
		window = r.sleepWindow()
	}
	if highest := min(r.peaks.keep(r.now, demand, window), previous); highest > r.count {
		r.urgent = false
		r.say(rulePace, highest, "RecentPeak", fmt.Sprintf("%d were wanted within the last %s", highest, window.Round(time.Second)))
	}

	switch kept := r.steps[len(r.steps)-1].Rule == ruleUnknown; {
	case r.waking || kept:
	case r.count > previous:
		// A limit on growth must not take away replicas that someone else has added.
		if from := max(previous, r.running()); r.count > from {
			r.limitStride(from, 1, r.stride(pace.Up.Step, pace.Up.Cooldown))
		}
	case r.count < previous:
		r.limitStride(previous, -1, r.stride(pace.Down.Step, pace.Down.Cooldown))
	}
}

func (r *round) limitStride(previous, direction int32, limit stride) {
	changed, ok := r.changed.Get()
	if ok && r.now.Sub(changed) < limit.cooldown && previous > 0 {
		r.say(rulePace, previous, "Cooldown", fmt.Sprintf("the count changed less than %s ago", limit.cooldown))
	} else if (r.count-previous)*direction > limit.step {
		r.say(rulePace, previous+direction*limit.step, "Step", fmt.Sprintf("the count moves by at most %d at a time", limit.step))
	}
}

// stride fills in the defaults. Going to sleep follows only what the user has set.
func (r *round) stride(step *int32, cooldown *v1alpha1.Duration) stride {
	unset := stride{step: math.MaxInt32}
	if r.leader != nil && !r.sleeping && (r.leader.spec.Policy.Drain != nil || r.leader.spec.Policy.BufferSpace != nil) {
		unset = stride{gentleStep, gentleCooldown}
	} else if step != nil {
		unset.cooldown = stepCooldown
	}
	return stride{ptr.Deref(step, unset.step), cooldown.Or(unset.cooldown)}
}

// downWindow is how long a peak is kept.
func (r *round) downWindow() time.Duration {
	unset := max(r.startupTime(r.spec), shortestWindow)
	for _, s := range r.sources {
		if s.reading.Rebalances {
			unset = max(unset, rebalanceWindow)
		}
	}
	return ptr.Deref(r.spec.Pace, v1alpha1.Pace{}).Down.Window.Or(unset)
}

// sleepWindow is how long a peak keeps an idle workload awake.
func (r *round) sleepWindow() time.Duration {
	return ptr.Deref(r.spec.Pace, v1alpha1.Pace{}).Down.Window.Or(0)
}

// batchIsDone says that the last peak was a batch's, which has been worked off. No reason is then left to keep it.
func (r *round) batchIsDone() bool {
	for _, s := range r.sources {
		if !s.counted() || s.state.Waiting() > 0 || s.reading.Rebalances {
			return false
		}
	}
	return slices.ContainsFunc(r.sources, func(s *sourceState) bool { return s.state.BatchOver })
}
