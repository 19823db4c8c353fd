package signal

import (
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// Partition is the state of one part of a source that one replica at a time works on.
type Partition struct {
	Name                        string
	Pending                     int64
	ArrivalRate, ProcessingRate known.Value[float64]
	// Stuck says that its work does not move while the rest of the source is healthy.
	Stuck bool
}

type partitionState struct {
	last                 counts
	arrivals, processing average
	backlog              backlog
	withoutProgress      time.Duration
}

// partitions follows each partition of a source.
type partitions struct {
	states  map[string]*partitionState
	signals []Partition
	// stuck counts the messages in stuck partitions, and stuckArrived their latest arrivals. More replicas cannot
	// help with either.
	stuck        int64
	stuckArrived float64
	// behind counts the moving partitions with a backlog, and behindDone their latest completions.
	behind     int
	behindDone float64
	oldestWait time.Duration
}

// partitionStep is the step from one reading to the next.
type partitionStep struct {
	from, to time.Time
	ready    int32
	// working is whether replicas could make progress in it.
	working                  bool
	memory, patience, hidden time.Duration
}

func (p *partitions) observe(step partitionStep, read []source.Partition) {
	before := p.states
	*p = partitions{}
	if len(read) == 0 {
		return
	}
	p.states = make(map[string]*partitionState, len(read))
	flows := make([]flow, len(read))
	var healthy, flowing, busy bool
	for i, partition := range read {
		state := before[partition.Name]
		if state == nil {
			state = &partitionState{}
		}
		p.states[partition.Name] = state
		flows[i] = state.observe(step, counts{max(partition.Pending, 0), partition.Arrived, partition.Done})
		healthy = healthy || state.withoutProgress < step.patience/2
		moving := state.withoutProgress < step.patience/4
		flowing = flowing || moving && state.processing.perSecond().Or(0) > 1/step.patience.Seconds()
		busy = busy || moving && state.isBehind(step)
	}
	// A replica that is busy with one partition may leave its others alone for long, and
	// where every partition stands still the source has stalled instead.
	canTell := healthy && (!busy || int(step.ready) >= len(read))
	for i, partition := range read {
		state := p.states[partition.Name]
		stuck := canTell && state.withoutProgress >= step.patience
		p.signals = append(p.signals, Partition{partition.Name, state.last.pending, state.arrivals.perSecond(), state.processing.perSecond(), stuck})
		switch {
		case stuck || canTell && flowing && state.withoutProgress >= step.patience/4:
			// While other partitions move, this one is left out of the sizing after a quarter of the time that it
			// takes to be reported as stuck.
			p.stuck += state.last.pending
			p.stuckArrived += flows[i].arrived
		case !state.isBehind(step):
			continue
		case state.withoutProgress <= step.hidden+time.Second:
			p.behind++
			p.behindDone += flows[i].done
		}
		p.oldestWait = max(p.oldestWait, state.wait(step))
	}
}

func (s *partitionState) wait(step partitionStep) time.Duration {
	return oldestAge(s.backlog.groups, step.to) - step.hidden
}

func (s *partitionState) isBehind(step partitionStep) bool {
	return s.last.pending > 1 && s.wait(step) > 2*time.Second+step.hidden/4
}

func (s *partitionState) observe(step partitionStep, now counts) flow {
	elapsed := step.to.Sub(step.from)
	moved, counted := flowBetween(s.last, now)
	if counted && elapsed > 0 {
		s.arrivals.add(moved.arrived, elapsed, step.memory)
		s.processing.add(moved.done, elapsed, step.memory)
	}
	if counted && step.working && moved.done == 0 && s.last.pending > 0 {
		s.withoutProgress += elapsed
	} else if moved.done > 0 || now.pending == 0 {
		s.withoutProgress = 0
	}
	s.backlog.update(step.from, step.to, moved.arrived, float64(now.pending))
	s.last = now
	return moved
}
