package policy

import (
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// StartsAhead reports whether pods are started before a regular batch. They are if a start takes over 40% of
// maxWait, unless the user has switched that off.
func StartsAhead(spec v1alpha1.DeadlinePolicy, startup time.Duration) bool {
	const share = 0.4
	return ptr.Deref(spec.StartAhead, true) && startup.Seconds() > share*MaxWait(spec).Seconds()
}

// withNextBatch raises a want to the replicas that a regular batch needs, from one start-up time before it is due.
func withNextBatch(want Want, spec v1alpha1.DeadlinePolicy, state State, plan plan) Want {
	next, expected := state.NextBatch.Get()
	lead := next.Lead(state.StartupTime) + state.Cadence
	if !expected || !StartsAhead(spec, state.StartupTime) || !next.LeavesAGap(state.StartupTime) || state.At.Before(next.Due.Add(-lead)) {
		return want
	}
	replicas := roundUp(next.UsualRate/plan.rate + next.Messages/(plan.atOnce+plan.rate*(plan.aim+next.Length.Seconds())))
	if replicas <= want.Replicas {
		return want
	}
	return Want{
		Replicas: replicas, Reserve: want.Reserve, Ahead: replicas - want.Replicas, Unsure: want.Unsure, Urgent: true, Reason: "NextBatch",
		Message: fmt.Sprintf("a batch of up to %.0f messages has come every %s, so %d stand ready for the one that is expected at %s; a new pod %s in %s",
			next.Messages, next.Period.Round(time.Second), replicas-want.Replicas, next.Due.UTC().Format("15:04:05 MST"), starts(state), state.StartupTime.Round(time.Second)),
	}
}
