package signal

import (
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// unmovedWork follows work in flight that does not move, as when its worker has died.
type unmovedWork struct {
	// since is when the figures last changed.
	since time.Time
	// leftover is the work in flight that no pod could have held, until some of it moves.
	leftover int64
}

// holders is the most pods that can be working on the work in flight, if that has stood still for
// long enough to tell. A pod that was created after the last delivery holds nothing. An older
// one may be busy with a long message, however long that takes.
func (t *Tracker) holders(last, current snapshot, c Circumstances) known.Value[int32] {
	w, reading := &t.still, current.reading
	inFlight := reading.InFlight.Or(0)
	if !t.contiguous || c.Blocked || !sameFigures(last.reading, reading) {
		w.since = current.at
	}
	// A redelivery may have handed a leftover to a live pod, with no change in the count.
	if redelivered, _ := increase(last.reading.Redelivered, reading.Redelivered); inFlight < w.leftover || redelivered > 0 {
		w.leftover = 0
	}
	if inFlight == 0 || reading.Waiting > 0 || reading.IsIncomplete() || c.Blocked {
		return known.Value[int32]{}
	}

	pods := c.Fleet
	if reading.Delay > 0 {
		// The fleet of a late sample has only the pods that were Ready.
		pods = slices.Concat(pods, t.late.unready)
	}
	var older int32
	for _, pod := range pods {
		// Creation times are cut to the second, so this errs towards a pod being older.
		if !pod.Created.After(w.since) {
			older++
		}
	}
	switch stillFor, cadence := current.at.Sub(w.since), cadenceOf(reading); {
	case older == 0:
		w.leftover = inFlight
		return known.Of[int32](0)
	case inFlight == w.leftover && (last.unheld && stillFor > 0 || stillFor >= shortestStall+2*cadence):
		return known.Of[int32](0)
	case stillFor >= t.stallTimeout(c, cadence, true):
		return known.Of(older)
	}
	return known.Value[int32]{}
}

func sameFigures(a, b source.Reading) bool {
	return countsOf(a) == countsOf(b) && a.Waiting == b.Waiting && a.Redelivered == b.Redelivered
}
