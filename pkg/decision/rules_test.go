package decision

import (
	"errors"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/internal/scalewrite"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/pipeline"
	"github.com/weir-autoscaler/weir/pkg/source"
)

var nothingPending = pendingOf(0, 0)

func TestItWakesStraightToSizeAndSleepsAfterIdleAfter(t *testing.T) {
	tl := newTimeline(t, 0)
	tl.run(3, nothingPending).stays(0, "Idle")
	tl.run(1, pendingOf(215, 0)).ends(22, "Threshold")
	tl.run(9, nothingPending).stays(22, "RecentPeak")
	tl.run(51, nothingPending).stays(1, "AwaitingIdle")
	tl.run(1, nothingPending).ends(0, "Idle")
}

func TestWorkInFlightOrMovingIsNotIdle(t *testing.T) {
	newTimeline(t, 0).run(200, pendingOf(0, 3)).stays(1, "Threshold")

	done := 0.0
	newTimeline(t, 1).run(200, func() (source.Reading, error) {
		done++
		return source.Reading{InFlight: known.Of[int64](0), Done: known.Of(done)}, nil
	}).stays(1, "AwaitingIdle")
}

func TestUnseenWorkInFlightNeedsAnExplicitIdleAfter(t *testing.T) {
	emptyList := reads(source.Reading{})
	newTimeline(t, 1).run(600, emptyList).stays(1, "InFlightUnseen")
	newTimeline(t, 1, func(s *v1alpha1.ScalerSpec) { s.IdleAfter = v1alpha1.NewDuration(time.Minute) }).run(62, emptyList).ends(0, "Idle")
}

func TestActivationOnlyDelaysAWake(t *testing.T) {
	tl := newTimeline(t, 0, func(s *v1alpha1.ScalerSpec) { s.Activation = 5 })
	tl.run(100, pendingOf(5, 0)).stays(0, "BelowActivation")
	tl.run(1, pendingOf(6, 0)).ends(1, "Threshold")
	tl.run(200, pendingOf(2, 0)).stays(1, "Threshold")
}

func TestAFullBufferWakesBelowTheActivation(t *testing.T) {
	tl := newTimeline(t, 0, func(s *v1alpha1.ScalerSpec) {
		s.Activation, s.Sources[0].Buffer = 50, &v1alpha1.Buffer{Length: ptr.To[int64](20)}
	})
	tl.run(5, pendingOf(17, 0)).stays(0, "BelowActivation").run(1, pendingOf(18, 0)).ends(2, "Threshold")
}

func TestASourceThatNeedsAReplicaWakesOneAndLowersNothing(t *testing.T) {
	missing := source.Notice{Reason: "NoConsumer", Message: "the workers create it"}
	noConsumer := reads(source.Reading{NeedsReplica: missing, Incomplete: missing})
	newTimeline(t, 0).run(100, noConsumer).stays(1, "NoConsumer").shows(v1alpha1.ConditionSourcesAvailable, metav1.ConditionFalse, "NoConsumer")
	newTimeline(t, 7).run(100, noConsumer).stays(7, "NoConsumer")
}

func TestUnknownIsNotZero(t *testing.T) {
	tl := newTimeline(t, 0)
	tl.run(20, pendingOf(120, 0))
	tl.run(600, brokerDown).stays(12, "SourceUnavailable").shows(v1alpha1.ConditionSourcesAvailable, metav1.ConditionFalse, "Unreachable")
	if status := tl.scaler.Status; status.Pending != nil || status.Sources[0].ArrivalRate != nil {
		t.Errorf("figures of an unreadable source were published: %+v", status)
	}
	tl.run(10, nothingPending).stays(12, "WarmingUp")
	tl.run(1, nothingPending).ends(1, "AwaitingIdle")
}

func TestASilentSourceIsUnknown(t *testing.T) {
	tl := newTimeline(t, 3)
	tl.run(55, nothingPending).ends(1, "AwaitingIdle")
	tl.run(300).stays(1, "SourceUnavailable").shows(v1alpha1.ConditionSourcesAvailable, metav1.ConditionFalse, "NoAnswer")
}

