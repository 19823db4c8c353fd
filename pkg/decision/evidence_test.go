package decision

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// listOf is a source that shows only a length.
func listOf(length int64) outcome { return reads(source.Reading{Waiting: length}) }

func atMost(replicas int32) func(*v1alpha1.ScalerSpec) {
	return func(s *v1alpha1.ScalerSpec) { s.MaxReplicas = replicas }
}

func (tl *timeline) lacks(kind string) *timeline {
	tl.t.Helper()
	if got := meta.FindStatusCondition(tl.scaler.Status.Conditions, kind); got != nil {
		tl.t.Fatalf("want no %s, got %+v", kind, got)
	}
	return tl
}

func TestAListThatNothingTakesFromIsStalledAndLate(t *testing.T) {
	tl := newTimeline(t, 1, atRate(4)).run(120, listOf(0)).run(180, listOf(50))
	tl.shows(v1alpha1.ConditionStalled, metav1.ConditionTrue, "NothingCompletes").shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionFalse, "Late")
	if wait := tl.scaler.Status.Sources[0].OldestWait.Or(0); wait != 3*time.Minute || tl.most > 10 {
		t.Errorf("want a wait of 3m and growth to stop, got %s and %d replicas", wait, tl.most)
	}
	tl.run(1, listOf(49)).lacks(v1alpha1.ConditionStalled)
}

func TestAListThatOnlyRisesIsStalledToo(t *testing.T) {
	length := int64(0)
	rising := func() (source.Reading, error) { length++; return listOf(length)() }
	newTimeline(t, 1, atRate(4)).run(1, listOf(0)).run(180, rising).
		shows(v1alpha1.ConditionStalled, metav1.ConditionTrue, "NothingCompletes").shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionFalse, "Late")
}

func TestAListThatUsedToFallQuicklyStallsUnderAThreshold(t *testing.T) {
	tl := newTimeline(t, 5)
	for length := int64(70); length > 50; length-- {
		tl.run(1, listOf(length))
	}
	tl.run(19, listOf(50)).lacks(v1alpha1.ConditionStalled).run(2, listOf(50)).shows(v1alpha1.ConditionStalled, metav1.ConditionTrue, "NothingCompletes")
}

func TestLongMessagesOnAListAreNoStall(t *testing.T) {
	newTimeline(t, 2, atRate(0.01), atMost(2)).run(300, listOf(5)).lacks(v1alpha1.ConditionStalled)
	newTimeline(t, 2).run(600, listOf(20)).lacks(v1alpha1.ConditionStalled)
}

func TestAListThatStaysFullProvesNothingAboutItsWaits(t *testing.T) {
	second := int64(0)
	hovering := func() (source.Reading, error) { second++; return listOf(100 + second%2)() }
	tl := newTimeline(t, 2, atRate(4), atMost(2)).run(1, listOf(0))
	if tl.run(29, hovering).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionTrue, "OnTime"); *tl.scaler.Status.Sources[0].Assumed.ReplicaRate != 4 {
		t.Errorf("at first it has %+v", tl.scaler.Status.Sources[0])
	}
	tl.run(31, hovering).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionUnknown, "NoCounters").lacks(v1alpha1.ConditionStalled)

	status := tl.scaler.Status
	figures := status.Sources[0]
	if figures.OldestWait != nil || figures.ArrivalRate != nil || !figures.Learned.ReplicaRateInferred {
		t.Errorf("a guess is shown as measured: %+v", figures)
	}
	if assumed := figures.Assumed; assumed.OldestWaitAtMost.Or(0) != time.Minute || assumed.OldestWait.Or(time.Hour) > 15*time.Second {
		t.Errorf("it assumes %+v", assumed)
	}
	if policy := status.Steps[0].Message; !strings.Contains(policy, "is assumed to complete") {
		t.Errorf("the policy says: %s", policy)
	}
}

func TestTheStartupTimeIsAssumedUntilItIsMeasured(t *testing.T) {
	tl := newTimeline(t, 0, byDeadline).run(1, pendingOf(5, 0))
	if status := tl.scaler.Status; status.Assumed.StartupTime.Or(0) != 10*time.Second || status.Learned.StartupTime != nil {
		t.Fatalf("before any pod: assumed %+v, learned %+v", status.Assumed, status.Learned)
	}
	if status := tl.run(1, pendingOf(5, 0)).scaler.Status; status.Assumed.StartupTime != nil || status.Learned.StartupTime == nil {
		t.Errorf("after one: assumed %+v, learned %+v", status.Assumed, status.Learned)
	}
}

func TestARateFromACalmTimeStaysMarkedThroughARestart(t *testing.T) {
	tl := newTimeline(t, 1, byDeadline, atMost(1)).run(60, flowing(8, 1))
	tl.restart()
	if learned := tl.run(1, nothingPending).scaler.Status.Sources[0].Learned; learned.ReplicaRate == nil || !learned.ReplicaRateInferred {
		t.Fatalf("nothing ever waited, and it has learned %+v", learned)
	}
	done := 0.0
	saturated := func() (source.Reading, error) {
		done += 9
		return source.Reading{Waiting: 100, InFlight: known.Of[int64](1), Done: known.Of(done)}, nil
	}
	if learned := tl.run(20, saturated).scaler.Status.Sources[0].Learned; learned.ReplicaRateInferred {
		t.Errorf("work has waited, and it has learned %+v", learned)
	}
}

