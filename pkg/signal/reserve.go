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
	// coveredShare is the share of messages that the reserve is sized to start in time.
	coveredShare = 0.995
	// beyondPeak bounds the reserve, as a multiple of the highest need that was seen.
	beyondPeak = 1.5
	// newLevel is how many times its mean the recent load must be to count as a new level.
	newLevel = 2.5
	// checkpointsKept bounds the history of arrivals, however long a start takes.
	checkpointsKept = 32
	// Rises are counted in riseBins of equal ratio, from smallestRise up.
	riseBins     = 96
	riseRatio    = 1.15
	smallestRise = 0.01
)

// PlannedShare is the share of maxWait that is planned for. The rest absorbs noise.
const PlannedShare = 0.85

// Rises says how far a load rises above its mean before a new pod can start. Rates are messages a second.
type Rises struct {
	// Factor times the square root of Mean covers all but the rarest rises. Random swings grow with the root of
	// the load, so one factor fits day and night: at 2, a mean of 100 needs 120, and a mean of 4 needs 8.
	Factor, Mean float64
	// Peak is the highest throughput that was needed in the last few hours.
	Peak float64
}

// Throughput is what must be ready at all times, because a pod that is started for a rise would come too late.
func (r Rises) Throughput() float64 { return min(r.Mean+r.Factor*math.Sqrt(r.Mean), beyondPeak*r.Peak) }

// checkpoint records the total and the mean rate of arrivals at one time.
type checkpoint struct {
	at          time.Time
	total, mean float64
	awake       bool
}

// riseHistory learns Rises.
type riseHistory struct {
	mean, recent average
	total        float64
	checkpoints  []checkpoint
	// weights holds the messages that came in a rise of each size. The first has those that came in none.
	weights [riseBins]float32
	peak    float64
	// factor is recomputed at each checkpoint.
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
	if len(h.checkpoints) == 0 {
		h.checkpoints = append(h.checkpoints, checkpoint{at: now.Add(-elapsed), total: h.total})
	}
	spacing := 2 * c.Startup / (checkpointsKept - 2)
	h.total += arrived
	h.mean.add(arrived, elapsed, meanMemory)
	if h.recent.add(arrived, elapsed, usualMemory); h.recent.perSecond().Or(0) > newLevel*h.mean.perSecond().Or(0) {
		// Against the old mean, every message of the next 20 minutes would count as a rise.
		h.mean = h.recent
	}
	if before, ok := h.checkpointAt(now.Add(-c.Startup)); ok && before.awake && arrived > 0 {
		need := h.need(now, c.MaxWait, spacing)
		// After a silence the mean is near zero and would make any rise look huge, so it counts as at least a
		// tenth of the need.
		rise := (need - before.mean) / math.Sqrt(max(before.mean, need/10))
		h.weights[binOf(rise)] += float32(arrived)
		h.peak = max(need, h.peak*math.Exp(-elapsed.Seconds()/(2*riseMemory).Seconds()))
	}

	if since := now.Sub(h.checkpoints[len(h.checkpoints)-1].at); since >= spacing {
		h.checkpoints = append(slices.Delete(h.checkpoints, 0, max(0, len(h.checkpoints)+1-checkpointsKept)), checkpoint{now, h.total, h.mean.perSecond().Or(0), c.Fleet.Live() > 0})
		h.fade(since)
	}
}

// checkpointAt returns the last checkpoint at or before a time.
func (h *riseHistory) checkpointAt(at time.Time) (checkpoint, bool) {
	for _, m := range slices.Backward(h.checkpoints) {
		if !m.at.After(at) {
			return m, true
		}
	}
	return checkpoint{}, false
}

// need is the least steady throughput that starts the latest arrivals in time. A rise is assumed to begin halfway
// between two checkpoints.
func (h *riseHistory) need(now time.Time, maxWait, spacing time.Duration) float64 {
	var need float64
	for _, m := range h.checkpoints {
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