func TestOnlyVettedErrorsAreShown(t *testing.T) {
	tl := newTimeline(t, 3).run(1, func() (source.Reading, error) { return source.Reading{}, errors.New("password hunter2 refused") })
	tl.shows(v1alpha1.ConditionSourcesAvailable, metav1.ConditionFalse, "ReadFailed")
	if strings.Contains(tl.scaler.Status.Message, "hunter2") {
		t.Errorf("leaked: %s", tl.scaler.Status.Message)
	}
	tl.run(30, pendingOf(-1, 0)).stays(3, "SourceUnavailable")
}

func TestAManualScaleUpDuringAnOutageStays(t *testing.T) {
	tl := newTimeline(t, 0).run(5, nothingPending).run(5, brokerDown).stays(0, "SourceUnavailable")
	tl.scaleTo(5)
	tl.run(100, brokerDown).stays(5, "SourceUnavailable")
}

func TestARolloutsCreepIsNotKept(t *testing.T) {
	tl := newTimeline(t, 0).run(20, pendingOf(400, 0))
	tl.target.RollingOut = true
	tl.scaleTo(44)
	tl.run(5, brokerDown).stays(40, "SourceUnavailable")
	tl.scaleTo(50) // Beyond the HPA's band, it is someone's choice.
	tl.run(5, brokerDown).stays(50, "SourceUnavailable")
}

func TestFallbackIsAFloor(t *testing.T) {
	fallback := func(s *v1alpha1.ScalerSpec) { s.Fallback = &v1alpha1.Fallback{Replicas: 3} }
	newTimeline(t, 12, fallback).run(300, brokerDown).stays(12, "SourceUnavailable")
	newTimeline(t, 0, fallback).run(60, brokerDown).stays(0, "SourceUnavailable").run(1, brokerDown).ends(3, "Fallback")

	partial := reads(source.Reading{Incomplete: source.Notice{Reason: "NoData", Message: "one query gave nothing"}})
	newTimeline(t, 1, fallback).run(30, brokerDown).run(30, partial).stays(1, "NoData").run(1, partial).ends(3, "Fallback")
	newTimeline(t, 1, fallback).run(50, partial).run(1, nothingPending).run(50, partial).stays(1, "NoData")
	newTimeline(t, 2, fallback, withDownstream).jam(false).run(100, brokerDown).stays(2, "BufferFull")
}

func TestTheLargestSourceWinsAndAFailingOneOnlyStopsShrinking(t *testing.T) {
	tl := newTimeline(t, 0, func(s *v1alpha1.ScalerSpec) { s.Sources = append(s.Sources, tenEach("other")) })
	tl.run(20, pendingOf(30, 0), pendingOf(70, 0)).stays(7, "Threshold")
	tl.run(1, pendingOf(90, 0), brokerDown).ends(9, "Threshold")
	tl.run(200, nothingPending, brokerDown).stays(9, "SourceUnavailable")
}

func TestANewOwnerShrinksNothingForAWindow(t *testing.T) {
	tl := newTimeline(t, 0).run(20, pendingOf(70, 0))
	tl.restart()
	tl.run(3).stays(7, "Threshold").shows(v1alpha1.ConditionSourcesAvailable, metav1.ConditionTrue, "Read")
	tl.run(10, pendingOf(10, 0)).stays(7, "WarmingUp")
	tl.run(1, pendingOf(10, 0)).ends(1, "Threshold")
}

func TestANewOwnerSleepsNoSoonerThanTheDownWindowAllows(t *testing.T) {
	tl := newTimeline(t, 0, func(s *v1alpha1.ScalerSpec) {
		s.IdleAfter = v1alpha1.NewDuration(5 * time.Second)
		s.Pace = &v1alpha1.Pace{Down: v1alpha1.PaceDown{Window: v1alpha1.NewDuration(time.Minute)}}
	}).run(20, pendingOf(70, 0))
	tl.restart()
	tl.run(59, pendingOf(0, 0)).stays(7, "WarmingUp")
	tl.run(3, pendingOf(0, 0)).ends(0, "Idle")
}

