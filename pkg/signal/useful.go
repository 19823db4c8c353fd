package signal

import (
	"math"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

const (
	// A point needs this long, and this many completions, at one size.
	pointTime = 10 * time.Second
	pointSize = 60
	// ProbeEvery is how often a limit on growth is tested with more replicas.
	ProbeEvery = 5 * time.Minute
	// When the fleet grows by the factor growthToJudge, throughput must rise by leastGain of the proportional
	// gain. From 10 to 14 replicas, that is 8%.
	growthToJudge = 1.4
	leastGain     = 0.2
)

// point is the throughput of so many replicas while work waited.
type point struct {
	replicas, throughput float64
}

// gainTo compares the gain in throughput from p to q with the gain in replicas. It is 1 if they are proportional,
// and 0 if throughput did not change.
func (p point) gainTo(q point) float64 {
	return (q.throughput/p.throughput - 1) / (q.replicas/p.replicas - 1)
}

type searchPhase int

const (
	// unlimited: growth has helped so far.
	unlimited searchPhase = iota
	// confirming: growth did not help, but messages may just have turned slower at that
	// moment. If so, a smaller fleet completes less in proportion.
	confirming
	// descending: fewer replicas did as much, so fewer still are tried.
	descending
	settled
	// probing: a larger fleet is tried, in case the bottleneck has gone.
	probing
)

// usefulSize finds the size beyond which more replicas bring no more throughput, as
// when they share a database.
type usefulSize struct {
	phase searchPhase
	limit int32
	// best is the point that the next is judged against.
	best    known.Value[point]
	current intervalSum
	// inPhase is the time since the phase began. unsaturatedFor is the time since work last waited.
	inPhase, unsaturatedFor time.Duration
}

func (u *usefulSize) estimate() known.Value[int32] {
	if u.phase == unlimited {
		return known.Value[int32]{}
	}
	return known.Of(u.limit)
}

func (u *usefulSize) enter(phase searchPhase, limit float64) {
	u.phase, u.limit, u.inPhase = phase, int32(min(max(math.Ceil(limit-0.1), 1), math.MaxInt32)), 0
}

// pointTimeFor is how long a size must be watched. Among long messages, a few very long ones
// can hold most of the replicas for minutes, which looks like a bottleneck.
func pointTimeFor(serviceTime time.Duration) time.Duration {
	if serviceTime < pointTime {
		return pointTime
	}
	return 10 * min(serviceTime, time.Hour)
}

func (u *usefulSize) observe(i interval) {
	u.inPhase += i.elapsed
	if !i.saturated {
		u.current = intervalSum{}
		u.unsaturatedFor += i.elapsed
		if u.phase == unlimited && u.unsaturatedFor > pointTime || u.unsaturatedFor > ProbeEvery {
			*u = usefulSize{}
		}
		return
	}
	u.unsaturatedFor = 0
	if u.current.elapsed > 0 && math.Abs(i.ready-u.current.ready()) > 0.15*u.current.ready() {
		// This is the last chance to measure the old size, so half a sample is enough.
		if u.phase == unlimited && u.current.elapsed >= max(pointTimeFor(i.serviceTime)/2, 3*i.cadence) && u.current.done >= pointSize/2 {
			u.evaluateCurrent()
		}
		u.current = intervalSum{}
		return
	}
	u.current.add(i)
	if u.current.spans(pointTimeFor(i.serviceTime), i) && u.current.done >= max(pointSize, 3*i.inFlight) {
		u.evaluateCurrent()
	}
}

func (u *usefulSize) evaluateCurrent() {
	p := point{u.current.ready(), u.current.throughput()}
	u.current = intervalSum{}
	best, hasBest := u.best.Get()
	switch {
	case !hasBest:
		u.best = known.Of(p)
	case u.phase == unlimited:
		u.watchGrowth(best, p)
	case p.throughput > 1.25*best.throughput && u.phase != probing:
		u.lift(p)
	case math.Abs(p.replicas-float64(u.limit)) <= 0.1*float64(u.limit):
		u.search(best, p)
	case u.inPhase > 2*ProbeEvery:
		// The fleet never reached the size that was to be tested, so no measurement supports the limit.
		u.lift(p)
	}
}

func (u *usefulSize) watchGrowth(before, p point) {
	grown := p.replicas >= max(growthToJudge*before.replicas, before.replicas+2)
	switch {
	case grown && before.gainTo(p) < leastGain:
		u.enter(confirming, 0.7*p.replicas)
	case !grown && p.replicas > 1.05*before.replicas && p.throughput > 0.8*before.throughput:
		// Small steps add up against the same starting point.
		return
	}
	u.best = known.Of(p)
}

// search moves the limit, given the throughput p at the limit.
func (u *usefulSize) search(best, p point) {
	asGood := p.throughput >= 0.85*best.throughput
	switch u.phase {
	case confirming, descending:
		needed := best.throughput / (p.throughput / p.replicas)
		switch {
		case asGood && u.limit > 1:
			u.best = known.Of(point{p.replicas, max(p.throughput, best.throughput)})
			u.enter(descending, math.Floor(0.6*p.replicas))
		case u.phase == confirming && !asGood:
			u.lift(p)
		default:
			u.enter(settled, min(1.05*needed, best.replicas))
		}
	case settled:
		if u.inPhase >= ProbeEvery || p.throughput < 0.7*best.throughput {
			u.best = known.Of(p)
			u.enter(probing, max(1.5*p.replicas, p.replicas+2))
		}
	case probing:
		if best.gainTo(p) >= 2*leastGain {
			u.lift(p)
		} else {
			u.enter(settled, best.replicas)
		}
	}
}

func (u *usefulSize) lift(p point) {
	*u = usefulSize{best: known.Of(p)}
}
