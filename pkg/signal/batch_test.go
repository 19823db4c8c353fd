package signal

import (
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

// phase is a stretch of steady arrivals.
type phase struct {
	seconds   int
	perSecond float64
}

// play completes every message as it arrives.
func (q *queue) play(phases ...phase) *queue {
	for _, p := range phases {
		q.flow(p.seconds, p.perSecond, p.perSecond)
	}
	return q
}

// batches has 500 messages arrive within a second at the start of each gap.
func batches(gaps ...int) (phases []phase) {
	for _, gap := range gaps {
		phases = append(phases, phase{1, 500}, phase{gap - 1, 0})
	}
	return phases
}

func TestWhatCountsAsABatch(t *testing.T) {
	for name, c := range map[string]struct {
		phases []phase
		want   float64
	}{
		"a burst and then silence":    {[]phase{{60, 0}, {2, 250}, {30, 0}}, 500},
		"a burst on top of some load": {[]phase{{600, 1}, {2, 250}, {30, 1}}, 500},
		"too short a silence":         {[]phase{{60, 0}, {2, 250}, {15, 0}}, 0},
		"a long burst, a short pause": {[]phase{{60, 0}, {50, 10}, {100, 0}}, 0},
		"too few messages":            {[]phase{{60, 0}, {1, 9}, {30, 0}}, 0},
		"little beside the usual":     {[]phase{{600, 10}, {1, 200}, {30, 10}}, 0},
		"over two minutes long":       {[]phase{{60, 0}, {130, 10}, {600, 0}}, 0},
	} {
		q := newQueue(1, 0)
		q.circumstances.MaxWait, q.circumstances.StartAhead = 30*time.Second, true
		s := q.play(c.phases...).signals
		if s.Batches[0].Messages != c.want || s.BatchOver != (c.want > 0) {
			t.Errorf("%s: got %+v and over is %v, want %v messages", name, s.Batches[0], s.BatchOver, c.want)
		}
		if usual := s.UsualArrivalRate.Or(-1); c.want > 0 && usual > c.phases[0].perSecond+0.01 {
			t.Errorf("%s: the batch left the usual arrivals at %v", name, usual)
		}
	}
}

func TestTheNextBatchIsExpectedOnlyAfterEqualPeriods(t *testing.T) {
	for name, c := range map[string]struct {
		gaps []int
		due  known.Value[time.Duration]
	}{
		"two batches":          {gaps: []int{300, 100}},
		"three, evenly spaced": {[]int{300, 300, 100}, known.Of(200 * time.Second)},
		"three, unevenly":      {gaps: []int{300, 400, 100}},
		"one missed":           {[]int{300, 300, 400}, known.Of(200 * time.Second)},
		"two missed":           {gaps: []int{300, 300, 700}},
		"more than are kept":   {[]int{900, 300, 300, 300, 300, 300, 100}, known.Of(200 * time.Second)},
	} {
		q := newQueue(1, 0)
		q.circumstances.MaxWait = 30 * time.Second
		next, expected := q.play(phase{60, 0}).play(batches(c.gaps...)...).signals.NextBatch.Get()
		if expected != c.due.Known() || expected && next.Due.Sub(q.now) != c.due.Or(0) {
			t.Errorf("%s: got %+v at %s, want it in %+v", name, next, q.now, c.due)
		}
		if kept := len(q.tracker.batches.recent); kept > BatchesKept || q.signals.Batches[0].Messages > 0 {
			t.Errorf("%s: %d batches are kept, and %+v is published without StartAhead", name, kept, q.signals.Batches[0])
		}
	}
}
