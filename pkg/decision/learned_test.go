package decision

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// slowToStart has learned a rate of 5 and a start-up of 2 minutes, for a maxWait of 30s.
func slowToStart(t *testing.T, replicas int32) *timeline {
	tl := newTimeline(t, replicas, byDeadline)
	tl.podsNeverReady = true
	tl.scaler.Status.Sources = []v1alpha1.SourceStatus{{Name: "main", Learned: v1alpha1.SourceLearned{ReplicaRate: new(5.0)}}}
	tl.scaler.Status.Learned.StartupTime = v1alpha1.NewDuration(2 * time.Minute)
	for i := range tl.target.Pods {
		tl.target.Pods[i].Restarted = true // Their instant start must teach nothing.
	}
	tl.restart()
	return tl
}

func TestAReserveSurvivesAHandoverInAFewBytes(t *testing.T) {
	tl := slowToStart(t, 20)
	second, done := 0, 0.0
	surging := func() (source.Reading, error) {
		if second++; second%300 < 30 {
			done += 80
		}
		done += 10
		return source.Reading{InFlight: known.Of[int64](20), Done: known.Of(done)}, nil
	}
	before := tl.run(3000-100, surging).scaler.Status.Sources[0]
	if stored, err := json.Marshal(before.Learned); err != nil || before.ReserveReplicas == 0 || len(stored) > 300 {
		t.Fatalf("it has a reserve of %d, and stores %s: %v", before.ReserveReplicas, stored, err)
	}
	tl.restart()
	if after := tl.run(20, surging).scaler.Status.Sources[0]; *after.WantedReplicas < *before.WantedReplicas-1 || *after.WantedReplicas > *before.WantedReplicas+1 {
		t.Errorf("it wanted %d before the handover, and %d after", *before.WantedReplicas, *after.WantedReplicas)
	}
}

func TestABatchIsExpectedByANewOwnerToo(t *testing.T) {
	tl := slowToStart(t, 0)
	done := 0.0
	arriving := func(perSecond float64) outcome {
		return func() (source.Reading, error) {
			done += perSecond
			return source.Reading{InFlight: known.Of[int64](0), Done: known.Of(done)}, nil
		}
	}
	for range 3 {
		tl.run(590, arriving(0)).run(10, arriving(100))
	}
	tl.run(300, arriving(0)).ends(0, "Idle").restart()
	tl.run(160, arriving(0)).stays(0, "Idle").run(10, arriving(0)).ends(6, "NextBatch")
	if ready := tl.scaler.Status.Sources[0].BatchReplicas; ready != 6 {
		t.Errorf("status says that %d stand ready", ready)
	}
	tl.annotate(v1alpha1.RelearnAnnotation, "1")
	if tl.run(1, arriving(0)).scaler.Status.Sources[0].Learned.Batches != nil {
		t.Error("relearn kept the batches")
	}
}

func TestAnOldestAgeIsAMeasurementFromTheFirstReading(t *testing.T) {
	tl := newTimeline(t, 1, byDeadline).run(1, reads(source.Reading{Waiting: 10, OldestAge: known.Of(time.Minute)}))
	if tl.shows(v1alpha1.ConditionDeadlineMet, "False", "Late"); tl.scaler.Status.Sources[0].OldestWait.Or(0) != time.Minute {
		t.Errorf("got %+v", tl.scaler.Status.Sources[0])
	}
}
