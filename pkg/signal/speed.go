package signal

import (
	"math"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

const (
	// A sample closes after fallSample messages have been seen to leave, or four times as many
	// where an oldest age tells of them less exactly.
	fallSample = 20
	// speedHalfLife is the time under load in which the rate halves, unless a new sample confirms it.
	speedHalfLife = 3 * time.Minute
)

// inferredSpeed learns what a busy replica completes in a second, for a source that counts no completions.
// Arrivals hide some of what leaves the queue, so a sample from a fall in length is a lower bound, and the highest
// is kept. The same goes for a reported rate, which lags behind the fleet. Samples from an oldest age are
// averaged.
type inferredSpeed struct {
	// rate starts from the stated rate, if any. sampled is true once the queue has given a sample.
	rate    float64
	sampled bool
	// shown is the last sample that came close to rate, and shownAgo the time since.
	shown    float64
	shownAgo time.Duration
	// left and busySeconds are those of the sample in progress.
	left, busySeconds float64
}

// observe takes the messages that are known to have left in an interval, the replicas that were
// busy in it, and the size at which a sample closes. bound says that more may have left.
func (s *inferredSpeed) observe(elapsed time.Duration, left, busy, enough float64, saturated, bound bool) {
	s.left, s.busySeconds, s.shownAgo = s.left+left, s.busySeconds+busy*elapsed.Seconds(), s.shownAgo+elapsed
	if saturated && bound && s.sampled {
		// Slow work takes long to show its speed again, and must not lose it meanwhile.
		halfLife := max(speedHalfLife.Seconds(), 10*enough/(s.rate*max(busy, 1)))
		s.rate *= math.Exp2(-elapsed.Seconds() / halfLife)
	}
	// Slow work may take hours to fill a sample, so a first one may be small.
	first := !s.sampled && s.rate == 0 && s.left > 0 && s.busySeconds >= shortestTrend.Seconds()*busy
	if s.left < enough && !first || s.busySeconds <= 0 {
		return
	}
	sample := max(s.left-math.Sqrt(s.left), s.left/2) / s.busySeconds
	if !bound && s.sampled {
		sample = s.left / s.busySeconds
		s.rate += (sample - s.rate) / rememberedSamples
	} else {
		s.rate = max(s.rate, sample)
	}
	if s.sampled, s.rate = true, min(max(s.rate, slowestRate), fastestRate); sample >= provenShare*s.rate {
		s.shown, s.shownAgo = sample, 0
	}
	s.left, s.busySeconds = 0, 0
}

// provenShare is the share of the rate that a sample must reach to confirm it.
const provenShare = 0.8

func (s *inferredSpeed) estimate() known.Value[float64] {
	if !s.sampled {
		return known.Value[float64]{}
	}
	return known.Of(s.rate)
}
