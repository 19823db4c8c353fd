package policy

import (
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// NeedsReserve says whether new pods would come too late for a sudden rise, and the user allows a reserve.
func NeedsReserve(spec v1alpha1.DeadlinePolicy, startup time.Duration) bool {
	return ptr.Deref(spec.Reserve, true) && MaxWait(spec) < maxWaitWithoutReserve(startup)
}

// maxWaitWithoutReserve is the shortest maxWait that needs no reserve. With a 60 s start it is about 71 s, as 85%
// of maxWait is planned for.
func maxWaitWithoutReserve(startup time.Duration) time.Duration {
	return time.Duration(float64(startup) / aim)
}

// withReserve raises a want to the replicas that cover the load's usual rises.
func withReserve(want Want, spec v1alpha1.DeadlinePolicy, state State, rate float64) Want {
	rises, learned := state.Rises.Get()
	replicas := roundUp(rises.Throughput() / rate)
	if !learned || !NeedsReserve(spec, state.StartupTime) || replicas <= want.Replicas {
		return want
	}
	reserve := replicas - want.Replicas
	return Want{
		Replicas: replicas, Reserve: reserve, Unsure: want.Unsure, Reason: "Reserve",
		Message: fmt.Sprintf("the work needs %d, and %d more stand by for a sudden rise, as a new pod %s in %s and maxWait is %s; a maxWait of %s would save them",
			want.Replicas, reserve, starts(state), state.StartupTime.Round(time.Second), MaxWait(spec), (2 * state.StartupTime).Round(time.Second)),
	}
}

func starts(state State) string {
	return measuredOrAssumed(state.StartupAssumed, "starts", "is assumed to start")
}
