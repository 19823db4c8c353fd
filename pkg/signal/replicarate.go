package signal

import (
	"math"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

const (
	// A sample of the rate closes after this long and this many completions, or
	// after this many were due.
	sampleTime = 3 * time.Second
	sampleSize = 30
	// The estimate rests on about this many completions or samples, whichever is more.
	rememberedCompletions = 500
	rememberedSamples     = 10

	// After calmWindow with nothing waiting, a little less is tried. Each try that
	// makes work wait quadruples the time to the next, up to longestPatience.
	calmWindow        = 10 * time.Second
	longestPatience   = time.Hour
	longestCalmSample = 5 * time.Minute

	slowestRate, fastestRate = 1e-6, 1e9
)

// evidence is an estimate of the rate with its weight: done over readySeconds.
type evidence struct {
	done, readySeconds float64
}

// replicaRate learns what one busy replica completes in a second. Only time in which
// work waited measures it; other time gives a lower bound.
type replicaRate struct {
	evidence
	// stated is the rate to start from, or 0. A lower bound below it says nothing.
	stated     float64
	busy, calm tally
	// inferred is set from when a calm time raises the estimate until a sample bears it out.
	inferred bool
	// calmJudged is how long calm was when last judged. It is judged at each doubling.
	calmJudged time.Duration
	// scatter is how much more samples vary than independent completions would make them.
	scatter float64
	// full is the messages that a replica held while work waited.
	full known.Value[float64]

	// beforeTrial is the estimate to return to if a raised one is not borne out.
	beforeTrial       known.Value[evidence]
	patience, calmFor time.Duration
}

func (r *replicaRate) estimate() known.Value[float64] {
	done, readySeconds := r.done+r.busy.done, r.readySeconds+r.busy.readySeconds
	if done <= 0 || readySeconds <= 0 {
		return known.Value[float64]{}
	}
	return known.Of(min(max(done/readySeconds, slowestRate), fastestRate))
}

// assume replaces the estimate with one that a single sample can overturn.
func (r *replicaRate) assume(rate float64) {
	if rate >= slowestRate && rate <= fastestRate {
		r.evidence, r.busy = evidence{sampleSize, sampleSize / rate}, tally{}
	}
}

func (r *replicaRate) observe(i interval) {
	if i.saturated {
		r.calm, r.calmJudged, r.calmFor = tally{}, 0, 0
		r.measure(i)
		return
	}
	r.calm.add(i)
	r.calmFor += i.elapsed
	if !r.calm.spans(max(calmWindow, 2*r.calmJudged), i) || r.calm.done < sampleSize {
		return
	}
	r.calmJudged = r.calm.elapsed
	resized := math.Abs(i.ready-r.calm.ready()) > 0.5
	if raised := r.bound(i.inFlightSeen); raised || resized || r.calm.elapsed >= longestCalmSample {
		r.calm, r.calmJudged = tally{}, 0
	}
}

// due is the completions that the estimate expects of a sample.
func (r *replicaRate) due(sample tally) float64 {
	if r.readySeconds <= 0 {
		return 0
	}
	return r.done / r.readySeconds * sample.readySeconds
}

func (r *replicaRate) measure(i interval) {
	r.busy.add(i)
	// A pod that works on many messages at once completes none for the first service time.
	settling := seconds(min(r.busy.inFlightSeconds/max(r.busy.done, 1), 3*i.serviceTime.Seconds()))
	if !r.busy.spans(max(sampleTime, 3*settling), i) || max(r.busy.done, r.due(r.busy)) < sampleSize {
		return
	}
	sample := r.busy
	r.busy = tally{}
	if i.inFlightSeen {
		r.full = known.Of(max(1, sample.inFlightSeconds/sample.readySeconds))
	}
	if before, tried := r.beforeTrial.Get(); tried && sample.done < r.due(sample) {
		r.patience = min(4*max(r.patience, calmWindow), longestPatience)
		r.evidence = before
	}
	r.beforeTrial, r.inferred = known.Value[evidence]{}, false

	// A sample further off than chance explains means that the work has changed.
	if due := r.due(sample); due > 0 {
		surprise := (sample.done - due) * (sample.done - due) / due
		expected := max(1, r.scatter)
		if math.Abs(sample.done-due) > 0.25*due && surprise > 9*expected {
			r.evidence = evidence{}
		}
		r.scatter = expected + (min(surprise, 9*expected)-expected)/rememberedSamples
	}
	if limit := max(rememberedCompletions, rememberedSamples*sample.done); r.done > limit {
		r.evidence = evidence{limit, r.readySeconds * limit / r.done}
	}
	r.done += sample.done
	r.readySeconds += sample.readySeconds
}

// bound raises the estimate after a time in which nothing had to wait, and reports
// whether it tried more than that time proves.
func (r *replicaRate) bound(inFlightSeen bool) bool {
	if achieved := r.calm.done / r.calm.readySeconds; achieved > r.estimate().Or(r.stated) {
		r.assume(achieved)
		r.beforeTrial, r.inferred = known.Value[evidence]{}, true
	}
	rate := r.estimate().Or(r.stated)
	trial := r.trial(rate, inFlightSeen)
	if trial <= rate || r.calmFor < r.patience {
		return false
	}
	r.beforeTrial, r.inferred = known.Of(r.evidence), true
	r.assume(trial)
	return true
}

// trial is a higher rate that the calm suggests, or 0.
func (r *replicaRate) trial(rate float64, inFlightSeen bool) float64 {
	calm := r.calm
	ready := calm.ready()
	if inFlightSeen && calm.busySeconds < 0.99*calm.readySeconds {
		// Some replicas stood idle, and the rest show how fast a busy one is. Work in
		// flight is only sampled, so allow for chance.
		chance := 2 / math.Sqrt(min(calm.busySeconds, calm.done)+1)
		if whileBusy := calm.done / (calm.busySeconds + 1) / (1 + chance); whileBusy > 1.05*rate {
			return whileBusy
		}
		if calm.inFlightSeconds == calm.busySeconds {
			// One message each, so there is nothing more to find out.
			return 0
		}
	}
	// By the estimate the replicas are all but full, yet nothing waits: try a tenth fewer,
	// unless they could not hold what is in flight.
	fewer := math.Round(ready) - max(1, math.Round(ready/10))
	full, measured := r.full.Get()
	if fewer < 1 || calm.throughput()/rate <= fewer || measured && calm.inFlightSeconds/calm.elapsed.Seconds() > 0.95*fewer*full {
		return 0
	}
	return 1.02 * calm.throughput() / fewer
}

// interrupt forgets the samples in progress, which something other than the work spoiled.
func (r *replicaRate) interrupt() {
	r.busy, r.calm, r.calmJudged = tally{}, tally{}, 0
}
