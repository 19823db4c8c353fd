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
	// proofMemory is how long a fall says something about the replicas' speed.
	proofMemory = 5 * time.Minute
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
	// provenRate was shown provenAgo.
	provenRate float64
	provenAgo  time.Duration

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

	done := max(0, -growth)
	if saturated && !d.stall.Known() {
		done = max(done, t.readySeconds*c.AssumedRate.Or(0))
	}
	return flow{done + growth, done}
}

func (d *depthHistory) followGrowth(growth float64, elapsed time.Duration, ready int32, working bool) {
	if !working || ready != d.ready {
		d.growth, d.ready, d.readyFor = average{}, ready, 0
	} else if elapsed > 0 {
		d.growth.add(growth, elapsed, recentMemory)
		d.readyFor += elapsed
	}
	if d.provenAgo += elapsed; d.provenAgo > proofMemory {
		d.provenRate = 0
	}
	// A few messages that end together prove nothing.
	if fall := -d.growth.amount; d.readyFor >= shortestTrend && fall >= sampleSize {
		if rate := fall / d.growth.seconds / float64(ready); rate >= 0.9*d.provenRate {
			d.provenRate, d.provenAgo = rate, 0
		}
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
	promised := float64(t.polledReady) * c.AssumedRate.Or(0) * d.withoutFall.Seconds()
	if d.rise == 0 && d.withoutFall >= patience || 10*d.rise < promised && d.withoutFall >= 3*patience {
		// Arrivals may happen to match what is done. Twice the replicas would show that.
		d.stall = known.Of(Stall{Replicas: 2 * c.Fleet.Live()})
		t.backlog.groups = slices.Clone(d.backlog.groups)
	}
}

func (d *depthHistory) signals(current moment) Depth {
	depth := Depth{Unmoved: oldestAge(d.backlog.newest(current.waiting), current.at), ProvenRate: d.provenRate}
	if d.readyFor >= shortestTrend {
		depth.Growth = known.Of(d.growth.amount / d.growth.seconds)
	}
	return depth
}
