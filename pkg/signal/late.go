package signal

import (
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

const (
	// resizesKept bounds the history of the fleet. Before it, the fleet is taken to have had its oldest known size.
	resizesKept = 256
	// projectionSteps is the number of steps in which the time since a sample is simulated.
	projectionSteps = 8
)

// resize records that the number of ready replicas changed.
type resize struct {
	at    time.Time
	ready int32
}

// lateSamples follows a source whose figures can be read only some time after they were taken.
type lateSamples struct {
	resizes []resize
	// unready are the pods that are not Ready now. One that is busy or terminating may still hold a message.
	unready Fleet
	// latest is what the last sample showed at its own time.
	latest Signals
}

// observeLate learns from a sample against the fleet of its own time, and projects it forward to now.
func (t *Tracker) observeLate(now time.Time, reading source.Reading, c Circumstances) Signals {
	l := &t.late
	if ready := c.Fleet.Ready(); len(l.resizes) == 0 || l.resizes[len(l.resizes)-1].ready != ready {
		l.resizes = append(slices.Delete(l.resizes, 0, max(0, len(l.resizes)+1-resizesKept)), resize{now, ready})
	}
	taken := now.Add(-reading.Delay)
	if last, ok := t.last.Get(); !ok || taken.After(last.at) && (!t.contiguous || !repeats(last, taken, reading)) {
		l.unready = slices.DeleteFunc(slices.Clone(c.Fleet), func(p Pod) bool { return p.ReadySince.Known() && !p.Terminating })
		c.Fleet = l.fleetAt(taken)
		t.polled, t.polledReady = taken, c.Fleet.Ready()
		if ok {
			t.readySeconds = l.readySeconds(last.at, taken)
		}
		l.latest = t.observeRefreshed(taken, reading, c)
	}
	return l.project(now, t.replicaRate(c))
}

func (l *lateSamples) fleetAt(at time.Time) Fleet {
	then := l.resizes[0]
	for _, r := range l.resizes {
		if !r.at.After(at) {
			then = r
		}
	}
	// The pods' creation times are not kept, so they count as old enough to hold any message.
	return slices.Repeat(Fleet{{ReadySince: known.Of(then.at)}}, int(then.ready))
}

func (l *lateSamples) readySeconds(from, to time.Time) float64 {
	var sum float64
	for i, r := range slices.Backward(l.resizes) {
		if r.at.Before(to) || i == 0 {
			since := r.at
			if i == 0 || since.Before(from) {
				since = from
			}
			sum, to = sum+float64(r.ready)*to.Sub(since).Seconds(), since
		}
	}
	return sum
}

// project estimates the backlog at now. It assumes that the usual arrivals have continued since the sample, and
// that the ready replicas have worked at rate.
func (l *lateSamples) project(now time.Time, rate float64) Signals {
	s := l.latest
	s.Delay = now.Sub(s.At)
	if s.Delay <= 0 || s.Quiet > 0 || rate <= 0 {
		return s
	}
	waiting := backlog{slices.Clone(s.Backlog)}
	step := s.Delay / projectionSteps
	for i := range time.Duration(projectionSteps) {
		from := s.At.Add(i * step)
		arrived := s.UsualArrivalRate.Or(0) * step.Seconds()
		left := max(0, waiting.total()+arrived-rate*l.readySeconds(from, from.Add(step)))
		waiting.groups = append(waiting.groups, AgeGroup{from, arrived})
		waiting.groups = waiting.groups[waiting.trimTo(left):]
	}
	s.At, s.Backlog = now, waiting.groups
	s.OldestWait = oldestAge(s.Backlog, now)
	if atMost, ok := s.WaitAtMost.Get(); ok {
		s.WaitAtMost = known.Of(max(atMost, s.OldestWait))
	}
	return s
}
