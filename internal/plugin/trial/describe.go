package trial

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/policy"
)

func describePolicies(scaler *v1alpha1.Scaler) string {
	var names []string
	for _, source := range scaler.Spec.Sources {
		switch p := source.Policy; {
		case p.Threshold != nil:
			names = append(names, fmt.Sprintf("threshold, %v a replica", p.Threshold.PerReplica))
		case p.Drain != nil:
			names = append(names, "drain")
		case p.BufferSpace != nil:
			names = append(names, "bufferSpace")
		case p.Concurrency != nil:
			names = append(names, "concurrency")
		default:
			deadline, _ := policy.Deadline(p)
			names = append(names, fmt.Sprintf("deadline, maxWait %s", policy.MaxWait(deadline)))
		}
	}
	return strings.Join(names, " and ")
}

// notModelled names the fields of a Scaler that the simulator leaves out or simplifies.
func notModelled(scaler *v1alpha1.Scaler) []string {
	var notes []string
	note := func(applies bool, text string) {
		if applies && !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	spec := &scaler.Spec
	_, paused := scaler.Annotations[v1alpha1.PausedAnnotation]
	note(spec.DryRun, "dryRun: the Scaler is simulated as if it were in charge")
	note(paused, "the paused annotation: scaling is not paused")
	note(spec.HPA != nil, "hpa: the HPA has no other metric, and of its behavior only the scale-down window counts")
	note(len(spec.Downstream) > 0, "downstream: one stage is simulated, with no back pressure")
	note(spec.Pool != nil, "pool: there is room for every replica")
	note(spec.Fallback != nil, "fallback: no source ever fails")
	note(len(spec.Schedules) > 0, "schedules: the load is taken to begin on Monday 1 January at midnight UTC, and the thresholds have no schedule")
	note(spec.ScaleTargetRef.IsJob(), "scaleTargetRef: a Job is scaled as a Deployment would be")
	note(len(spec.Sources) > 1, "sources: all of them read the one simulated queue")
	for _, source := range spec.Sources {
		traits := source.Traits()
		note(traits.NotSimulated != "", traits.NotSimulated)
		note(source.Supplement != nil, "supplement: its figures are as fresh as the source's own")
		note(source.Buffer != nil, "buffer: a full buffer refuses no arrivals")
		note(source.PollInterval.Or(traits.PollInterval)%time.Second != 0, "pollInterval: readings are taken on whole seconds")
	}
	return notes
}