func TestWorkThatAPodHoldsForLongMayBeWaiting(t *testing.T) {
	tl := newTimeline(t, 1, byDeadline).run(1, nothingPending)
	tl.run(30, pendingOf(0, 5)).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionTrue, "OnTime")
	tl.run(450, pendingOf(0, 5)).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionUnknown, "WorkMayWaitInPods").
		shows(v1alpha1.ConditionAdvice, metav1.ConditionTrue, "WorkMayWaitInPods")
	if figures := tl.scaler.Status.Sources[0]; figures.OldestWait != nil || figures.Assumed.OldestWaitAtMost.Or(0) != 8*time.Minute {
		t.Errorf("got %+v", figures)
	}

	oneEach := newTimeline(t, 5, byDeadline).run(1, nothingPending).run(480, pendingOf(0, 5))
	oneEach.shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionTrue, "OnTime")
}

func TestWorkFromBeforeTheReadingsHasNoKnownAge(t *testing.T) {
	tl := newTimeline(t, 1, atRate(5), atMost(1))
	tl.run(31, pendingOf(10, 1)).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionUnknown, "AgeUnknown")
	tl.run(1, pendingOf(10, 1)).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionFalse, "Late")
	tl.restart()
	tl.run(5, pendingOf(10, 1)).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionUnknown, "AgeUnknown")
	tl.run(1, nothingPending).run(5, pendingOf(10, 1)).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionTrue, "OnTime")
	tl.run(1, nothingPending).run(20, brokerDown).run(1, pendingOf(10, 1)).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionUnknown, "AgeUnknown")
}

func TestFiguresCoarserThanMaxWaitProveNothing(t *testing.T) {
	snapshot := reads(source.Reading{Refresh: time.Minute})
	newTimeline(t, 1, atRate(5)).run(200, snapshot).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionUnknown, "MaxWaitTooShort")
}

func TestWorkInFlightThatNoPodCanHoldKeepsOneReplica(t *testing.T) {
	for name, policy := range map[string]func(*v1alpha1.ScalerSpec){"deadline": byDeadline, "a stated rate": atRate(0.1), "threshold": atMost(50)} {
		t.Run(name, func(t *testing.T) {
			tl := newTimeline(t, 0, policy).run(600, pendingOf(0, 80))
			if tl.fewest != 1 || tl.most != 1 {
				t.Fatalf("got %d to %d replicas: %+v", tl.fewest, tl.most, tl.scaler.Status.Steps)
			}
			if meta.IsStatusConditionTrue(tl.scaler.Status.Conditions, v1alpha1.ConditionDeadlineMet) {
				t.Error("it claims that they are on time")
			}
			// Real work comes and goes, and the same 80 remain.
			if tl.run(15, pendingOf(200, 81)); tl.most == 1 {
				t.Fatal("waiting work added no replica")
			}
			if tl.run(60, pendingOf(0, 80)); tl.target.Replicas != 1 {
				t.Errorf("afterwards: %+v", tl.scaler.Status.Steps)
			}
		})
	}
}

func TestLeftoversThatBeginToMoveAreLoadAgain(t *testing.T) {
	newTimeline(t, 0).run(60, pendingOf(0, 80)).stays(1, "InFlightUnmoved").run(60, pendingOf(0, 79)).stays(8, "Threshold")
}

func TestPodsThatMayBeBusyWithLongMessagesAreKeptForGood(t *testing.T) {
	newTimeline(t, 8, byDeadline).run(3*60*60, pendingOf(0, 8)).stays(8, "InFlight")
}

func TestAPartialFigureOfWorkInFlightProvesNoIdleness(t *testing.T) {
	earlyAcks := reads(source.Reading{InFlight: known.Of[int64](0), InFlightIsPartial: true})
	if tl := newTimeline(t, 1).run(600, earlyAcks).stays(1, "InFlightUnseen"); !tl.scaler.Status.Sources[0].InFlightIsPartial {
		t.Error("status does not say so")
	}
}

func TestASecondQueueThatIsNotCreatedYetIsEmpty(t *testing.T) {
	missing := func() (source.Reading, error) {
		return source.Reading{}, &source.Error{Reason: "StreamNotFound", Message: "there is no stream retry"}
	}
	two := func(s *v1alpha1.ScalerSpec) { s.Sources = append(s.Sources, tenEach("retry")) }
	newTimeline(t, 0, two).run(20, pendingOf(80, 0), missing).stays(8, "Threshold").run(62, nothingPending, missing).ends(0, "Idle").
		shows(v1alpha1.ConditionAdvice, metav1.ConditionTrue, "StreamNotFound")

	newTimeline(t, 8).run(100, missing).stays(8, "SourceUnavailable")
	newTimeline(t, 8, two).run(100, missing, missing).stays(8, "SourceUnavailable")
	newTimeline(t, 8, two).run(1, nothingPending, pendingOf(80, 0)).run(100, nothingPending, missing).stays(8, "SourceUnavailable")
}
