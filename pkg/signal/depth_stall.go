package signal

import (
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

// followStillQueue recognises a stall in a queue that does not fall.
func (t *Tracker) followStillQueue(current snapshot, elapsed time.Duration, c Circumstances) {
	d := &t.depth
	if stall, ok := d.stall.Get(); ok {
		d.stall = known.Of(Stall{stall.For + elapsed, stall.Replicas})
		return
	}
	reading := current.reading
	patience := t.stallTimeout(c, cadenceOf(reading), reading.InFlight.Or(1) > 0 || reading.InFlightIsPartial)
	if d.falls >= minFalls {
		patience = min(patience, max(shortestStall+2*cadenceOf(reading), 10*d.longestGap))
	}
	// A growing queue may only have too few replicas. It counts as stalled if it grew by less than a tenth of what
	// they should have completed.
	expectedDone := float64(t.polledReady) * t.replicaRate(c) * d.withoutFall.Seconds()
	if d.rise == 0 && d.withoutFall >= patience || 10*d.rise < expectedDone && d.withoutFall >= 3*patience {
		// Arrivals may happen to equal completions. Twice the replicas are allowed, as the queue would then fall.
		d.stall = known.Of(Stall{Replicas: 2 * c.Fleet.Live()})
		t.backlog.groups = slices.Clone(d.backlog.groups)
	}
}
