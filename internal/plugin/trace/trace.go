// Package trace holds loads to replay or simulate: it reads them from files, and makes synthetic ones.
//
// It may import the standard library and internal/plugin/textfile.
package trace

import (
	"math"
	"time"
)

// Trace is the number of messages that arrive in each second, from the first on.
type Trace []int

// Length is how long the trace lasts.
func (t Trace) Length() time.Duration { return time.Duration(len(t)) * time.Second }

// Total is the number of messages in the trace.
func (t Trace) Total() int {
	total := 0
	for _, arrivals := range t {
		total += arrivals
	}
	return total
}

// First returns the whole seconds of the trace within a length, or all of it if it is shorter.
func (t Trace) First(length time.Duration) Trace {
	return t[:min(len(t), max(0, int(length/time.Second)))]
}

// Scale multiplies the load by a finite factor that is not negative. Fractions of a message are
// carried into the next second, so the total is right even when the factor is small.
func (t Trace) Scale(factor float64) Trace {
	amounts := make([]float64, len(t))
	for second, arrivals := range t {
		amounts[second] = float64(arrivals) * factor
	}
	return whole(amounts)
}

func whole(amounts []float64) Trace {
	t := make(Trace, len(amounts))
	owed := 0.0
	for second, amount := range amounts {
		owed += amount
		t[second] = int(math.Floor(owed + 0.5))
		owed -= float64(t[second])
	}
	return t
}
