package simulate

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// stage moves messages from a queue through pods.
type stage struct {
	Workload
	upstream, downstream *stage
	maxWait              float64
	random               *rand.Rand
	completions          *completions
	// spread is the standard deviation of the logarithm of a service time.
	spread float64

	// waiting holds arrival times. free holds a pod once for each message it could take.
	waiting fifo[float64]
	free    fifo[*pod]
	// blocked holds finished messages that wait for room downstream.
	blocked  fifo[completion]
	inFlight int

	change Change
	// nextTurn is when a shared bottleneck next lets a message through.
	nextTurn float64

	replicas int32
	pods     []*pod
	result   Result
	sample   Sample
}

func newStage(w Workload, maxWait time.Duration, seed uint64, index int, due *completions) *stage {
	w.Concurrency = max(w.Concurrency, 1)
	s := &stage{
		Workload: w, maxWait: maxWait.Seconds(), completions: due,
		random: rand.New(rand.NewPCG(seed, uint64(index))),
		spread: math.Sqrt(math.Log(1 + w.Noise*w.Noise)),
	}
	s.scale(w.Replicas, -w.StartupTime.Seconds())
	s.result.Starts = 0
	return s
}

func (s *stage) pending() int { return s.waiting.len() + s.inFlight }

func (s *stage) accept(now float64) {
	s.waiting.push(now)
	s.result.Messages++
	s.sample.Arrived++
	s.dispatch(now)
}

// dispatch hands waiting messages to pods that have room.
func (s *stage) dispatch(now float64) {
	for s.waiting.len() > 0 && s.free.len() > 0 {
		p := s.free.pop()
		if p.stopping {
			continue
		}
		wait := now - s.waiting.pop()
		if wait > s.maxWait {
			s.result.Late++
		}
		s.sample.LongestWait = max(s.sample.LongestWait, durationOf(wait))
		p.holding++
		s.inFlight++

		work := s.ServiceTime.Seconds() * cmp.Or(s.change.Slowdown, 1)
		if s.spread > 0 {
			work *= math.Exp(s.spread*s.random.NormFloat64() - s.spread*s.spread/2)
		}
		s.completions.push(completion{at: now + work, work: work, pod: p})
	}
}

func (s *stage) complete(c completion) {
	if limit, capped := s.change.MaxThroughput.Get(); capped && !c.hadTurn {
		if limit > 0 {
			c.at, c.hadTurn = max(c.at, s.nextTurn), true
			s.nextTurn = c.at + 1/limit
		} else {
			c.at++
		}
		s.completions.push(c)
		return
	}
	s.blocked.push(c)
	s.passOn(c.at)
}

// passOn delivers finished messages while there is room, which makes room in turn.
func (s *stage) passOn(now float64) {
	next := s.downstream
	passed := false
	for s.blocked.len() > 0 && (next == nil || next.Buffer == 0 || next.pending() < next.Buffer) {
		c := s.blocked.pop()
		if next != nil {
			next.accept(now)
		}
		s.inFlight--
		s.result.Completed++
		s.sample.Completed++
		s.result.WorkSeconds += c.work / float64(s.Concurrency)
		c.pod.holding--
		c.pod.lastBusy = now
		s.free.push(c.pod)
		passed = true
	}
	if passed {
		s.dispatch(now)
		if s.upstream != nil {
			s.upstream.passOn(now)
		}
	}
}

func (s *stage) beginSecond(now float64) {
	for len(s.Changes) > 0 && s.Changes[0].From.Seconds() <= now {
		s.change, s.Changes = s.Changes[0], s.Changes[1:]
	}
	s.advancePods(now)
	s.dispatch(now)
}

func (s *stage) endSecond(now float64, record bool) {
	s.result.PodSeconds += float64(len(s.pods))
	if record {
		sample := s.sample
		if s.waiting.len() > 0 {
			sample.LongestWait = max(sample.LongestWait, durationOf(now-s.waiting.first()))
		}
		sample.Pending, sample.Replicas, sample.Pods = s.pending(), s.replicas, int32(len(s.pods))
		sample.Ready, sample.Reason = s.ready(), s.result.Status.Reason
		sample.ClaimsOnTime = meta.IsStatusConditionTrue(s.result.Status.Conditions, v1alpha1.ConditionDeadlineMet)
		s.result.Samples = append(s.result.Samples, sample)
	}
	s.sample = Sample{}
}
