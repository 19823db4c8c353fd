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

// shortestGap is the shortest break in the readings after which the age of newly seen messages is unknown.
const shortestGap = 5 * time.Second

// Circumstances are the facts about the workload that are needed to interpret a reading.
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
	last known.Value[snapshot]
	// contiguous is true if no reading has failed since last.
	contiguous bool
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
	// provenQuiet is the value of quiet at the last full reading. A sampled reading cannot prove idleness.
	provenQuiet time.Duration
	// unseenUntil is the end of the last break in the readings. Messages that arrived before it have no known age.
	unseenUntil time.Time
	depth       depthHistory
	still       unmovedWork
	late        lateSamples
	// atOnce is a pod's stated concurrency, or 0.
	atOnce float64
	// heldMoreThan is the highest value of atOnce that the pods have been seen to exceed, or 0.
	heldMoreThan float64

	learningWindow learningWindow
	rate           replicaRate
	service        serviceTime
	useful         usefulSize
	progress       progress
	speed          inferredSpeed
	batches        batchHistory
	// rises is nil unless a reserve is wanted.
	rises *riseHistory
}

// Miss records a reading that failed or never came.
func (t *Tracker) Miss() {
	t.contiguous, t.quiet = false, 0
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
	if hasLast && t.contiguous && repeats(last, now, reading) {
		return Signals{}, false
	}
	// The next reading may be this sample again, with a delay.
	t.late.latest = t.observeRefreshed(now, reading, c)
	return t.late.latest, true
}

// observeRefreshed takes a reading whose figures have refreshed. now is when they were true.
func (t *Tracker) observeRefreshed(now time.Time, reading source.Reading, c Circumstances) Signals {
	ready := c.Fleet.Ready()
	last, hasLast := t.last.Get()
	if !hasLast {
		last = snapshot{at: now}
	}
	if !hasLast || !t.contiguous && now.Sub(last.at) > shortestGap+cadenceOf(reading) {
		t.unseenUntil = now
	}
	if reading.Pending() == 0 && !reading.IsIncomplete() {
		t.unseenUntil = time.Time{}
	}

	current := snapshot{at: now, reading: reading, ready: ready}
	moved, counted := flowBetween(countsOf(last.reading), countsOf(reading))
	if hasCounters(reading) {
		t.depth = depthHistory{}
	} else {
		if hasCounters(last.reading) {
			t.depth.backlog.groups = slices.Clone(t.backlog.groups)
		}
		if rate, ok := t.rate.estimate().Get(); ok && t.rate.inferred {
			// An earlier owner inferred this rate from the queue's length. It goes back into speed, where it can
			// decay.
			t.speed, t.rate = inferredSpeed{rate: rate, sampled: true}, replicaRate{stated: t.rate.stated}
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

	t.last, t.contiguous, t.readySeconds = known.Of(current), true, 0
	return signals
}

func (t *Tracker) followBacklog(last, current snapshot, moved flow, c Circumstances) {
	reading := current.reading
	t.partitions.observe(partitionStep{
		from: last.at, to: current.at, ready: t.polledReady, working: t.contiguous && t.polledReady > 0 && !c.Blocked && !reading.Rebalancing,
		memory: t.memory(reading), hidden: reading.DoneLag,
		patience: 2 * t.stallTimeout(c, cadenceOf(reading), true),
	}, reading.Partitions)
	t.backlog.update(arrivalsFrom(last, current), current.at, max(0, moved.arrived-t.partitions.stuckArrived), float64(max(0, reading.Pending()-t.partitions.stuck)))
}
