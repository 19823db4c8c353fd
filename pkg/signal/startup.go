package signal

import (
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

const (
	// A pod that turns Ready more than longestStart after its creation has probably lost and regained its
	// readiness.
	longestStart = time.Hour
	// Each pod that starts moves the estimate a step, and those that start together at most mostSteps.
	mostSteps = 5
)

// Startup learns the time from a pod's creation to Ready.
type Startup struct {
	estimate known.Value[time.Duration]
	// Pods that were created up to settled have finished starting, so a later change to Ready is not a start.
	// lastReady is the latest time at which a pod was seen to become Ready.
	settled, lastReady time.Time
}

// NewStartup continues from an earlier estimate, if there is one.
func NewStartup(earlier known.Value[time.Duration]) Startup {
	return Startup{estimate: earlier}
}

// Estimate is the learned start-up time.
func (s *Startup) Estimate() known.Value[time.Duration] { return s.estimate }

// Observe learns from the pods that have become Ready since it last did.
func (s *Startup) Observe(now time.Time, fleet Fleet) {
	took := s.newStarts(now, fleet)
	s.settle(now, fleet)
	if len(took) == 0 {
		return
	}
	slices.Sort(took)
	median := took[len(took)/2]
	estimate := s.estimate.Or(median)
	for range min(len(took), mostSteps) {
		// One pod that waited for a node must not make every start look that slow.
		estimate += (min(median, 4*estimate+time.Second) - estimate) / 3
	}
	s.estimate = known.Of(estimate)
}

func (s *Startup) newStarts(now time.Time, fleet Fleet) (took []time.Duration) {
	before := s.lastReady
	for _, pod := range fleet {
		since, ready := pod.ReadySince.Get()
		if !ready || pod.Restarted || !pod.Created.After(s.settled) || !since.After(before) {
			continue
		}
		// Pods that were Ready long before add nothing to what status remembers.
		if start := since.Sub(pod.Created); start >= 0 && start <= longestStart && (!s.estimate.Known() || now.Sub(since) < time.Minute) {
			took = append(took, start)
		}
		if since.After(s.lastReady) {
			s.lastReady = since
		}
	}
	return took
}

// settle moves past the pods that are older than any which may still be starting.
func (s *Startup) settle(now time.Time, fleet Fleet) {
	oldestStarting := now.Add(longestStart)
	for _, pod := range fleet {
		starting := !pod.ReadySince.Known() && !pod.Restarted && !pod.Terminating && now.Sub(pod.Created) <= longestStart
		if starting && pod.Created.After(s.settled) && pod.Created.Before(oldestStarting) {
			oldestStarting = pod.Created
		}
	}
	for _, pod := range fleet {
		if pod.ReadySince.Known() && pod.Created.After(s.settled) && pod.Created.Before(oldestStarting) {
			s.settled = pod.Created
		}
	}
}

// Forget drops the estimate. The next one is learned only from pods that start after this.
func (s *Startup) Forget() { s.estimate = known.Value[time.Duration]{} }
