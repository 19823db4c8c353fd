package signal

import (
	"math"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// notStarted is the part of the pending work that no replica has started. A broker's
// own figure errs both ways: it counts finished work until that is committed, and it
// misses work that a pod has fetched ahead.
func (t *Tracker) notStarted(now time.Time, reading source.Reading, ready float64) float64 {
	pending := t.backlog.total()
	if ready == 0 {
		// Whatever is in flight, nobody is left to finish it.
		return pending
	}
	started := float64(reading.InFlight.Or(0))
	rate, hasRate := t.rate.estimate().Get()
	if service, ok := t.service.estimate.Get(); ok && hasRate {
		// Twice what the replicas can work on at once leaves room for chance.
		started = min(started, ready*2*max(1, t.service.atOnce, rate*service.Seconds()))
	}
	if reading.WaitingIncludesInFlight {
		started = ready
	}

	if reading.DoneLag > 0 {
		lag := reading.DoneLag + reading.DoneLag/4 + time.Second
		switch behind := oldestAge(t.backlog.groups, now) > lag; {
		case behind:
			// Where replicas report in turn, half a batch is always outstanding.
			unreported := min(max(t.unfinished, reading.DoneLag/2), lag)
			started += max(t.processing.perSecond().Or(0), ready*rate) * unreported.Seconds()
		case hasRate:
			started += 2 * ready * rate * lag.Seconds()
		default:
			started = pending
		}
	}
	if pending-started < 0.5 {
		return 0
	}
	return pending - started
}

// boundWaits says how long messages can have waited at most, where OldestWait is the likeliest figure.
func (t *Tracker) boundWaits(s *Signals, current moment, fleet Fleet) {
	ages := &t.backlog
	if !hasCounters(current.reading) {
		ages, s.Depth = &t.depth.backlog, known.Of(t.depth.signals(current))
	}
	waiting := ages.newest(current.waiting)
	if len(waiting) == 0 || waiting[0].Arrived.After(t.unseenUntil) {
		s.WaitAtMost = known.Of(max(oldestAge(waiting, current.at), s.OldestWait))
	}
	if held := t.mayWaitInPods(current.reading, fleet); held > 0 {
		s.HeldWait = oldestAge(ages.newest(float64(current.reading.Waiting)+held), current.at)
	}
}

// mayWaitInPods is the part of the work in flight that nothing proves to have been started:
// a broker cannot tell a pod that works on five messages from one that works on the first.
func (t *Tracker) mayWaitInPods(reading source.Reading, fleet Fleet) float64 {
	inFlight := float64(reading.InFlight.Or(0))
	if reading.InFlightIsPartial {
		return inFlight
	}
	return inFlight - min(float64(len(fleet)), math.Ceil(inFlight/max(1, t.concurrency)))
}
