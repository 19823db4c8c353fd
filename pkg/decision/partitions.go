package decision

import (
	"fmt"
	"math"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/pkg/signal"
)

// fitToPartitions adjusts a want to the partitions. Only one replica works on a partition, and partitions are
// assigned whole: with 12 partitions and 7 replicas, some replicas get two.
func fitToPartitions(wanted int32, partitions []signal.Partition, replicaRate float64) ceiling {
	// A partition's work is its backlog and the arrivals of the near future.
	const horizonSeconds = 30
	var work, arrivals []float64
	var allArrivals float64
	for _, p := range partitions {
		if rate := p.ArrivalRate.Or(0); !p.Stuck {
			work, arrivals, allArrivals = append(work, float64(p.Pending)+horizonSeconds*rate), append(arrivals, rate), allArrivals+rate
		}
	}
	assigned := assignPartitions(float64(wanted), work)
	if assigned.replicas == 0 {
		return ceiling{replicas: wanted}
	}
	if replicaRate > 0 {
		// One partition's backlog must not take away the replicas that the others' arrivals need.
		assigned.replicas = max(assigned.replicas, min(wanted, assignPartitions(allArrivals/replicaRate, arrivals).replicas))
	}
	switch {
	case assigned.replicas > wanted:
		return ceiling{assigned.replicas, cause.New("EvenPartitions", fmt.Sprintf("a replica can carry %.0f of the %.0f busy partitions", assigned.each, assigned.busy))}
	case int(assigned.replicas) == len(partitions):
		return ceiling{replicas: wanted}
	}
	return ceiling{assigned.replicas, cause.New("PartitionSkew",
		fmt.Sprintf("most of the work is in %.0f of %d partitions, and one replica works on each; spread the keys more evenly", assigned.busy, len(partitions)))}
}

// assignment is the number of replicas that can share some partitions, when each carries so many of the busy ones.
type assignment struct {
	replicas   int32
	each, busy float64
}

// assignPartitions spreads a load, measured in replicas, over partitions of these weights.
func assignPartitions(load float64, weights []float64) assignment {
	var total, heaviest float64
	for _, weight := range weights {
		total, heaviest = total+weight, max(heaviest, weight)
	}
	if !(total > 0) {
		return assignment{}
	}
	var usable, busy, busyLoad float64
	for _, weight := range weights {
		share := min(1, load*weight/total)
		usable += share
		if weight >= heaviest/2 {
			busy, busyLoad = busy+1, busyLoad+share
		}
	}
	const rounding = 1e-6
	each := max(1, math.Floor(busy/busyLoad+rounding))
	return assignment{int32(math.Ceil(max(usable, busy/each) - rounding)), each, busy}
}
