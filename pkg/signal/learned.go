package signal

import (
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

// Learned is what the tracker keeps across a sleep, and hands to a new owner through status.
type Learned struct {
	// ReplicaRate is what one busy replica completes in a second.
	ReplicaRate known.Value[float64]
	// RateInferred says that ReplicaRate comes from a time in which nothing waited, or from a
	// queue's falls, and so is a lower bound or a trial, not a measurement.
	RateInferred bool
	// ServiceTime is how long a replica works on one message.
	ServiceTime known.Value[time.Duration]
	// UsefulReplicas is the size beyond which throughput stopped rising.
	UsefulReplicas known.Value[int32]
	// Rises is known only where a reserve is wanted.
	Rises known.Value[Rises]
	// Batches holds the last ones, oldest first, in its first elements.
	Batches [BatchesKept]Batch
}

// NewTracker starts from what was learned earlier.
func NewTracker(learned Learned) *Tracker {
	t := &Tracker{}
	t.rate.assume(learned.ReplicaRate.Or(0))
	t.rate.inferred = learned.RateInferred
	if learned.Rises.Known() {
		t.rises = newRiseHistory(learned.Rises)
	}
	t.batches.recent = slices.DeleteFunc(learned.Batches[:], func(b Batch) bool { return b.Messages <= 0 })
	t.batches.wanted = len(t.batches.recent) > 0
	t.service.estimate = learned.ServiceTime
	if limit, ok := learned.UsefulReplicas.Get(); ok {
		t.useful.enter(settled, float64(limit))
	}
	return t
}

// Learned is what the tracker knows of the work.
func (t *Tracker) Learned() Learned {
	learned := Learned{
		ReplicaRate: t.rate.estimate(), RateInferred: t.rate.inferred, ServiceTime: t.service.estimate,
		UsefulReplicas: t.useful.estimate(), Rises: t.rises.estimate(),
	}
	if !learned.ReplicaRate.Known() && t.speed.sampled {
		learned.ReplicaRate, learned.RateInferred = t.speed.estimate(), true
	}
	if t.batches.wanted {
		copy(learned.Batches[:], t.batches.recent)
	}
	return learned
}

// replicaRate is the learned rate of one replica, else the stated one, else 0.
func (t *Tracker) replicaRate(c Circumstances) float64 {
	return t.rate.estimate().Or(t.speed.estimate().Or(c.AssumedRate.Or(0)))
}

// Forget drops what was learned, and keeps the history of the backlog.
func (t *Tracker) Forget() {
	t.rate, t.service, t.useful, t.progress = replicaRate{}, serviceTime{}, usefulSize{}, progress{}
	t.speed, t.batches, t.rises = inferredSpeed{}, batchHistory{}, nil
	t.concurrency, t.heldMoreThan, t.depth.falls, t.depth.longestGap = 0, 0, 0, 0
}
