package simulate

import (
	"slices"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/signal"
)

type pod struct {
	stage            *stage
	created, startup float64
	ready, stopping  bool
	// holding counts the messages that it works on, and fetched has the arrival times of those that wait in it.
	holding int
	fetched fifo[float64]
	// stopped is when it was told to stop.
	stopped float64
	// lastBusy is when it last finished a message or was told to stop.
	lastBusy float64
}

// scale sets the replica count. As a ReplicaSet does, it stops the newest pods first,
// whether or not they are busy. They finish what they hold.
func (s *stage) scale(replicas int32, now float64) {
	for ; s.replicas < replicas; s.replicas++ {
		s.pods = append(s.pods, &pod{stage: s, created: now, startup: s.StartupTime.Seconds() * s.logNormal(s.startupSpread)})
		s.result.Starts++
	}
	for i := len(s.pods) - 1; s.replicas > replicas; i-- {
		if p := s.pods[i]; !p.stopping {
			p.stopping, p.stopped, p.lastBusy = true, now, now
			s.giveBack(p)
			s.replicas--
		}
	}
}

// giveBack returns what a pod has fetched ahead to the front of the queue.
func (s *stage) giveBack(p *pod) {
	for _, arrived := range slices.Backward(p.fetched.items[p.fetched.head:]) {
		s.waiting.putBack(arrived)
		s.inFlight--
	}
	p.fetched = fifo[float64]{}
}

// kill cuts a pod's messages short. They were counted as on time or late when they were started.
func (s *stage) kill(p *pod, now float64) {
	kept := completions{}
	for _, c := range *s.completions {
		if c.pod != p {
			kept.push(c)
			continue
		}
		s.waiting.putBack(now)
		s.inFlight--
		s.result.Killed++
		p.holding--
	}
	*s.completions = kept
}

func (s *stage) advancePods(now float64) {
	if s.free.len() > 4*(len(s.pods)+1)*s.Concurrency {
		// With no messages, nothing else takes the turns of stopped pods away.
		s.free = fifo[*pod]{items: slices.DeleteFunc(s.free.items[s.free.head:], func(p *pod) bool { return p.stopping })}
	}
	s.pods = slices.DeleteFunc(s.pods, func(p *pod) bool {
		if p.stopping && p.holding > 0 && s.GracePeriod > 0 && now >= p.stopped+s.GracePeriod.Seconds() {
			s.kill(p, now)
		}
		return p.stopping && p.holding == 0 && now >= p.lastBusy+s.StopTime.Seconds()
	})
	for _, p := range s.pods {
		if !p.ready && !p.stopping && now >= p.created+p.startup {
			p.ready = true
			turns := s.Concurrency
			if s.Prefetch > 0 {
				turns = 1
			}
			for range turns {
				s.free.push(p)
			}
		}
	}
}

func (s *stage) ready() int32 {
	var ready int32
	for _, p := range s.pods {
		if p.ready && !p.stopping {
			ready++
		}
	}
	return ready
}

func (s *stage) fleet() signal.Fleet {
	fleet := make(signal.Fleet, len(s.pods))
	for i, p := range s.pods {
		fleet[i] = signal.Pod{Created: clockAt(p.created), Terminating: p.stopping}
		if p.ready {
			fleet[i].ReadySince = known.Of(fleet[i].Created.Add(durationOf(p.startup)))
		}
	}
	return fleet
}
