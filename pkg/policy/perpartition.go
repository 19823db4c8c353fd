package policy

import (
	"fmt"
	"math"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/signal"
)

// withRateForWake uses the learned rate of one replica while no pod is Ready, as there is then no processing rate
// to measure.
func withRateForWake(state State) State {
	if rate, ok := state.ReplicaRate.Get(); ok && state.Fleet.Ready() == 0 {
		state.Partitions, state.ProcessingRate, state.ProcessingReplicas = nil, known.Of(rate), 1
	}
	return state
}

// largestOverPartitions asks size for each partition that has work and a rate, and
// returns the largest answer: at least 1, and at most that partition's pending count.
func largestOverPartitions(state State, reason string, size func(pending, rate float64) (float64, string)) Want {
	partitions := state.Partitions
	if len(partitions) == 0 {
		partitions = []signal.Partition{{Pending: state.Pending, ProcessingRate: state.ProcessingRate}}
	}
	want := Want{Reason: reason, Message: "nothing is pending"}
	var withoutRate int64
	for _, partition := range partitions {
		pending, rate := float64(partition.Pending), partition.ProcessingRate.Or(0)
		if pending <= 0 || partition.Stuck {
			continue
		}
		if !(rate > 0) || state.ProcessingReplicas <= 0 {
			withoutRate += partition.Pending
			continue
		}
		exact, message := size(pending, rate)
		if replicas := max(1, roundUp(min(math.Round(exact), pending))); replicas > want.Replicas {
			want.Replicas, want.Message = replicas, message
		}
	}
	if withoutRate > 0 {
		want.Unsure = true
		if want.Replicas == 0 {
			want.Replicas, want.Message = 1, fmt.Sprintf("%d pending and no processing rate yet", withoutRate)
		}
	}
	return want
}
