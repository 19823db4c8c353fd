package signal

import (
	"github.com/weir-autoscaler/weir/pkg/known"
)

// largestCount is beyond any real counter, and small enough that sums stay finite.
const largestCount = 1e19

// counts are the figures of one reading that flows are worked out from.
type counts struct {
	pending       int64
	arrived, done known.Value[float64]
}

// flow is what arrived and what was done between two readings.
type flow struct {
	arrived, done float64
}

// flowBetween derives a missing counter from the other one and the change in pending.
// It reports false where both are missing or have reset.
func flowBetween(before, after counts) (flow, bool) {
	arrived, hasArrived := increase(before.arrived, after.arrived)
	done, hasDone := increase(before.done, after.done)
	growth := float64(after.pending) - float64(before.pending)
	switch {
	case hasArrived && hasDone:
		return flow{arrived, done}, true
	case hasDone:
		return flow{max(0, done+growth), done}, true
	case hasArrived:
		return flow{arrived, max(0, arrived-growth)}, true
	}
	return flow{}, false
}

// signedArrivals is for averages. It may be negative where arrivals follow from the change in
// pending, so that noise in a sampled backlog cancels out and does not add up.
func (f flow) signedArrivals(before, after counts) float64 {
	if after.arrived.Known() {
		return f.arrived
	}
	return f.done + float64(after.pending) - float64(before.pending)
}

// increase is how far a counter rose. It reports false after a reset, because the new value may be a lifetime
// total and not an increase.
func increase(before, after known.Value[float64]) (float64, bool) {
	from, hasFrom := before.Get()
	to, hasTo := after.Get()
	// The comparisons are written so that a NaN fails them.
	if hasFrom && hasTo && from >= 0 && to >= from && to <= largestCount {
		return to - from, true
	}
	return 0, false
}

// plausibleRate makes a reported rate unknown if it is negative, huge or NaN. Status cannot be encoded with a NaN in it.
func plausibleRate(rate known.Value[float64]) known.Value[float64] {
	if value := rate.Or(0); value >= 0 && value <= fastestRate {
		return rate
	}
	return known.Value[float64]{}
}
