package decision

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/signal"
)

// creationPatience is far longer than a controller takes to create a pod.
const creationPatience = time.Minute

// failureWords has each kind of failure, the most telling first. Each next step takes a
// namespace and a pod's name.
var failureWords = []struct {
	kind       signal.FailureKind
	what, next string
}{
	{signal.OutOfMemory, "are killed for lack of memory", "raise their memory limit; kubectl -n %s describe pod %s shows which container"},
	{signal.Crashing, "are crashing", "see why with kubectl -n %s logs --previous %s"},
	{signal.ImagePull, "cannot pull their image", "check its name and the pull Secret with kubectl -n %s describe pod %s"},
	{signal.CannotStart, "cannot start a container", "look for a missing Secret, ConfigMap or command with kubectl -n %s describe pod %s"},
	{signal.Unschedulable, "are unschedulable", "see why no node fits with kubectl -n %s describe pod %s"},
}

// podHealth is what is wrong with the target's pods.
type podHealth struct {
	problem known.Value[cause.Cause]
	// most says that at least half of the pods fail, which explains a backlog better than any bound.
	most bool
	// morePodsWontHelp is true if every pod fails in a way that new pods would too, such as a bad image.
	morePodsWontHelp bool
}

func (r *round) examinePods() podHealth {
	names := map[signal.FailureKind][]string{}
	for _, pod := range r.workload.Pods {
		if kind, failing := pod.FailingAt(r.wallNow); failing {
			names[kind] = append(names[kind], pod.Name)
		}
	}
	live := int(r.workload.Pods.Live())
	var problems []cause.Cause
	failing := 0
	for _, words := range failureWords {
		if pods := names[words.kind]; len(pods) > 0 {
			failing += len(pods)
			problems = append(problems, cause.New(string(words.kind),
				fmt.Sprintf("%d of %d pods %s; ", len(pods), live, words.what)+fmt.Sprintf(words.next, r.Scaler.Namespace, slices.Min(pods))))
		}
	}
	missing := 0
	if since, short := r.shortSince.Get(); short && r.now.Sub(since) >= creationPatience {
		missing = int(r.workload.Replicas) - live
		problems = append(problems, cause.New("NotCreated", fmt.Sprintf(
			"%d of %d pods have not been created; look for a ResourceQuota or an admission policy with kubectl -n %s get events --field-selector reason=FailedCreate",
			missing, r.workload.Replicas, r.Scaler.Namespace)))
	}
	return podHealth{
		problem: joined(problems),
		most:    len(problems) > 0 && 2*(failing+missing) >= live+missing,
		// Load can exhaust a pod's memory, and a node autoscaler needs to see the pods that wait.
		morePodsWontHelp: failing > 0 && failing-len(names[signal.OutOfMemory])-len(names[signal.Unschedulable]) == live,
	}
}
