package trace

import (
	"math"
	"math/rand/v2"
	"time"
)

// Load is a built-in synthetic load, for those who have no trace of their own.
type Load struct {
	Name        string
	Description string
	// Generate gives the same trace for the same seed.
	Generate func(seed uint64) Trace
}

// Loads lists the built-in loads.
func Loads() []Load {
	return []Load{
		{"burst", "one 40-second burst, for a demo", Burst},
		{"bursts", "an hour of sharp bursts between silences", Bursts},
		{"drift", "an hour of steady traffic whose rate wanders", Drift},
		{"day", "24 hours with a quiet night and a busy afternoon", Day},
		{"batches", "6 hours with a 10-second batch every 15 minutes", func(seed uint64) Trace { return Batches(seed, 6*time.Hour, 15*time.Minute) }},
	}
}

// Burst lasts 40 seconds: a trickle, then 60 messages a second, then a trickle.
func Burst(seed uint64) Trace {
	return sample(newRandom(seed), 40*time.Second, func(second int) float64 {
		if second < 10 || second >= 30 {
			return 5
		}
		return 60
	})
}

// Bursts lasts an hour: bursts of unequal length and height, with silences between them.
func Bursts(seed uint64) Trace {
	random := newRandom(seed)
	rate, until := 0.0, 0
	return sample(random, time.Hour, func(second int) float64 {
		switch {
		case second < until:
		case rate == 0:
			rate, until = 12*math.Exp(0.6*random.NormFloat64()), second+5+int(25*random.ExpFloat64())
		default:
			rate, until = 0, second+10+int(60*random.ExpFloat64())
		}
		return rate
	})
}

// Drift lasts an hour, at a rate that wanders about 6 a second over some minutes.
func Drift(seed uint64) Trace {
	random := newRandom(seed)
	wander := wandering(random, 10*time.Minute, 0.3)
	return sample(random, time.Hour, func(int) float64 { return 6 * wander() })
}

// Day lasts 24 hours from midnight, and is about five times as busy at 15:00 as at 03:00.
func Day(seed uint64) Trace {
	const day, peak = 24 * time.Hour, 15 * time.Hour
	random := newRandom(seed)
	wander := wandering(random, 2*time.Minute, 0.2)
	return sample(random, day, func(second int) float64 {
		return (3 + 2*math.Cos(2*math.Pi*(float64(second)-peak.Seconds())/day.Seconds())) * wander()
	})
}

// Batches has a 10-second batch at the start of each period, and nothing between. Their sizes
// vary by up to a fifth about 5 messages for each second of the period.
func Batches(seed uint64, length, period time.Duration) Trace {
	const lasts = 10
	random := newRandom(seed)
	amounts := make([]float64, length/time.Second)
	for start := 0; start < len(amounts); start += int(period / time.Second) {
		size := 5 * period.Seconds() * (0.8 + 0.4*random.Float64())
		for second := start; second < min(start+lasts, len(amounts)); second++ {
			amounts[second] = size / lasts
		}
	}
	return whole(amounts)
}

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// wandering gives, second by second, a factor about 1 whose logarithm has the given spread and memory.
func wandering(random *rand.Rand, memory time.Duration, spread float64) func() float64 {
	kept, level := math.Exp(-1/memory.Seconds()), 0.0
	return func() float64 {
		level = kept*level + spread*math.Sqrt(1-kept*kept)*random.NormFloat64()
		return math.Exp(level)
	}
}

// sample draws independent arrivals at a rate that changes from second to second.
func sample(random *rand.Rand, length time.Duration, perSecond func(second int) float64) Trace {
	t := make(Trace, length/time.Second)
	for second := range t {
		for left := perSecond(second) - random.ExpFloat64(); left > 0; left -= random.ExpFloat64() {
			t[second]++
		}
	}
	return t
}
