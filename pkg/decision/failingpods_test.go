package decision

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/signal"
)

func (tl *timeline) failPods(failure signal.PodFailure) *timeline {
	for i := range tl.target.Pods {
		tl.target.Pods[i].Name, tl.target.Pods[i].Failure = "worker", failure
	}
	return tl
}

func TestFailingPodsAreNamedInPlaceOfTheBound(t *testing.T) {
	for kind, words := range map[signal.FailureKind]string{
		signal.Crashing: "3 of 3 pods are crashing", signal.OutOfMemory: "lack of memory", signal.ImagePull: "cannot pull their image",
		signal.CannotStart: "cannot start", signal.Unschedulable: "are unschedulable",
	} {
		tl := newTimeline(t, 3, atMost(3))
		tl.failPods(signal.PodFailure{Kind: kind, At: tl.now}).run(15, pendingOf(500, 0))
		tl.shows(v1alpha1.ConditionPodsFailing, metav1.ConditionTrue, string(kind)).shows(v1alpha1.ConditionLimited, metav1.ConditionTrue, string(kind))
		if got := meta.FindStatusCondition(tl.scaler.Status.Conditions, v1alpha1.ConditionPodsFailing).Message; !strings.Contains(got, words) || !strings.Contains(got, " worker") {
			t.Errorf("%s: got %q", kind, got)
		}
	}
}

func TestACrashingPodIsReportedWhileItRunsForAMoment(t *testing.T) {
	tl := newTimeline(t, 1, atMost(1))
	tl.failPods(signal.PodFailure{Kind: signal.Crashing, At: tl.now, Recovered: true})
	tl.run(100, pendingOf(5, 0)).shows(v1alpha1.ConditionPodsFailing, metav1.ConditionTrue, "Crashing")
	tl.run(20, pendingOf(5, 0)).lacks(v1alpha1.ConditionPodsFailing)
}

func TestOnlyFailuresThatMorePodsCannotMendStopTheGrowth(t *testing.T) {
	for kind, grows := range map[signal.FailureKind]bool{signal.Crashing: false, signal.ImagePull: false, signal.OutOfMemory: true, signal.Unschedulable: true} {
		tl := newTimeline(t, 3, atRate(1)).failPods(signal.PodFailure{Kind: kind}).run(1, pendingOf(500, 0))
		if (tl.most > 3) != grows {
			t.Errorf("%s: got %+v", kind, tl.scaler.Status.Steps)
		}
	}
}

func TestOneFailingPodLeavesTheBoundAsTheLimit(t *testing.T) {
	tl := newTimeline(t, 5, atMost(5))
	tl.target.Pods[0].Failure.Kind = signal.Crashing
	tl.run(1, pendingOf(500, 0)).shows(v1alpha1.ConditionPodsFailing, metav1.ConditionTrue, "Crashing").shows(v1alpha1.ConditionLimited, metav1.ConditionTrue, "MaxReplicas")
}

func TestPodsThatAreNeverCreatedAreReported(t *testing.T) {
	tl := newTimeline(t, 1)
	tl.mostPods = known.Of[int32](1)
	tl.run(60, pendingOf(50, 0)).lacks(v1alpha1.ConditionPodsFailing)
	tl.run(2, pendingOf(50, 0)).shows(v1alpha1.ConditionPodsFailing, metav1.ConditionTrue, "NotCreated")
}

func TestTheIdleClockStartsWhenAPodIsReady(t *testing.T) {
	slow := func() *timeline {
		tl := newTimeline(t, 0, func(s *v1alpha1.ScalerSpec) { s.IdleAfter = v1alpha1.NewDuration(30 * time.Second) })
		tl.podsNeverReady = true
		return tl.run(5, pendingOf(1, 0)).run(10, nothingPending).run(105, nothingPending).stays(1, "AwaitingIdle")
	}
	tl := slow()
	tl.target.Pods[0].ReadySince = known.Of(tl.now)
	tl.run(29, nothingPending).stays(1, "AwaitingIdle").run(1, nothingPending).ends(0, "Idle")

	// A pod that never gets Ready has ten minutes, whoever owns the Scaler.
	tl = slow()
	tl.restart()
	tl.run(510, nothingPending).stays(1, "AwaitingIdle").run(1, nothingPending).ends(0, "Idle")
}

func TestABadPauseKeepsTheCountThatAScheduleAllows(t *testing.T) {
	tl := newTimeline(t, 0, atMost(3), func(s *v1alpha1.ScalerSpec) {
		s.Schedules = []v1alpha1.Schedule{{Name: "day", Start: "0 8 * * *", End: "0 18 * * *", MaxReplicas: new(int32(12))}}
	})
	tl.run(20, pendingOf(500, 0)).stays(12, "Schedule")
	tl.annotate(v1alpha1.PausedAnnotation, "yes").run(20, pendingOf(500, 0)).stays(12, "InvalidPause")
}
