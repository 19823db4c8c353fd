package signal

import (
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

// LoadWindows are the two spans over which load is averaged. With none, it is not.
type LoadWindows struct {
	Stable, Short time.Duration
}

// Load is a source's load over both windows.
type Load struct {
	Stable, Short MeanLoad
	// Settled says that the stable window is full: it began after a start or a wake,
	// and most of it was read whole.
	Settled bool
}

// MeanLoad is the mean over the part of a window that was seen, so that the time before
// a start or a wake does not count as zeros.
type MeanLoad struct {
	Pending     float64
	ArrivalRate known.Value[float64]
}

// loadSample stands for the span that ends at its time.
type loadSample struct {
	at      time.Time
	span    time.Duration
	pending float64
	// arrived may be negative.
	arrived    known.Value[float64]
	lowerBound bool
}

// loadHistory holds the samples of the stable window.
type loadHistory struct {
	samples []loadSample
	since   time.Time
}

// followLoad adds the interval from last to current.
func (t *Tracker) followLoad(last, current snapshot, moved flow, counted bool, c Circumstances) Load {
	reading := current.reading
	if c.LoadWindows == (LoadWindows{}) || c.Fleet.Live() == 0 && reading.Pending() == 0 {
		t.load = loadHistory{}
		return Load{}
	}
	sample := loadSample{at: current.at, span: current.at.Sub(last.at), pending: float64(reading.Pending()), lowerBound: reading.IsIncomplete()}
	if !t.contiguous || sample.span <= 0 {
		// The load during a gap is unknown, so this reading stands for one second only.
		sample.span = time.Second
	} else if counted {
		sample.arrived = known.Of(moved.signedArrivals(countsOf(last.reading), countsOf(reading)))
	}
	return t.load.add(sample, c.LoadWindows)
}

func (h *loadHistory) add(sample loadSample, windows LoadWindows) Load {
	now := sample.at
	if len(h.samples) == 0 {
		h.since = now
	}
	if sample.lowerBound {
		// A partial reading may raise the mean. It must not lower it, or the count would fall later.
		usual, _ := h.mean(now, windows.Stable)
		sample.pending = max(sample.pending, usual.Pending)
		if arrived, ok := sample.arrived.Get(); ok {
			sample.arrived = known.Of(max(arrived, usual.ArrivalRate.Or(0)*sample.span.Seconds()))
		}
	}
	h.samples = append(slices.DeleteFunc(h.samples, func(old loadSample) bool { return now.Sub(old.at) >= windows.Stable }), sample)
	stable, seenWhole := h.mean(now, windows.Stable)
	short, _ := h.mean(now, windows.Short)
	return Load{Stable: stable, Short: short, Settled: now.Sub(h.since) >= windows.Stable && seenWhole >= windows.Stable/2}
}

func (h *loadHistory) mean(now time.Time, window time.Duration) (mean MeanLoad, seenWhole time.Duration) {
	var seen, counted time.Duration
	var pendingSeconds, arrived float64
	for _, s := range slices.Backward(h.samples) {
		within := min(s.span, window-now.Sub(s.at))
		if within <= 0 {
			break
		}
		seen += within
		pendingSeconds += s.pending * within.Seconds()
		if !s.lowerBound {
			seenWhole += within
		}
		if count, ok := s.arrived.Get(); ok {
			counted += within
			arrived += count * within.Seconds() / s.span.Seconds()
		}
	}
	if seen > 0 {
		mean.Pending = pendingSeconds / seen.Seconds()
	}
	if counted > 0 {
		// The divisor is at least a second, so that 3 requests in the first 0.1 s do not read as 30 a second.
		mean.ArrivalRate = known.Of(max(0, arrived) / max(counted, time.Second).Seconds())
	}
	return mean, seenWhole
}
