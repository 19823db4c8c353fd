package signal

import (
	"math"
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

const (
	// A rise is measured against the mean of meanMemory, and remembered for about twice riseMemory.
	meanMemory = 20 * time.Minute
	riseMemory = 3 * time.Hour
	// coveredShare of the messages arrive in a rise that the reserve covers.
	coveredShare = 0.995
	// beyondPeak bounds the reserve, as a multiple of the highest need that was seen.
	beyondPeak = 1.5
	// newLevel is how many times its mean the recent load must be to count as a new level.
	newLevel = 2.5
	// marksKept bounds the history of arrivals, however long a start takes.
	marksKept = 32
	// Rises are counted in riseBins of equal ratio, from smallestRise up.
	riseBins     = 96
	riseRatio    = 1.15
	smallestRise = 0.01
)

// PlannedShare is the share of maxWait that is planned for. The rest absorbs noise.
const PlannedShare = 0.85

// Rises says how far a load rises above its mean before a new pod can start. Rates are messages a second.
type Rises struct {
	// Factor times the square root of Mean covers all but the rarest rises. The root makes one
	// factor fit a busy day and a quiet night, as chance rises grow with it.
	Factor, Mean float64
	// Peak is the most that the last hours have called for.
	Peak float64
}

// Throughput is what must be ready at all times, because a pod that is started for a rise would come too late.
func (r Rises) Throughput() float64 { return min(r.Mean+r.Factor*math.Sqrt(r.Mean), beyondPeak*r.Peak) }

// mark is the state of the arrivals at one moment.
type mark struct {
	at          time.Time
	total, mean float64
	awake       bool
}

// riseHistory learns Rises.
type riseHistory struct {
	mean, recent average
	total        float64
	marks        []mark
	// weights holds the messages that came in a rise of each size. The first has those that came in none.
	weights [riseBins]float32
	peak    float64
	// factor is worked out again at each mark.
	factor float64
}

// newRiseHistory continues from earlier figures, which count for as much as half an hour's messages.
func newRiseHistory(earlier known.Value[Rises]) *riseHistory {
	h := &riseHistory{}
	if r, ok := earlier.Get(); ok {
		h.factor, h.peak = r.Factor, r.Peak
		if r.Mean > 0 {
			h.mean.add(r.Mean*meanMemory.Seconds(), meanMemory, meanMemory)
		}
		messages := max(r.Mean, r.Peak/4) * (30 * time.Minute).Seconds()
		h.weights[0] = float32(messages * (1 - 2*(1-coveredShare)))
		h.weights[binOf(r.Factor)] += float32(messages * 2 * (1 - coveredShare))
	}
	return h
}

func binOf(rise float64) int {
	if !(rise > smallestRise) {
		return 0
	}
	return int(min(math.Round(math.Log(rise/smallestRise)/math.Log(riseRatio)), riseBins-1))
}

// observe takes the messages that arrived in the time up to now.
func (h *riseHistory) observe(now time.Time, elapsed time.Duration, arrived float64, c Circumstances) {
	if len(h.marks) == 0 {
		h.marks = append(h.marks, mark{at: now.Add(-elapsed), total: h.total})
	}
	spacing := 2 * c.Startup / (marksKept - 2)
	h.total += arrived
	h.mean.add(arrived, elapsed, meanMemory)
	if h.recent.add(arrived, elapsed, usualMemory); h.recent.perSecond().Or(0) > newLevel*h.mean.perSecond().Or(0) {
		// Against the old mean, every message of the next 20 minutes would count as a rise.
		h.mean = h.recent
	}
	if before, ok := h.markAt(now.Add(-c.Startup)); ok && before.awake && arrived > 0 {
		need := h.need(now, c.MaxWait, spacing)
		// After a silence the mean is no yardstick.
		rise := (need - before.mean) / math.Sqrt(max(before.mean, need/10))
		h.weights[binOf(rise)] += float32(arrived)
		h.peak = max(need, h.peak*math.Exp(-elapsed.Seconds()/(2*riseMemory).Seconds()))
	}

	if since := now.Sub(h.marks[len(h.marks)-1].at); since >= spacing {
		h.marks = append(slices.Delete(h.marks, 0, max(0, len(h.marks)+1-marksKept)), mark{now, h.total, h.mean.perSecond().Or(0), c.Fleet.Live() > 0})
		h.fade(since)
	}
}

// markAt is the last mark at or before a moment.
func (h *riseHistory) markAt(at time.Time) (mark, bool) {
	for _, m := range slices.Backward(h.marks) {
		if !m.at.After(at) {
			return m, true
		}
	}
	return mark{}, false
}

// need is the least steady throughput that starts the latest arrivals in time. A rise begins
// somewhere between two marks, on average halfway.
func (h *riseHistory) need(now time.Time, maxWait, spacing time.Duration) float64 {
	var need float64
	for _, m := range h.marks {
		need = max(need, (h.total-m.total)/(max(0, now.Sub(m.at)-spacing/2).Seconds()+PlannedShare*maxWait.Seconds()))
	}
	return need
}

func (h *riseHistory) fade(elapsed time.Duration) {
	kept := float32(math.Exp(-elapsed.Seconds() / riseMemory.Seconds()))
	var all, covered float32
	for i := range h.weights {
		h.weights[i] *= kept
		all += h.weights[i]
	}
	for i, weight := range h.weights {
		if covered += weight; all > 0 && covered >= coveredShare*all {
			h.factor = smallestRise * math.Pow(riseRatio, float64(i))
			return
		}
	}
}

func (h *riseHistory) estimate() known.Value[Rises] {
	if h == nil || h.peak == 0 {
		return known.Value[Rises]{}
	}
	return known.Of(Rises{Factor: h.factor, Mean: h.mean.perSecond().Or(0), Peak: h.peak})
}