// flowing is a source whose consumers keep up with so many messages a second.
func flowing(perSecond float64, inFlight int64) outcome {
	done := 0.0
	return func() (source.Reading, error) {
		done += perSecond
		return source.Reading{InFlight: known.Of(inFlight), Done: known.Of(done)}, nil
	}
}

func TestWhatIsLearnedSurvivesARestartUntilRelearn(t *testing.T) {
	tl := newTimeline(t, 7, byDeadline)
	tl.scaler.Status.Sources = []v1alpha1.SourceStatus{{Name: "main", Learned: v1alpha1.SourceLearned{ReplicaRate: ptr.To(5.0)}}}
	tl.scaler.Status.Learned.StartupTime = v1alpha1.NewDuration(4 * time.Second)
	load := flowing(33, 6)
	for range 3 {
		tl.restart()
		tl.run(25, load).stays(7, "Arrivals")
	}

	tl.annotate(v1alpha1.RelearnAnnotation, "1").run(5, load).stays(7, "InFlight")
	if status := tl.scaler.Status; status.Sources[0].Learned != (v1alpha1.SourceLearned{}) || status.Learned.StartupTime != nil {
		t.Fatalf("still knows %+v and %+v", status.Sources[0].Learned, status.Learned)
	}
	tl.run(20, load).restart()
	if tl.run(1, load).scaler.Status.Sources[0].Learned.ReplicaRate == nil {
		t.Error("one annotation made it forget twice")
	}
}

func TestPace(t *testing.T) {
	tl := newTimeline(t, 0, func(s *v1alpha1.ScalerSpec) {
		s.Pace = &v1alpha1.Pace{
			Up:   v1alpha1.PaceUp{Step: ptr.To[int32](3), Cooldown: v1alpha1.NewDuration(20 * time.Second)},
			Down: v1alpha1.PaceDown{Step: ptr.To[int32](5), Window: v1alpha1.NewDuration(40 * time.Second)},
		}
	})
	tl.run(1, pendingOf(100, 0)).ends(10, "Threshold")
	tl.run(19, pendingOf(200, 0)).stays(10, "Cooldown")
	tl.run(1, pendingOf(200, 0)).ends(13, "Step")
	tl.run(39, pendingOf(10, 0)).stays(13, "RecentPeak")
	tl.run(1, pendingOf(10, 0)).ends(8, "Step")
	tl.run(14, pendingOf(10, 0)).stays(8, "Cooldown")
	tl.run(1, pendingOf(10, 0)).ends(3, "Step")
}

func TestALimitOnGrowthTakesNoReplicaAway(t *testing.T) {
	tl := newTimeline(t, 0, func(s *v1alpha1.ScalerSpec) { s.Pace = &v1alpha1.Pace{Up: v1alpha1.PaceUp{Step: ptr.To[int32](2)}} })
	tl.run(20, pendingOf(40, 0)).scaleTo(20)
	tl.run(1, pendingOf(300, 0)).ends(22, "Step")
}

func TestAPeakOutlivesAnEditUnlessItIsOfThePolicy(t *testing.T) {
	tl := newTimeline(t, 0).run(20, pendingOf(200, 0))
	tl.scaler.Spec.MaxReplicas, tl.scaler.Generation = 60, 2
	tl.run(3, pendingOf(40, 0)).stays(20, "RecentPeak")
	tl.scaler.Spec.Sources[0].Policy.Threshold.PerReplica, tl.scaler.Generation = 20, 3
	tl.run(1, pendingOf(40, 0)).ends(2, "Threshold")
}

func TestDrainMovesTwoReplicasEvery90Seconds(t *testing.T) {
	tl := newTimeline(t, 2, func(s *v1alpha1.ScalerSpec) { s.Sources[0].Policy = v1alpha1.Policy{Drain: &v1alpha1.DrainPolicy{}} })
	busy := flowing(10, 10000)
	tl.run(2, busy).ends(4, "Step")
	tl.run(89, busy).stays(4, "Cooldown")
	tl.run(1, busy).ends(6, "Step")
}

