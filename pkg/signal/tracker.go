package signal

import (
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// How far back the recent rates and the usual arrival rate look.
const (
	recentMemory = 15 * time.Second
	usualMemory  = 120 * time.Second
)

// shortestGap is the time without readings from which the age of what came meanwhile is unknown.
const shortestGap = 5 * time.Second

// Circumstances are what a reading must be understood against.
type Circumstances struct {
	Fleet Fleet
	// Blocked says that replicas may be waiting for room downstream.
	Blocked bool
	// AssumedRate stands in for a replica's rate until that is measured.
	AssumedRate known.Value[float64]
	LoadWindows LoadWindows
	// MaxWait is how long a message may wait, or 0 under a policy that does not say.
	// Startup is how long a new pod takes.
	MaxWait, Startup time.Duration
	// Concurrency is the messages that a pod works on at once, if the user has said so.
	Concurrency known.Value[int32]
	// Reserve asks for the load's rises to be learned, and StartAhead for the times of its batches.
	Reserve, StartAhead bool
}

// Tracker follows one source. Times must not go backwards.
type Tracker struct {
	last known.Value[moment]
	// unbroken is whether every reading since last has succeeded.
	unbroken bool
	// readySeconds sums the ready replicas since last, at every reading, refreshed or not.
	readySeconds float64
	polled       time.Time
	polledReady  int32

	backlog                                                    backlog
	partitions                                                 partitions
	arrivals, usualArrivals, processing, redeliveries, readies average
	quiet, unfinished                                          time.Duration
	concurrency                                                float64
	load                                                       loadHistory
	// provenQuiet is quiet as of the last reading that was no sample.
	provenQuiet time.Duration
	// unseenUntil ends the last stretch with no readings. What came in it has no known age.
	unseenUntil time.Time
	depth       depthHistory
	still       stillWork
	late        lateSamples
	// atOnce is a pod's stated concurrency, or 0.
	atOnce float64
	// prefetches is set once the pods have held more than that.
	prefetches bool

	lesson   lesson
	rate     replicaRate
	service  serviceTime
	useful   usefulSize
	progress progress
	speed    leastSpeed
	batches  batchHistory
	// rises is nil unless a reserve is wanted.
	rises *riseHistory
}

// moment is a reading in which the figures had refreshed.
type moment struct {
	at      time.Time
	reading source.Reading
	ready   int32
	// waiting is the part of the pending work that no replica had started.
	waiting float64
	// unheld says that no pod could be working on the work in flight.
	unheld bool
}

// NewTracker starts from what was learned earlier.
func NewTracker(learned Learned) *Tracker {
	t := &Tracker{}
	t.rate.assume(learned.ReplicaRate.Or(0))
	t.rate.inferred = learned.RateInferred
	if learned.Rises.Known() {
		t.rises = newRiseHistory(learned.Rises)
	}
	t.batches.recent = slices.DeleteFunc(learned.Batches[:], func(b Batch) bool { return b.Messages <= 0 })
	t.batches.wanted = len(t.batches.recent) > 0
	t.service.estimate = learned.ServiceTime
	if limit, ok := learned.UsefulReplicas.Get(); ok {
		t.useful.enter(settled, float64(limit))
	}
	return t
}

// Learned is what the tracker knows of the work.
func (t *Tracker) Learned() Learned {
	learned := Learned{
		ReplicaRate: t.rate.estimate(), RateInferred: t.rate.inferred, ServiceTime: t.service.estimate,
		UsefulReplicas: t.useful.estimate(), Rises: t.rises.estimate(),
	}
	if !learned.ReplicaRate.Known() && t.speed.sampled {
		learned.ReplicaRate, learned.RateInferred = t.speed.estimate(), true
	}
	if t.batches.wanted {
		copy(learned.Batches[:], t.batches.recent)
	}
	return learned
}

// replicaRate is the rate to go by, learned or stated, or 0.
func (t *Tracker) replicaRate(c Circumstances) float64 {
	return t.rate.estimate().Or(t.speed.estimate().Or(c.AssumedRate.Or(0)))
}

// Forget drops what was learned, and keeps the history of the backlog.
func (t *Tracker) Forget() {
	t.rate, t.service, t.useful, t.progress = replicaRate{}, serviceTime{}, usefulSize{}, progress{}
	t.speed, t.batches, t.rises = leastSpeed{}, batchHistory{}, nil
	t.concurrency, t.depth.falls, t.depth.longestGap = 0, 0, 0
}

// Miss records a reading that failed or never came.
func (t *Tracker) Miss() {
	t.unbroken, t.quiet = false, 0
}

// Observe takes a reading, and returns the signals if its figures had refreshed.
func (t *Tracker) Observe(now time.Time, reading source.Reading, c Circumstances) (Signals, bool) {
	t.rate.stated, t.atOnce = c.AssumedRate.Or(0), float64(c.Concurrency.Or(reading.Concurrency.Or(0)))
	if reading.Delay > 0 {
		return t.observeLate(now, reading, c), true
	}
	ready := c.Fleet.Ready()
	last, hasLast := t.last.Get()
	if hasLast {
		t.readySeconds += float64(ready+t.polledReady) / 2 * now.Sub(t.polled).Seconds()
	}
	t.polled, t.polledReady = now, ready
	if hasLast && t.unbroken && repeats(last, now, reading) {
		return Signals{}, false
	}
	return t.observeRefreshed(now, reading, c), true
}

// observeRefreshed takes figures that are news, and were true at now.
func (t *Tracker) observeRefreshed(now time.Time, reading source.Reading, c Circumstances) Signals {
	ready := c.Fleet.Ready()
	last, hasLast := t.last.Get()
	if !hasLast {
		last = moment{at: now}
	}
	if !hasLast || !t.unbroken && now.Sub(last.at) > shortestGap+cadenceOf(reading) {
		t.unseenUntil = now
	}
	if reading.Pending() == 0 && !reading.IsIncomplete() {
		t.unseenUntil = time.Time{}
	}

	current := moment{at: now, reading: reading, ready: ready}
	moved, counted := flowBetween(countsOf(last.reading), countsOf(reading))
	if hasCounters(reading) {
		t.depth = depthHistory{}
	} else {
		if hasCounters(last.reading) {
			t.depth.backlog.groups = slices.Clone(t.backlog.groups)
		}
		if rate, ok := t.rate.estimate().Get(); ok && t.rate.inferred {
			// What an earlier owner inferred is this source's speed, and may fall again.
			t.speed, t.rate = leastSpeed{rate: rate, sampled: true}, replicaRate{stated: t.rate.stated}
		}
		moved = t.followDepth(last, current, c)
	}
	t.followBacklog(last, current, moved, c)
	if hasLast && now.After(last.at) {
		t.followRates(last, current, moved, counted, c)
	}
	current.waiting = t.notStarted(now, reading, float64(ready))
	t.learn(current, c)
	t.followConcurrency(last.reading, reading, c.Fleet)

	if t.provenQuiet = min(t.provenQuiet, t.quiet); !reading.Sampled {
		t.provenQuiet = t.quiet
	}
	signals := t.signals(current, c)
	t.boundWaits(&signals, current, c)
	signals.Holders = t.holders(last, current, c)
	current.unheld = signals.Holders == known.Of[int32](0)
	signals.Load = t.followLoad(last, current, moved, counted, c)

	t.last, t.unbroken, t.readySeconds = known.Of(current), true, 0
	return signals
}

// repeats reports whether a reading is the last snapshot over again. One that stays the
// same for longer than a refresh takes is news: nothing is happening.
func repeats(last moment, now time.Time, reading source.Reading) bool {
	same := countsOf(last.reading) == countsOf(reading) && last.reading.Waiting == reading.Waiting
	return same && now.Sub(last.at) < reading.Refresh+reading.Refresh/2
}

func countsOf(r source.Reading) counts { return counts{r.Pending(), r.Arrived, r.Done} }

func hasCounters(r source.Reading) bool { return r.Arrived.Known() || r.Done.Known() }

func cadenceOf(r source.Reading) time.Duration { return max(r.Refresh, r.DoneLag) }

// arrivalsFrom is the earliest moment at which what is new in current can have come.
func arrivalsFrom(last, current moment) time.Time {
	if age, ok := current.reading.OldestAge.Get(); ok && last.at.Equal(current.at) {
		return current.at.Add(-age)
	}
	if refresh := current.reading.Refresh; last.reading.Pending() == 0 && refresh > current.at.Sub(last.at) {
		return current.at.Add(-refresh)
	}
	return last.at
}

func (t *Tracker) followBacklog(last, current moment, moved flow, c Circumstances) {
	reading := current.reading
	t.partitions.observe(partitionStep{
		from: last.at, to: current.at, ready: t.polledReady, working: t.unbroken && t.polledReady > 0 && !c.Blocked && !reading.Rebalancing,
		memory: t.memory(reading), hidden: reading.DoneLag,
		patience: 2 * t.stallPatience(c, cadenceOf(reading), true),
	}, reading.Partitions)
	t.backlog.update(arrivalsFrom(last, current), current.at, max(0, moved.arrived-t.partitions.stuckArrived), float64(max(0, reading.Pending()-t.partitions.stuck)))
}

func (t *Tracker) signals(current moment, c Circumstances) Signals {
	reading, ready := current.reading, current.ready
	s := Signals{
		At: current.at, Pending: reading.Pending(), Quiet: t.provenQuiet, Cadence: cadenceOf(reading),
		Backlog:     t.backlog.newest(current.waiting),
		ArrivalRate: t.arrivals.perSecond(), UsualArrivalRate: t.usualArrivals.perSecond(),
		ProcessingRate: t.processing.perSecond(), ProcessingReplicas: t.readies.perSecond().Or(0),
		Learned: t.Learned(), Concurrency: max(1, t.concurrency),
		Stall: t.progress.stall, Unfinished: max(0, t.unfinished-cadenceOf(reading)),
		Partitions: t.partitions.signals,
		AtOnce:     t.atOnce, Prefetches: t.atOnce > 0 && t.prefetches,
		NextBatch: t.batches.next(current.at), BatchOver: t.batches.over,
	}
	if !hasCounters(reading) {
		s.Stall, s.UsualArrivalRate = t.depth.stall, t.depth.usualArrivals(t.replicaRate(c))
		s.ArrivalRate, s.ProcessingRate, s.ProcessingReplicas = reading.ArrivalRate, reading.ProcessingRate, float64(ready)
		s.Unfinished = t.depth.withoutFall
	}
	s.InFlight = min(reading.InFlight.Or(0), s.Pending-int64(current.waiting))
	if reading.WaitingIncludesInFlight {
		s.InFlight = min(s.Pending-t.partitions.stuck, int64(ready))
	}
	s.OldestWait = max(oldestAge(s.Backlog, current.at), t.partitions.oldestWait)
	return s
}
