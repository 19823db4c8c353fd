package trace_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
)

func TestScaleKeepsTheTotalAndTheSilences(t *testing.T) {
	original := trace.Bursts(1)
	for _, factor := range []float64{0, 0.013, 0.5, 1, 2.7, 10} {
		scaled := original.Scale(factor)
		if want := float64(original.Total()) * factor; math.Abs(float64(scaled.Total())-want) > 0.51 {
			t.Errorf("×%v: %d messages, want %.1f", factor, scaled.Total(), want)
		}
		for second, arrivals := range scaled {
			if arrivals < 0 || arrivals > 0 && original[second] == 0 {
				t.Fatalf("×%v: second %d has %d arrivals, from %d", factor, second, arrivals, original[second])
			}
		}
	}
}

func TestFirst(t *testing.T) {
	whole := trace.Trace{1, 2, 3}
	for length, want := range map[time.Duration]trace.Trace{-time.Second: {}, 2500 * time.Millisecond: {1, 2}, time.Hour: whole} {
		if got := whole.First(length); !slices.Equal(got, want) {
			t.Errorf("First(%s) = %v, want %v", length, got, want)
		}
	}
}

func TestLoadsFollowTheirSeed(t *testing.T) {
	for _, load := range trace.Loads() {
		if first := load.Generate(1); !slices.Equal(first, load.Generate(1)) || slices.Equal(first, load.Generate(2)) {
			t.Errorf("%s does not depend on its seed alone", load.Name)
		}
	}
}

func TestLoadsHaveTheirCharacter(t *testing.T) {
	silence := func(t trace.Trace) float64 {
		return 1 - float64(len(slices.DeleteFunc(slices.Clone(t), func(n int) bool { return n == 0 })))/float64(len(t))
	}
	const hour = 3600
	for seed := range uint64(5) {
		if got := silence(trace.Bursts(seed)); got < 0.5 {
			t.Errorf("seed %d: bursts is silent for only %.2f of the time", seed, got)
		}
		if got := silence(trace.Drift(seed)); got > 0.1 {
			t.Errorf("seed %d: drift is silent for %.2f of the time", seed, got)
		}
		day := trace.Day(seed)
		if night, afternoon := day[2*hour:4*hour].Total(), day[14*hour:16*hour].Total(); afternoon < 3*night {
			t.Errorf("seed %d: the day has %d at night and %d in the afternoon", seed, night, afternoon)
		}
	}
}
