package policy

import (
	"slices"
	"time"
)

// plan says how much work the pods that exist, and new ones, can start by a given
// time. Times are seconds from now.
type plan struct {
	rate, startup, catchUp float64
	// aim is the wait that is planned for.
	aim float64
	// atOnce is the messages that a new pod takes the moment that it is Ready.
	atOnce float64
	ready  int32
	// starting holds when each starting pod will be Ready, soonest first.
	starting []float64
}

func newPlan(state State, rate float64, maxWait time.Duration) plan {
	p := plan{
		rate: rate, startup: state.StartupTime.Seconds(), ready: state.Fleet.Ready(),
		catchUp: max(catchUpShare*maxWait.Seconds(), state.StartupTime.Seconds()/2),
		atOnce:  workedOnAtOnce(state, rate), aim: aim * maxWait.Seconds(),
	}
	if spare := maxWait.Seconds() - p.startup; spare > 0 {
		// New pods can still be in time, if enough of them are started.
		p.catchUp = min(p.catchUp, max(aim*spare, catchUpShare/2*maxWait.Seconds()))
	}
	if state.Prefetches {
		p.aim = prefetchAim * maxWait.Seconds()
	}
	for _, pod := range state.Fleet {
		if !pod.Terminating && !pod.ReadySince.Known() {
			p.starting = append(p.starting, min(max(p.startup-state.At.Sub(pod.Created).Seconds(), 0), p.startup))
		}
	}
	slices.Sort(p.starting)
	return p
}

// workedOnAtOnce leaves out what a pod has only fetched ahead.
func workedOnAtOnce(state State, rate float64) float64 {
	if state.AtOnce > 0 {
		return state.AtOnce
	}
	return max(1, min(state.Concurrency, rate*state.ServiceTime.Or(0).Seconds()))
}

// replicasToStart is the fewest replicas that start so many messages in the time left.
func (p plan) replicasToStart(messages, left float64) int32 {
	inTime, short := p.fromExisting(messages, left)
	if short <= 0 {
		return inTime
	}
	// Every pod that exists is needed. New ones cover the rest, late if it must be.
	left = max(left, p.startup+p.catchUp)
	_, short = p.fromExisting(messages, left)
	return p.ready + int32(len(p.starting)) + roundUp(short/(p.atOnce+p.rate*(left-p.startup)))
}

// fromExisting returns how many existing pods it takes, and the messages that all of
// them together leave over.
func (p plan) fromExisting(messages, left float64) (int32, float64) {
	perReady := p.rate * max(left, 0)
	if messages <= float64(p.ready)*perReady {
		return roundUp(messages / perReady), 0
	}
	pods, short := p.ready, messages-float64(p.ready)*perReady
	for _, readyIn := range p.starting {
		if short <= 0 || readyIn > left {
			break
		}
		pods++
		short -= p.atOnce + p.rate*(left-readyIn)
	}
	return pods, short
}