func TestASourceThatRebalancesKeepsAPeakForFiveMinutes(t *testing.T) {
	lag := func(n int64) outcome {
		return reads(source.Reading{Waiting: n, WaitingIncludesInFlight: true, Rebalances: true})
	}
	newTimeline(t, 0).run(300, lag(60)).run(299, lag(10)).stays(6, "RecentPeak").run(1, lag(10)).ends(1, "Threshold")
}

func TestBoundsAndPauseWinAtOnce(t *testing.T) {
	tl := newTimeline(t, 0, func(s *v1alpha1.ScalerSpec) { s.MinReplicas = 2 })
	tl.run(1, nothingPending).ends(2, "MinReplicas")
	tl.run(1, pendingOf(9000, 0)).ends(50, "MaxReplicas").shows(v1alpha1.ConditionLimited, metav1.ConditionTrue, "MaxReplicas")
	tl.scaler.Spec.MaxReplicas, tl.scaler.Generation = 20, 2
	tl.run(1, brokerDown).ends(20, "MaxReplicas")

	pause := func(value string) *timeline { return tl.annotate(v1alpha1.PausedAnnotation, value) }
	pause("0").run(20, pendingOf(50, 0)).stays(0, "Paused").shows(v1alpha1.ConditionPaused, metav1.ConditionTrue, "Paused")
	pause("8").run(20, pendingOf(50, 0)).stays(8, "Paused")
	pause("true").run(20, pendingOf(150, 0)).stays(8, "Paused").run(20, pendingOf(30, 0)).stays(8, "Paused")
	pause("down").run(20, pendingOf(30, 0)).stays(8, "Paused").run(1, pendingOf(90, 0)).ends(9, "Threshold")
	pause("up").run(20, pendingOf(150, 0)).stays(9, "Paused").run(20, pendingOf(40, 0)).ends(4, "Threshold")
	pause("sideways").run(20, pendingOf(150, 0)).stays(4, "InvalidPause").shows(v1alpha1.ConditionReady, metav1.ConditionFalse, "InvalidPause")
}

func TestAScheduleChangesTheBounds(t *testing.T) {
	tl := newTimeline(t, 0, func(s *v1alpha1.ScalerSpec) {
		s.Schedules = []v1alpha1.Schedule{{Name: "lunch", Start: "1 12 * * *", End: "3 12 * * *", TimeZone: "UTC", MinReplicas: ptr.To[int32](4)}}
	})
	tl.run(59, nothingPending).stays(0, "Idle")
	tl.run(120, nothingPending).stays(4, "Schedule")
	tl.run(1, nothingPending).ends(0, "Idle")
}

func TestAPauseAtACountWorksBesideABadSchedule(t *testing.T) {
	tl := newTimeline(t, 4, func(s *v1alpha1.ScalerSpec) {
		s.Schedules = []v1alpha1.Schedule{{Name: "bad", Start: "soon", End: "later"}}
	})
	tl.run(20, pendingOf(90, 0)).stays(4, "InvalidSchedule").annotate(v1alpha1.PausedAnnotation, "0")
	if write, ok := scalewrite.ShouldWrite(scalewrite.Situation{Now: tl.now, Scaler: tl.scaler, Replicas: 4, HPA: known.Of(scalewrite.HPA{Min: 4, Max: 4, Generated: true})}); !ok || write.Replicas != 0 {
		t.Errorf("the controller would write %+v, %v", write, ok)
	}
	tl.run(5, pendingOf(90, 0)).stays(0, "Paused").shows(v1alpha1.ConditionReady, metav1.ConditionFalse, "InvalidSchedule")
}

