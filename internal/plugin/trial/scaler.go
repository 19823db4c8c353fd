package trial

import (
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/policy"
	"github.com/weir-autoscaler/weir/pkg/simulate"
)

// maxWaitOf is the shortest that the Scaler's sources promise, else the deadline policy's default.
func maxWaitOf(scaler *v1alpha1.Scaler) time.Duration {
	var waits []time.Duration
	for _, source := range scaler.Spec.Sources {
		if deadline, ok := policy.Deadline(source.Policy); ok {
			waits = append(waits, policy.MaxWait(deadline))
		}
	}
	if len(waits) == 0 {
		return policy.MaxWait(v1alpha1.DeadlinePolicy{})
	}
	return slices.Min(waits)
}

// brokerOf makes the simulated queue's figures as late as the source's own.
func brokerOf(source v1alpha1.Source) simulate.Broker {
	traits := source.Traits()
	return simulate.Broker{Refresh: traits.Refresh, CommitEvery: traits.CommitLag, Delay: traits.Delay, OldestAge: traits.OldestAge}
}
