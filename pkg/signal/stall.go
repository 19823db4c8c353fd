package signal

import (
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

const (
	// shortestStall keeps a garbage collection or a reconnect from counting as a stall.
	shortestStall = 20 * time.Second
	// longestMessage is how long a first completion is waited for.
	longestMessage = 30 * time.Minute
)

// Stall is a time in which work waits, replicas are ready and nothing completes.
type Stall struct {
	// For is how long ago it was recognised.
	For time.Duration
	// Replicas is the fleet's size then.
	Replicas int32
}

// progress follows the time since the last completion.
type progress struct {
	without time.Duration
	// withheld sums the time without completions. It is added to the rate's sample at the next completion.
	withheld intervalSum
	stall    known.Value[Stall]
	// doneSinceStall counts completions since the last stall, once there has been one.
	doneSinceStall known.Value[float64]
}

// observe returns i, extended back over the time in which nothing completed. It reports false during that time, so
// that a stall is never learned as a rate near zero.
func (p *progress) observe(i interval, hasWork bool, patience time.Duration, fleet int32) (interval, bool) {
	if !hasWork && i.done == 0 {
		*p = progress{doneSinceStall: p.doneSinceStall}
		return i, true
	}
	if i.done == 0 {
		p.without += i.elapsed
		if stall, ok := p.stall.Get(); ok {
			p.stall = known.Of(Stall{stall.For + i.elapsed, stall.Replicas})
		} else if p.without >= patience {
			p.stall = known.Of(Stall{Replicas: fleet})
		}
		if !i.saturated {
			return i, true
		}
		p.withheld.add(i)
		return i, false
	}

	before := *p
	*p = progress{}
	sinceStall, stalledBefore := before.doneSinceStall.Get()
	if before.stall.Known() {
		p.doneSinceStall = known.Of(i.done)
		// A single stall is taken for an outage, and is not learned from. A second one soon after means that the
		// messages are slow.
		if !stalledBefore {
			return i, false
		}
	} else if stalledBefore && sinceStall+i.done < max(sampleSize, 2*i.ready) {
		p.doneSinceStall = known.Of(sinceStall + i.done)
	}
	if whole := before.withheld; whole.elapsed > 0 {
		whole.add(i)
		i.elapsed, i.ready, i.saturated = whole.elapsed, whole.ready(), true
		i.inFlight = whole.inFlightSeconds / whole.elapsed.Seconds()
	}
	return i, true
}

// stallTimeout is the time without a completion that counts as a stall: four times what a message takes, and at
// least 20 s. Replicas that take no work, or only hand it back, cannot be busy with a long message, and get the
// minimum.
func (t *Tracker) stallTimeout(c Circumstances, cadence time.Duration, takingWork bool) time.Duration {
	least := shortestStall + 2*cadence
	rate := t.replicaRate(c)
	switch {
	case !takingWork:
		return least
	case rate <= 0:
		return longestMessage
	}
	return max(least, 4*max(seconds(1/rate), t.service.estimate.Or(0)))
}
