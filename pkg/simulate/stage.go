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
	// spread and startupSpread are the standard deviations of the logarithms of a service time and a start-up time.
	spread, startupSpread float64
	// scoredFrom is the end of the warm-up.
	scoredFrom float64
	// arrived and completed are the broker's counters, which the warm-up does not reset.
	arrived, completed int

	// waiting holds arrival times. free holds a pod once for each message it could take or,
	// where pods prefetch, once if it could take any, so that they get messages in turn.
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
	s.startupSpread = math.Sqrt(math.Log(1 + w.StartupNoise*w.StartupNoise))
	s.result.Starts = 0
	return s
}

// logNormal is a random factor with a mean of 1.
func (s *stage) logNormal(spread float64) float64 {
	if spread == 0 {
		return 1
	}
	return math.Exp(spread*s.random.NormFloat64() - spread*spread/2)
}

func (s *stage) pending() int { return s.waiting.len() + s.inFlight }

func (s *stage) accept(now float64) {
	s.waiting.push(now)
	s.arrived++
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
		s.inFlight++
		if p.holding < s.Concurrency {
			s.start(p, s.waiting.pop(), now)
		} else {
			p.fetched.push(s.waiting.pop())
		}
		if s.Prefetch > 0 && s.hasRoom(p) {
			s.free.push(p)
		}
	}
}

func (s *stage) hasRoom(p *pod) bool { return p.holding+p.fetched.len() < s.Concurrency+s.Prefetch }

func (s *stage) start(p *pod, arrived, now float64) {
	wait := now - arrived
	if wait > s.maxWait && arrived >= s.scoredFrom {
		s.result.Late++
	}
	s.sample.LongestWait = max(s.sample.LongestWait, durationOf(wait))
	p.holding++
	work := s.ServiceTime.Seconds() * cmp.Or(s.change.Slowdown, 1) * s.logNormal(s.spread)
	s.completions.push(completion{at: now + work, work: work, pod: p})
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
		s.completed++
		s.result.Completed++
		s.sample.Completed++
		s.result.WorkSeconds += c.work / float64(s.Concurrency)
		if s.Prefetch == 0 || !s.hasRoom(c.pod) {
			s.free.push(c.pod)
		}
		c.pod.holding--
		c.pod.lastBusy = now
		if c.pod.fetched.len() > 0 {
			s.start(c.pod, c.pod.fetched.pop(), now)
		}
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
	if now == s.scoredFrom && now > 0 {
		s.result = Result{Status: s.result.Status, Samples: s.result.Samples}
	}
	s.advancePods(now)
	s.dispatch(now)
}

// longestWaiting is the wait so far of the oldest message that no pod has started.
func (s *stage) longestWaiting(now float64) time.Duration {
	oldest := now
	if s.waiting.len() > 0 {
		oldest = s.waiting.first()
	}
	for i := 0; s.Prefetch > 0 && i < len(s.pods); i++ {
		if fetched := &s.pods[i].fetched; fetched.len() > 0 {
			oldest = min(oldest, fetched.first())
		}
	}
	return durationOf(now - oldest)
}

// unstarted counts the messages that wait, in the queue or in a pod.
func (s *stage) unstarted() int {
	count := s.waiting.len()
	for _, p := range s.pods {
		count += p.fetched.len()
	}
	return count
}

func (s *stage) endSecond(now float64, record bool) {
	sample, r := s.sample, &s.result
	s.sample = Sample{}
	sample.LongestWait = max(sample.LongestWait, s.longestWaiting(now))
	sample.ClaimsOnTime = meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionDeadlineMet)

	r.PodSeconds += float64(len(s.pods))
	seconds, claimed := &r.OnTimeSeconds, &r.OnTimeSecondsClaimed
	if sample.LongestWait.Seconds() > s.maxWait {
		seconds, claimed = &r.LateSeconds, &r.LateSecondsClaimed
	}
	if *seconds++; sample.ClaimsOnTime {
		*claimed++
	}
	if record {
		sample.Pending, sample.Replicas, sample.Pods = s.pending(), s.replicas, int32(len(s.pods))
		sample.Ready, sample.Reason = s.ready(), r.Status.Reason
		r.Samples = append(r.Samples, sample)
	}
}
