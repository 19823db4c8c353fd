package signal

import (
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

func TestASpeedIsInferredFromWhatLeavesTheQueue(t *testing.T) {
	// In each step one replica is busy. A sample of 100 counts as 90, to allow for chance.
	type step struct {
		seconds          time.Duration
		left             float64
		saturated, bound bool
	}
	first := step{10, 100, false, true}
	for name, c := range map[string]struct {
		steps       []step
		rate, shown float64
	}{
		"one sample":                    {[]step{first}, 9, 9},
		"a small first sample":          {[]step{{10, 2, false, true}}, 0.1, 0.1},
		"a small later sample":          {[]step{first, {1, 19, false, true}}, 9, 9},
		"a higher lower bound":          {[]step{first, {5, 100, false, true}}, 18, 18},
		"a lesser lower bound":          {[]step{first, {100, 100, false, true}}, 9, 9},
		"a half-life under load":        {[]step{first, {180, 0, true, true}}, 4.5, 9},
		"the same time with no backlog": {[]step{first, {180, 0, false, true}}, 9, 9},
		"slow work under load":          {[]step{{1000, 100, false, true}, {180, 0, true, true}}, 0.085, 0.09},
		"a sample from an oldest age":   {[]step{first, {100, 100, true, false}}, 8.2, 9},
	} {
		var speed inferredSpeed
		for _, s := range c.steps {
			speed.observe(s.seconds*time.Second, s.left, 1, fallSample, s.saturated, s.bound)
		}
		near(t, name+": the rate", speed.estimate(), c.rate)
		near(t, name+": the confirmed rate", known.Of(speed.shown), c.shown)
	}
}

func TestOnlyUndisturbedFallsInAListShowASpeed(t *testing.T) {
	for name, c := range map[string]struct {
		blocked    bool
		incomplete source.Notice
		learns     bool
	}{
		"undisturbed":  {learns: true},
		"blocked":      {blocked: true},
		"read in part": {incomplete: source.Notice{Reason: "Partial"}},
	} {
		tracker := NewTracker(Learned{})
		for second := range 20 {
			list := source.Reading{Waiting: int64(5000 - 100*second), Incomplete: c.incomplete}
			tracker.Observe(secondsIn(second), list, Circumstances{Fleet: readyPods(2), Blocked: c.blocked})
		}
		if got := tracker.Learned(); got.ReplicaRate.Known() != c.learns || got.RateInferred != c.learns {
			t.Errorf("%s: learned %+v, inferred is %v", name, got.ReplicaRate, got.RateInferred)
		}
	}
}

func TestARateThatWasInferredFromAListCanFallAfterAHandover(t *testing.T) {
	tracker := NewTracker(Learned{ReplicaRate: known.Of(10.0), RateInferred: true})
	for second := range 181 {
		tracker.Observe(secondsIn(second), source.Reading{Waiting: int64(100 + 10*second)}, Circumstances{Fleet: readyPods(2)})
	}
	near(t, "the rate after a half-life", tracker.Learned().ReplicaRate, 5)
}