func TestAProblemPublishesNoCount(t *testing.T) {
	tl := newTimeline(t, 0).run(1, pendingOf(50, 0))
	tl.scaler.Status = tl.decider.Decide(tl.now, Input{Scaler: tl.scaler, Problem: known.Of(cause.New("TargetNotFound", "create it"))})
	if tl.shows(v1alpha1.ConditionReady, metav1.ConditionFalse, "TargetNotFound"); tl.scaler.Status.DesiredReplicas != nil {
		t.Errorf("got %+v", tl.scaler.Status)
	}
}

func TestReadyFollowsTheControllersReport(t *testing.T) {
	tl := newTimeline(t, 1)
	tl.run(1, brokerDown).shows(v1alpha1.ConditionReady, metav1.ConditionUnknown, "AwaitingController")
	tl.scaler.Status.Target = &v1alpha1.TargetStatus{Conditions: []metav1.Condition{
		{Type: v1alpha1.ConditionAttached, Status: metav1.ConditionTrue, Reason: "Attached", Message: "to its HPA"},
		{Type: v1alpha1.ConditionContested, Status: metav1.ConditionTrue, Reason: "OtherWriter", Message: "a deploy tool"},
	}}
	tl.run(1, brokerDown).shows(v1alpha1.ConditionReady, metav1.ConditionTrue, "Attached").shows(v1alpha1.ConditionContested, metav1.ConditionTrue, "OtherWriter")
}

func TestABufferIsFullFrom90Until80Percent(t *testing.T) {
	tl := newTimeline(t, 1, func(s *v1alpha1.ScalerSpec) {
		s.Sources[0].Buffer = &v1alpha1.Buffer{Length: ptr.To[int64](200), UsablePercent: ptr.To[int32](50)}
	})
	for _, step := range []struct {
		pending int64
		full    bool
	}{{89, false}, {90, true}, {81, true}, {80, false}, {89, false}, {150, true}, {85, true}} {
		tl.restart()
		if got := tl.run(1, pendingOf(step.pending, 0)).scaler.Status.Sources[0]; got.BufferFull != step.full || *got.BufferUsage != min(1, float64(step.pending)/100) {
			t.Fatalf("at %d pending: full is %v and usage %v", step.pending, got.BufferFull, *got.BufferUsage)
		}
	}
}

func withDownstream(s *v1alpha1.ScalerSpec) { s.Downstream = []v1alpha1.Edge{{Name: "store"}} }

func (tl *timeline) jam(direct bool) *timeline {
	tl.pressure.Full = known.Of(pipeline.FullBuffer{Scaler: "store", Source: "main", Direct: direct})
	return tl
}

func TestAFullBufferHoldsShedsAndReleasesGradually(t *testing.T) {
	tl := newTimeline(t, 0, withDownstream).run(20, pendingOf(40, 0))
	flood := pendingOf(400, 0)
	tl.jam(false).run(100, flood).stays(4, "BufferFull").shows(v1alpha1.ConditionHeld, metav1.ConditionTrue, "BufferFull")
	tl.jam(true).run(15, flood).stays(3, "Shedding")
	tl.restart()
	tl.run(15, flood).stays(3, "Shedding")
	tl.run(15, flood).stays(2, "Shedding")
	tl.run(600, flood).stays(1, "Shedding")

	tl.pressure = pipeline.Pressure{}
	for _, count := range []int32{1, 2, 4, 8, 16, 32} {
		tl.run(5, flood).stays(count, "Releasing")
	}
	tl.run(6, flood).stays(40, "Threshold").shows(v1alpha1.ConditionHeld, metav1.ConditionFalse, "NoFullBuffer")
}

func TestAHeldStageStillWakesAndShedsOnlyIfItWouldGrow(t *testing.T) {
	newTimeline(t, 0, withDownstream).jam(true).run(300, pendingOf(400, 0)).stays(1, "Shedding")
	newTimeline(t, 4, withDownstream).jam(true).run(300, pendingOf(40, 0)).stays(4, "Threshold")
	newTimeline(t, 4, withDownstream).run(1, pendingOf(40, 0)).jam(true).run(300, brokerDown).stays(4, "SourceUnavailable")
}
