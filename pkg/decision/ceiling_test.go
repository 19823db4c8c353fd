package decision

import (
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// atRate starts the deadline policy from so many messages a second for each replica.
func atRate(rate float64) func(*v1alpha1.ScalerSpec) {
	return func(s *v1alpha1.ScalerSpec) {
		s.Sources[0].Policy = v1alpha1.Policy{Deadline: &v1alpha1.DeadlinePolicy{ReplicaRate: ptr.To(rate)}}
		s.Pace = &v1alpha1.Pace{Down: v1alpha1.PaceDown{Window: v1alpha1.NewDuration(10 * time.Second)}}
	}
}

// shard is a partition with a backlog, and messages that arrive and are done each second.
type shard struct{ backlog, arriving, completing float64 }

func partitionedLog(shards ...shard) outcome {
	second := -1.0
	return func() (source.Reading, error) {
		second++
		reading := source.Reading{WaitingIncludesInFlight: true}
		var arrived, done float64
		for i, s := range shards {
			in, out := s.backlog+s.arriving*second, s.completing*second
			reading.Partitions = append(reading.Partitions, source.Partition{
				Name: strconv.Itoa(i), Pending: int64(in - out), Arrived: known.Of(in), Done: known.Of(out),
			})
			reading.Waiting, arrived, done = reading.Waiting+int64(in-out), arrived+in, done+out
		}
		reading.Arrived, reading.Done = known.Of(arrived), known.Of(done)
		return reading, nil
	}
}

func shards(n int, each shard) []shard {
	all := make([]shard, n)
	for i := range all {
		all[i] = each
	}
	return all
}

func TestPartitionsLimitTheCount(t *testing.T) {
	backlog := shards(6, shard{backlog: 1000})
	newTimeline(t, 0).run(1, partitionedLog(backlog...)).ends(6, "Partitions")
	newTimeline(t, 0, atRate(5)).run(1, partitionedLog(backlog...)).ends(6, "Partitions").shows(v1alpha1.ConditionLimited, metav1.ConditionTrue, "Partitions")
	oneHoldsItAll := append(shards(5, shard{}), shard{backlog: 6000})
	newTimeline(t, 0, atRate(5)).run(1, partitionedLog(oneHoldsItAll...)).ends(1, "PartitionSkew")
}

func TestPartitionsAreDealtOutWhole(t *testing.T) {
	// Each partition gets 7 messages a second, so 84 in all.
	for rate, want := range map[float64]int32{12: 12, 17: 6, 21: 4, 90: 1} {
		tl := newTimeline(t, 0, atRate(rate))
		tl.run(4, partitionedLog(shards(12, shard{backlog: 1, arriving: 7, completing: 7})...))
		if got := *tl.scaler.Status.DesiredReplicas; got != want {
			t.Errorf("at %v a replica: want %d, got %+v", rate, want, tl.scaler.Status.Steps)
		}
	}
}

func TestOnePartitionsBacklogTakesNoReplicaFromTheOthers(t *testing.T) {
	log := partitionedLog(append(shards(11, shard{backlog: 1, arriving: 7, completing: 7}), shard{backlog: 1e6, arriving: 7, completing: 7})...)
	tl := newTimeline(t, 0, atRate(8), func(s *v1alpha1.ScalerSpec) { s.Pace.Down.Window = v1alpha1.NewDuration(0) })
	if got := *tl.run(4, log).scaler.Status.DesiredReplicas; got != 12 {
		t.Errorf("want 12, got %+v", tl.scaler.Status.Steps)
	}
}

func TestPodsThatNeverBecomeReadyStopTheGrowth(t *testing.T) {
	tl := newTimeline(t, 0, atRate(5), func(s *v1alpha1.ScalerSpec) { s.MaxReplicas = 1000 })
	tl.podsNeverReady = true
	waiting := int64(0)
	piling := func() (source.Reading, error) { waiting += 5; return pendingOf(waiting, 0)() }
	tl.run(310, piling).shows(v1alpha1.ConditionStalled, metav1.ConditionTrue, "NoPodReady")
	stalledAt := tl.target.Replicas
	tl.run(600, piling).stays(stalledAt, "NoPodReady")

	tl.target.Pods[0].ReadySince = known.Of(tl.now)
	if tl.run(1, piling); meta.IsStatusConditionTrue(tl.scaler.Status.Conditions, v1alpha1.ConditionStalled) {
		t.Errorf("a Ready pod did not end it: %+v", tl.scaler.Status.Steps)
	}
}

func TestAStuckPartitionIsReportedAndNeitherGrowsNorSleeps(t *testing.T) {
	log := partitionedLog(append(shards(5, shard{}), shard{backlog: 5000, arriving: 1})...)
	tl := newTimeline(t, 1, atRate(5)).run(600, log)
	if tl.shows(v1alpha1.ConditionStalled, metav1.ConditionTrue, "PartitionStuck"); tl.fewest != 1 || tl.most != 1 {
		t.Errorf("want 1 throughout, got %d to %d", tl.fewest, tl.most)
	}
}

func TestTheBrokersLimitInFlightIsACeiling(t *testing.T) {
	limited := func(limit int64) outcome {
		return reads(source.Reading{Waiting: 200, InFlight: known.Of(limit), MaxInFlight: known.Of(limit)})
	}
	newTimeline(t, 1).run(1, limited(5)).ends(5, "MaxInFlight")
	newTimeline(t, 1).run(1, limited(100)).ends(30, "Threshold")
}

func TestWorkersThatRejectEverythingAreStalled(t *testing.T) {
	redelivered := 0.0
	tl := newTimeline(t, 3, byDeadline)
	rejecting := func() (source.Reading, error) {
		redelivered += 500
		return source.Reading{Waiting: 5000, InFlight: known.Of[int64](3), Done: known.Of(0.0), Redelivered: known.Of(redelivered)}, nil
	}
	tl.run(25, rejecting).shows(v1alpha1.ConditionStalled, metav1.ConditionTrue, "NothingCompletes")
	if stalledAt := tl.target.Replicas; tl.run(200, rejecting).most > stalledAt || tl.scaler.Status.Sources[0].Learned.ReplicaRate != nil {
		t.Errorf("grew from %d to %d, or learned from redeliveries: %+v", stalledAt, tl.most, tl.scaler.Status.Sources[0].Learned)
	}
}

func TestLatenessIsReported(t *testing.T) {
	tl := newTimeline(t, 1, atRate(5)).run(1, nothingPending)
	tl.run(29, pendingOf(10, 1)).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionTrue, "OnTime")
	tl.run(1, pendingOf(10, 1)).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionUnknown, "NearlyLate")
	tl.run(1, pendingOf(10, 1)).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionFalse, "Late")
	if wait := tl.scaler.Status.Sources[0].OldestWait.Or(0); wait != 31*time.Second {
		t.Errorf("the oldest wait is %s, want 31s", wait)
	}
	tl.run(1, brokerDown).shows(v1alpha1.ConditionDeadlineMet, metav1.ConditionUnknown, "SourceUnavailable")
}

func TestAdvice(t *testing.T) {
	newTimeline(t, 1, byDeadline).run(1, reads(source.Reading{DoneLag: 30 * time.Second})).shows(v1alpha1.ConditionAdvice, metav1.ConditionTrue, "MaxWaitTooShort")

	tl := newTimeline(t, 4, byDeadline)
	tl.target.GracePeriod = known.Of(30 * time.Second)
	tl.run(120, pendingOf(0, 4)).stays(4, "InFlight").shows(v1alpha1.ConditionAdvice, metav1.ConditionTrue, "WorkOutlastsGracePeriod")
}

func TestPartitionsThatWaitTheirTurnAreNotStuck(t *testing.T) {
	// The one replica works through the first partition before it touches the others.
	tl := newTimeline(t, 1, atRate(5)).annotate(v1alpha1.PausedAnnotation, "true")
	tl.run(300, partitionedLog(append(shards(5, shard{backlog: 5000}), shard{backlog: 5000, completing: 5})...))
	if wanted := *tl.scaler.Status.WantedReplicas; wanted != 6 {
		t.Errorf("want a replica for each partition, got %+v", tl.scaler.Status.Steps)
	}
}
