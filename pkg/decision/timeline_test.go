package decision

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/pipeline"
	"github.com/weir-autoscaler/weir/pkg/signal"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// timeline drives a Decider a second at a time. Each count is published and applied at
// once, and pods are Ready at once.
type timeline struct {
	t        *testing.T
	now      time.Time
	scaler   *v1alpha1.Scaler
	decider  *Decider
	target   Target
	pressure pipeline.Pressure
	// podsNeverReady is set where new pods crash.
	podsNeverReady bool
	// mostPods is known where a quota refuses more.
	mostPods known.Value[int32]
	// fewest and most are the extremes of the last run.
	fewest, most int32
}

// outcome is what reading a source gives.
type outcome func() (source.Reading, error)

func pendingOf(waiting, inFlight int64) outcome {
	return func() (source.Reading, error) {
		return source.Reading{Waiting: waiting, InFlight: known.Of(inFlight), Done: known.Of(0.0)}, nil
	}
}

func reads(reading source.Reading) outcome {
	return func() (source.Reading, error) { return reading, nil }
}

func brokerDown() (source.Reading, error) {
	return source.Reading{}, &source.Error{Reason: "Unreachable", Message: "cannot reach the broker"}
}

// tenEach wants a replica for every 10 pending.
func tenEach(name string) v1alpha1.Source {
	return v1alpha1.Source{Name: name, Policy: v1alpha1.Policy{Threshold: &v1alpha1.ThresholdPolicy{PerReplica: 10}}}
}

func newTimeline(t *testing.T, replicas int32, adjust ...func(*v1alpha1.ScalerSpec)) *timeline {
	tl := &timeline{t: t, now: time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC), scaler: &v1alpha1.Scaler{
		Spec: v1alpha1.ScalerSpec{MaxReplicas: 50, Sources: []v1alpha1.Source{tenEach("main")}},
	}}
	for _, change := range adjust {
		change(&tl.scaler.Spec)
	}
	tl.scaleTo(replicas)
	tl.restart()
	return tl
}

func byDeadline(spec *v1alpha1.ScalerSpec) { spec.Sources[0].Policy = v1alpha1.Policy{} }

// restart hands the Scaler to a new owner.
func (tl *timeline) restart() { tl.decider = NewDecider(tl.scaler) }

func (tl *timeline) scaleTo(replicas int32) {
	tl.target.Replicas = replicas
	replicas = min(replicas, tl.mostPods.Or(replicas))
	tl.target.Pods = tl.target.Pods[:min(len(tl.target.Pods), int(replicas))]
	for len(tl.target.Pods) < int(replicas) {
		pod := signal.Pod{Created: tl.now}
		if !tl.podsNeverReady {
			pod.ReadySince = known.Of(tl.now)
		}
		tl.target.Pods = append(tl.target.Pods, pod)
	}
}

// run plays so many seconds, with one outcome for each source that answers at all.
func (tl *timeline) run(seconds int, outcomes ...outcome) *timeline {
	for second := range seconds {
		tl.now = tl.now.Add(time.Second)
		in := Input{Scaler: tl.scaler, Target: known.Of(tl.target), Pressure: tl.pressure}
		for i, read := range outcomes {
			reading, err := read()
			tl.decider.Observe(tl.now, in, tl.scaler.Spec.Sources[i].Name, reading, err)
		}
		tl.scaler.Status = tl.decider.Decide(tl.now, in)
		count := *tl.scaler.Status.DesiredReplicas
		if second == 0 {
			tl.fewest, tl.most = count, count
		}
		tl.fewest, tl.most = min(tl.fewest, count), max(tl.most, count)
		if !tl.scaler.Spec.DryRun {
			tl.scaleTo(count)
		}
	}
	return tl
}

// ends checks the latest count and its reason.
func (tl *timeline) ends(count int32, reason string) *timeline {
	tl.t.Helper()
	if status := tl.scaler.Status; *status.DesiredReplicas != count || status.Reason != reason || status.Message == "" {
		tl.t.Fatalf("want %d for %s, got the steps %+v", count, reason, status.Steps)
	}
	return tl
}

// stays checks that the count was the same throughout the last run.
func (tl *timeline) stays(count int32, reason string) *timeline {
	tl.t.Helper()
	if tl.fewest != tl.most {
		tl.t.Fatalf("want %d throughout, got %d to %d, ending with %+v", count, tl.fewest, tl.most, tl.scaler.Status.Steps)
	}
	return tl.ends(count, reason)
}

func (tl *timeline) shows(kind string, status metav1.ConditionStatus, reason string) *timeline {
	tl.t.Helper()
	got := meta.FindStatusCondition(tl.scaler.Status.Conditions, kind)
	if got == nil || got.Status != status || got.Reason != reason || got.Message == "" {
		tl.t.Fatalf("want %s=%s for %s, got %+v", kind, status, reason, got)
	}
	return tl
}

func (tl *timeline) annotate(key, value string) *timeline {
	tl.scaler.Annotations = map[string]string{key: value}
	return tl
}
