package decision

import (
	"fmt"
	"math"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/pkg/signal"
)

// fitToPartitions allows for one replica at most working on a partition, and for
// partitions being dealt out whole: of 12 among 7 replicas, some get two.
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
	deal := dealOut(float64(wanted), work)
	if deal.replicas == 0 {
		return ceiling{replicas: wanted}
	}
	if replicaRate > 0 {
		// One partition's backlog must not take away the replicas that the others' arrivals need.
		deal.replicas = max(deal.replicas, min(wanted, dealOut(allArrivals/replicaRate, arrivals).replicas))
	}
	switch {
	case deal.replicas > wanted:
		return ceiling{deal.replicas, cause.New("EvenPartitions", fmt.Sprintf("a replica can carry %.0f of the %.0f busy partitions", deal.each, deal.busy))}
	case int(deal.replicas) == len(partitions):
		return ceiling{replicas: wanted}
	}
	return ceiling{deal.replicas, cause.New("PartitionSkew",
		fmt.Sprintf("most of the work is in %.0f of %d partitions, and one replica works on each; spread the keys more evenly", deal.busy, len(partitions)))}
}

// dealing is how many replicas can share some partitions, when each carries so many of the busy ones.
type dealing struct {
	replicas   int32
	each, busy float64
}

// dealOut shares a load, in replicas, among partitions of these weights.
func dealOut(load float64, weights []float64) dealing {
	var total, heaviest float64
	for _, weight := range weights {
		total, heaviest = total+weight, max(heaviest, weight)
	}
	if !(total > 0) {
		return dealing{}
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
	return dealing{int32(math.Ceil(max(usable, busy/each) - rounding)), each, busy}
}
