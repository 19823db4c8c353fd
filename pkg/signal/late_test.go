package signal

import (
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

func readyPods(n int) Fleet { return newQueue(n, 0).circumstances.Fleet }

func secondsIn(n int) time.Time { return origin.Add(time.Duration(n) * time.Second) }

// Two pods complete 5 a second each and 20 arrive. Samples can be read 60 s after they were taken.
func TestALateSampleIsProjectedWithThePodsThatRanSince(t *testing.T) {
	for name, c := range map[string]struct {
		podsInLast30s int
		waiting       float64
	}{
		"the same pods":     {2, 4000},
		"more pods":         {10, 2800},
		"the pods are gone": {0, 4300},
	} {
		tracker := NewTracker(Learned{})
		var s Signals
		for second := 60; second <= 300; second++ {
			taken, pods := float64(second-60), 2
			if second >= 270 {
				pods = c.podsInLast30s
			}
			sample := source.Reading{Waiting: int64(1000 + 10*taken), Done: known.Of(10 * taken), Delay: time.Minute}
			s, _ = tracker.Observe(secondsIn(second), sample, Circumstances{Fleet: readyPods(pods)})
		}
		near(t, name+": the replica rate", s.ReplicaRate, 5)
		near(t, name+": the backlog", known.Of(s.Waiting()), c.waiting)
		if s.Delay != time.Minute || !s.At.Equal(secondsIn(300)) {
			t.Errorf("%s: the signals are for %s, with a delay of %s", name, s.At, s.Delay)
		}
	}
}

func TestNoWorkIsProjectedOntoAQuietSource(t *testing.T) {
	q := newQueue(0, 0)
	q.circumstances.AssumedRate = known.Of(5.0)
	q.flow(60, 10, 10)
	q.reading.Delay = 5 * time.Second
	if s := q.flow(20, 0, 0).signals; s.Waiting() != 0 || s.Quiet == 0 {
		t.Errorf("%v messages wait after %s of quiet", s.Waiting(), s.Quiet)
	}
}

func TestTheHistoryOfTheFleetIsBounded(t *testing.T) {
	tracker := NewTracker(Learned{})
	for second := range 2 * resizesKept {
		tracker.Observe(secondsIn(second), source.Reading{Delay: time.Hour}, Circumstances{Fleet: readyPods(second % 2)})
	}
	if kept := len(tracker.late.resizes); kept != resizesKept {
		t.Errorf("%d changes are kept, want %d", kept, resizesKept)
	}
}

func TestALateSampleAfterALiveOneKeepsTheBacklog(t *testing.T) {
	tracker := NewTracker(Learned{})
	c := Circumstances{Fleet: readyPods(2)}
	tracker.Observe(origin, source.Reading{Waiting: 500}, c)
	// The same sample is read again, a second later.
	s, _ := tracker.Observe(secondsIn(1), source.Reading{Waiting: 500, Delay: time.Second}, c)
	if s.Pending != 500 || s.Waiting() != 500 || s.Delay != time.Second {
		t.Errorf("%d are pending and %v wait, with a delay of %s", s.Pending, s.Waiting(), s.Delay)
	}
}

func TestPodsThatAreNotReadyMayHoldTheWorkOfALateSample(t *testing.T) {
	tracker := NewTracker(Learned{})
	busy := Circumstances{Fleet: Fleet{{Created: origin}, {Created: origin}, {Created: origin}}, AssumedRate: known.Of(1.0)}
	var s Signals
	for second := 600; second < 660; second++ {
		s, _ = tracker.Observe(secondsIn(second), source.Reading{InFlight: known.Of[int64](3), Delay: time.Minute}, busy)
	}
	if s.Holders != known.Of[int32](3) {
		t.Errorf("got %+v, want all 3 pods", s.Holders)
	}
}
