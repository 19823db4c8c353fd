package decision

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/pipeline"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// byConcurrency wants a replica for every 7 pending.
func byConcurrency(spec *v1alpha1.ScalerSpec) {
	spec.Sources[0].Policy = v1alpha1.Policy{Concurrency: &v1alpha1.ConcurrencyPolicy{PerReplica: new(10.0)}}
}

func lowerBound(waiting int64) outcome {
	return reads(source.Reading{Waiting: waiting, InFlight: known.Of[int64](0), Incomplete: source.Notice{Reason: "PodsNotReady", Message: "none is ready"}})
}

func TestAWakeIsNotAveragedWithTheSleep(t *testing.T) {
	tl := newTimeline(t, 0, byConcurrency).run(300, pendingOf(0, 0)).stays(0, "Idle")
	tl.run(1, pendingOf(84, 0)).ends(12, "Panic")
	if !tl.scaler.Status.Urgent {
		t.Error("a panic is not urgent")
	}
	tl.run(200, pendingOf(0, 84)).stays(12, "Concurrency")
	tl.run(62, pendingOf(0, 0)).ends(0, "Idle")
}

func TestASurgeIsMetWithinThePanicWindowAndKept(t *testing.T) {
	tl := newTimeline(t, 2, byConcurrency).run(100, pendingOf(0, 14)).stays(2, "Concurrency")
	stuckAtTwo := func(seconds int, o outcome) {
		for range seconds {
			tl.target.Pods = tl.target.Pods[:2]
			tl.run(1, o)
		}
	}
	stuckAtTwo(6, pendingOf(70, 14))
	tl.ends(12, "Panic")
	tl.run(58, pendingOf(0, 14)).stays(12, "Panic")
	tl.run(30, pendingOf(0, 14)).ends(2, "Concurrency")
}

func TestLessThanTwiceTheCapacityIsFollowedSlowly(t *testing.T) {
	tl := newTimeline(t, 10, byConcurrency).run(100, pendingOf(0, 70))
	tl.run(6, pendingOf(0, 139)).ends(11, "Concurrency")
	if tl.scaler.Status.Urgent {
		t.Error("it is urgent")
	}
	tl.run(54, pendingOf(0, 139)).ends(20, "Concurrency")
}

func TestANewOwnerShrinksNothingForAStableWindow(t *testing.T) {
	for after, pending := range map[int32]int64{1: 7, 0: 0} {
		tl := newTimeline(t, 12, byConcurrency, func(spec *v1alpha1.ScalerSpec) { spec.IdleAfter = v1alpha1.NewDuration(time.Second) })
		tl.run(100, pendingOf(0, 84)).restart()
		tl.run(60, pendingOf(0, pending)).stays(12, "Concurrency")
		if tl.run(2, pendingOf(0, pending)); tl.fewest != after {
			t.Errorf("with %d pending the count is %d after the window, want %d", pending, tl.fewest, after)
		}
	}
}

func TestPerSecondFollowsArrivalsThroughANoisyBacklog(t *testing.T) {
	tl := newTimeline(t, 1, func(spec *v1alpha1.ScalerSpec) {
		spec.Sources[0].Policy = v1alpha1.Policy{Concurrency: &v1alpha1.ConcurrencyPolicy{PerSecond: new(10.0), UtilizationPercent: new(int32(100))}}
	})
	var second int64
	serving := func() (source.Reading, error) {
		second++
		return source.Reading{InFlight: known.Of(100 + second%2*50), Done: known.Of(float64(35 * second))}, nil
	}
	tl.run(200, serving).run(100, serving).stays(4, "Concurrency")
}

func TestALowerBoundRaisesAndNeverLowers(t *testing.T) {
	tl := newTimeline(t, 0, byConcurrency).run(1, lowerBound(21)).ends(3, "Panic")
	tl.run(200, pendingOf(0, 84)).ends(12, "Concurrency")
	tl.run(300, lowerBound(1)).stays(12, "Concurrency").shows(v1alpha1.ConditionSourcesAvailable, metav1.ConditionFalse, "PodsNotReady")
	tl.run(100, pendingOf(0, 84)).stays(12, "Concurrency")
	newTimeline(t, 5).run(300, lowerBound(0)).stays(5, "PodsNotReady")
}

func TestALowerBoundCanShowAFullBuffer(t *testing.T) {
	tl := newTimeline(t, 1, func(spec *v1alpha1.ScalerSpec) { spec.Sources[0].Buffer = &v1alpha1.Buffer{Length: new(int64(100))} })
	tl.run(1, lowerBound(95))
	if stage := pipeline.StageOf(tl.scaler, true); stage.Buffers[0].State != pipeline.Full || tl.scaler.Status.Pending != nil {
		t.Errorf("got %+v from %+v", stage, tl.scaler.Status.Sources)
	}
}

func TestOnlyAWholeReadingPutsAWorkloadToSleep(t *testing.T) {
	sample := reads(source.Reading{InFlight: known.Of[int64](0), Sampled: true})
	tl := newTimeline(t, 30, byConcurrency).run(600, sample).ends(1, "AwaitingIdle")
	tl.run(1, pendingOf(0, 0)).run(100, sample).stays(0, "Idle")
}

func TestAPeekLooksForIdleAfterAndKeepsWhatItFinds(t *testing.T) {
	tl := newTimeline(t, 0, func(spec *v1alpha1.ScalerSpec) { spec.PeekEvery = v1alpha1.NewDuration(5 * time.Minute) })
	nothing := pendingOf(0, 0)
	tl.run(200, nothing).restart()
	tl.run(100, nothing).stays(0, "Idle")
	tl.run(60, nothing).stays(1, "Peek")
	tl.run(300, nothing).stays(0, "Idle")

	// A pod that is slow to start gets its full time afterwards.
	tl.run(1, nothing).ends(1, "Peek").run(200, brokerDown).stays(1, "SourceUnavailable")
	tl.run(59, nothing).stays(1, "AwaitingIdle")
	tl.run(1, pendingOf(0, 40)).ends(4, "Threshold")
}

func TestIdlePodsAreListedOnlyAheadOfAScaleDown(t *testing.T) {
	with := func(inFlight int64, idle ...string) outcome {
		return reads(source.Reading{InFlight: known.Of(inFlight), IdlePods: known.Of(idle)})
	}
	tl := newTimeline(t, 5)
	lists := func(want string) {
		t.Helper()
		if got := fmt.Sprint(tl.scaler.Status.IdlePods); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	tl.run(30, with(50, "a", "b"))
	lists("[]")
	published := tl.scaler.Status
	tl.run(1, with(30, "b", "c", "d")).ends(5, "RecentPeak")
	lists("[b c]")
	if !Due(&published, &tl.scaler.Status, changesEvery) {
		t.Error("the list is not published ahead of the count")
	}
	tl.run(1, with(30, "a", "b", "c", "d"))
	lists("[b c]")
	tl.run(20, with(30, "a")).ends(3, "Threshold")
	lists("[]")
	tl.run(1, with(0, "a", "b", "c"))
	lists("[]")
}
