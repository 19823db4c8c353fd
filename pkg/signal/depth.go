package signal

import (
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

const (
	// shortestTrend is the least time at one size from which the queue's growth is judged.
	shortestTrend = 3 * time.Second
	// After fallsToKnow falls, the longest wait for one says how long a message may take.
	fallsToKnow = 10
)

// Depth is what a queue's length alone proves, where nothing is counted.
type Depth struct {
	// Unmoved is the age of the oldest waiting message, had nothing left the queue but what
	// its falls show.
	Unmoved time.Duration
	// Growth is the messages by which it grows each second, with the replicas that are ready
	// now. It is negative while the queue shrinks.
	Growth known.Value[float64]
	// ProvenRate is the least that a replica completes in a second, by how fast the queue has
	// lately fallen. It is 0 if it has not.
	ProvenRate float64
}

// depthHistory follows a source with no counters. A fall in its length is the only proof
// that work gets done.
type depthHistory struct {
	// backlog holds the ages if nothing else was done.
	backlog backlog
	growth  average
	// ready is the fleet that growth is of, and readyFor how long it has had that size.
	ready    int32
	readyFor time.Duration
	// busy and rising are the usual busy replicas, and the usual growth. With a speed they give the usual arrivals.
	busy, rising average
	// waiting holds the ages of the waiting messages, where the source tells the oldest.
	waiting backlog

	// withoutFall is how long replicas have had work and the queue has not fallen. It grew
	// by rise meanwhile.
	withoutFall time.Duration
	rise        float64
	falls       int
	longestGap  time.Duration
	stall       known.Value[Stall]
}

// followDepth takes the interval from last to current, and returns the flow to assume for it:
// while work waits, the replicas are taken to work at the assumed rate unless they have stalled.
func (t *Tracker) followDepth(last, current moment, c Circumstances) flow {
	d := &t.depth
	growth := float64(current.reading.Pending() - last.reading.Pending())
	elapsed := current.at.Sub(last.at)
	saturated := last.reading.Waiting > 0 && current.reading.Waiting > 0
	working := saturated && t.unbroken && t.polledReady > 0 && t.readySeconds > 0 && !c.Blocked && !current.reading.IsIncomplete()

	d.followGrowth(growth, elapsed, t.polledReady, working)
	switch {
	case growth < 0 || current.reading.Waiting < last.reading.Waiting:
		d.falls, d.longestGap = d.falls+1, max(d.longestGap, d.withoutFall)
		fallthrough
	case !working:
		d.withoutFall, d.rise, d.stall = 0, 0, known.Value[Stall]{}
	default:
		d.withoutFall, d.rise = d.withoutFall+elapsed, d.rise+growth
		t.followStillQueue(current, elapsed, c)
	}
	d.backlog.update(arrivalsFrom(last, current), current.at, max(0, growth), float64(current.reading.Pending()))

	left, exact := d.seenToLeave(last, current)
	busy := t.busyBetween(last, current)
	// New pods take their first messages all at once, which says nothing of their speed.
	if steady := t.unbroken && !c.Blocked && !current.reading.IsIncomplete() && busy > 0 && t.polledReady <= last.ready; steady {
		enough := max(fallSample, 2*float64(max(int64(t.polledReady), last.reading.InFlight.Or(0))))
		if current.reading.OldestAge.Known() {
			enough *= 4
		}
		if !t.speed.sampled {
			t.speed.rate = c.AssumedRate.Or(0)
		}
		if bound := !current.reading.OldestAge.Known(); bound && exact || !exact && working {
			t.speed.observe(elapsed, left, t.mostBusyBetween(last, current), enough, working && !d.stall.Known(), bound)
		}
	}

	done := left
	if d.stall.Known() {
		busy = 0
	} else if exact || left == 0 || !current.reading.OldestAge.Known() {
		done = max(left, busy*elapsed.Seconds()*t.replicaRate(c))
	}
	if elapsed > 0 {
		d.busy.add(busy*elapsed.Seconds(), elapsed, t.usualMemory(current.reading, c))
		d.rising.add(growth, elapsed, t.usualMemory(current.reading, c))
	}
	return flow{max(0, done+growth), done}
}

// seenToLeave is the messages that are known to have left the queue. It is exact, though too
// low, where only the queue's fall shows them.
func (d *depthHistory) seenToLeave(last, current moment) (left float64, exact bool) {
	reading := current.reading
	fall := max(0, float64(last.reading.Pending()-reading.Pending()))
	if age, ok := reading.OldestAge.Get(); ok {
		// Whatever came before the oldest message has left.
		gone := d.waiting.dropBefore(current.at.Add(-age), last.at)
		d.waiting.update(last.at, current.at, 0, float64(reading.Waiting))
		if last.reading.Waiting > 0 && age > current.at.Sub(last.at) {
			return max(fall, gone), false
		}
	} else if rate, ok := reading.ProcessingRate.Get(); ok && rate >= 0 && rate <= fastestRate {
		return max(fall, rate*current.at.Sub(last.at).Seconds()), false
	}
	return fall, true
}

// busyAt is the replicas that were at work at a reading. Where work in flight is unseen, only a queue shows it.
func (t *Tracker) busyAt(m moment) float64 {
	if m.reading.Waiting > 0 {
		return float64(m.ready)
	}
	return min(float64(m.ready), float64(m.reading.InFlight.Or(0))/max(1, t.concurrency))
}

func (t *Tracker) busyBetween(last, current moment) float64 {
	if elapsed := current.at.Sub(last.at).Seconds(); last.reading.Waiting > 0 && current.reading.Waiting > 0 && elapsed > 0 {
		return t.readySeconds / elapsed
	}
	return (t.busyAt(last) + t.busyAt(current)) / 2
}

func (t *Tracker) mostBusyBetween(last, current moment) float64 {
	return max(t.busyBetween(last, current), t.busyAt(last), t.busyAt(current))
}

// usualArrivals follows from the replicas that are usually busy, so an error in their rate cancels out.
func (d *depthHistory) usualArrivals(rate float64) known.Value[float64] {
	if d.busy.seconds <= 0 {
		return known.Value[float64]{}
	}
	return known.Of(max(0, (rate*d.busy.amount+d.rising.amount)/d.busy.seconds))
}

func (d *depthHistory) followGrowth(growth float64, elapsed time.Duration, ready int32, working bool) {
	if !working || ready != d.ready {
		d.growth, d.ready, d.readyFor = average{}, ready, 0
	} else if elapsed > 0 {
		d.growth.add(growth, elapsed, recentMemory)
		d.readyFor += elapsed
	}
}

// followStillQueue recognises a stall in a queue that does not fall.
func (t *Tracker) followStillQueue(current moment, elapsed time.Duration, c Circumstances) {
	d := &t.depth
	if stall, ok := d.stall.Get(); ok {
		d.stall = known.Of(Stall{stall.For + elapsed, stall.Replicas})
		return
	}
	reading := current.reading
	patience := t.stallPatience(c, cadenceOf(reading), reading.InFlight.Or(1) > 0 || reading.InFlightIsPartial)
	if d.falls >= fallsToKnow {
		patience = min(patience, max(shortestStall+2*cadenceOf(reading), 10*d.longestGap))
	}
	// A queue that rises may only have too few replicas, unless they should have done far more.
	promised := float64(t.polledReady) * t.replicaRate(c) * d.withoutFall.Seconds()
	if d.rise == 0 && d.withoutFall >= patience || 10*d.rise < promised && d.withoutFall >= 3*patience {
		// Arrivals may happen to match what is done. Twice the replicas would show that.
		d.stall = known.Of(Stall{Replicas: 2 * c.Fleet.Live()})
		t.backlog.groups = slices.Clone(d.backlog.groups)
	}
}

func (t *Tracker) depthAt(current moment, c Circumstances) Depth {
	d := &t.depth
	depth := Depth{Unmoved: oldestAge(d.backlog.newest(current.waiting), current.at)}
	depth.Unmoved = min(depth.Unmoved, current.reading.OldestAge.Or(depth.Unmoved))
	if t.speed.shownAgo <= max(time.Minute, 2*c.MaxWait) {
		depth.ProvenRate = t.speed.shown
	}
	if d.readyFor >= shortestTrend {
		depth.Growth = known.Of(d.growth.amount / d.growth.seconds)
	}
	return depth
}
