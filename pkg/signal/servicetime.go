package signal

import (
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

// serviceTime learns how long a replica works on one message, by Little's law: the
// time that messages spend in flight over the number that complete.
type serviceTime struct {
	estimate known.Value[time.Duration]
	// atOnce is the number of messages that a replica works on at once. It does not change when messages get
	// slower.
	atOnce float64
	sample intervalSum
}

func (s *serviceTime) observe(i interval, replicaRate float64) {
	if !i.inFlightSeen {
		return
	}
	s.sample.add(i)
	// Slow work may take hours to fill a sample, so a few completions must do.
	enough := s.sample.done >= sampleSize || s.sample.inFlightSeconds >= 10*sampleSize
	if !s.sample.spans(unsaturatedWindow, i) || !enough {
		return
	}
	sample := s.sample
	s.sample = intervalSum{}
	measured := seconds(sample.inFlightSeconds / sample.done)
	// With more in flight than replicas, some of it may only be queued inside the pods.
	// That can lengthen the time but never shorten it, so a rise is believed slowly.
	mayBeQueued := sample.inFlightSeconds > 1.5*sample.readySeconds
	switch old, ok := s.estimate.Get(); {
	case !ok:
		s.estimate = known.Of(measured)
	case measured > old && mayBeQueued:
		s.estimate = known.Of(min(measured, old+old/20+time.Millisecond))
		return
	default:
		s.estimate = known.Of(old/2 + measured/2)
	}
	s.atOnce = replicaRate * s.estimate.Or(0).Seconds()
}
