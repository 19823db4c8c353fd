package signal

import (
	"slices"
	"testing"
	"time"
)

func withReserve(ready int) *queue {
	q := newQueue(ready, 0)
	q.circumstances.MaxWait, q.circumstances.Startup, q.circumstances.Reserve = 10*time.Second, time.Minute, true
	return q
}

func TestTheReserveCoversTheRisesThatWereSeen(t *testing.T) {
	for name, c := range map[string]struct {
		ready       int
		phases      []phase
		least, most float64
	}{
		"a steady load":                 {1, []phase{{1800, 10}}, 9, 11},
		"rises from 10 to 40":           {1, slices.Repeat([]phase{{270, 10}, {30, 40}}, 6), 28, 45},
		"less than a start-up time":     {1, []phase{{50, 10}}, 0, 0},
		"arrivals while it was asleep":  {0, []phase{{600, 10}}, 0, 0},
		"a lasting step from 1 to 1000": {1, []phase{{1800, 1}, {300, 1000}}, 800, 1500},
	} {
		q := withReserve(c.ready).play(c.phases...)
		if got := q.signals.Rises.Or(Rises{}).Throughput(); !(got >= c.least && got <= c.most) {
			t.Errorf("%s: a reserve for %v a second, want %v to %v", name, got, c.least, c.most)
		}
		if kept := len(q.tracker.rises.checkpoints); kept > checkpointsKept {
			t.Errorf("%s: %d checkpoints are kept", name, kept)
		}
	}
}

func TestTheReserveIsCappedByThePeak(t *testing.T) {
	for rises, want := range map[Rises]float64{{Factor: 2, Mean: 100, Peak: 200}: 120, {Factor: 50, Mean: 100, Peak: 200}: 300} {
		if got := rises.Throughput(); got != want {
			t.Errorf("%+v gives %v, want %v", rises, got, want)
		}
	}
}

func TestRisesAreDroppedOnceNoReserveIsWanted(t *testing.T) {
	q := withReserve(1).play(phase{120, 10})
	if !q.signals.Rises.Known() {
		t.Fatal("no rises were learned")
	}
	q.circumstances.Reserve = false
	if got := q.play(phase{1, 10}).signals.Rises; got.Known() {
		t.Errorf("got %+v", got)
	}
}

func TestALastingStepSoonBecomesTheMean(t *testing.T) {
	// A plain 20-minute mean would be under 300.
	if got := withReserve(1).play(phase{1800, 1}, phase{300, 1000}).signals.Rises.Or(Rises{}); got.Mean < 500 {
		t.Errorf("five minutes after a step from 1 to 1000, got %+v", got)
	}
}
