package overview

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/internal/plugin/survey"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

func workload(name string, usage float64, downstream ...string) survey.Workload {
	scaler := &v1alpha1.Scaler{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	scaler.Spec.Sources = []v1alpha1.Source{{Name: "main"}}
	for _, next := range downstream {
		scaler.Spec.Downstream = append(scaler.Spec.Downstream, v1alpha1.Edge{Name: next})
	}
	pending := new(int64(100 * usage))
	scaler.Status = v1alpha1.ScalerStatus{
		Owner: "adapter", DesiredReplicas: new(int32(2)), Pending: pending, Reason: "Backlog",
		Sources: []v1alpha1.SourceStatus{{Name: "main", Pending: pending, BufferUsage: &usage, BufferFull: usage >= 0.9}},
	}
	return survey.Workload{Scaler: scaler, Owner: survey.Live, Target: survey.Target{Replicas: 2, Ready: known.Of[int32](1)}}
}

func TestOnlyTheLastFullBufferIsTheBottleneck(t *testing.T) {
	got := Render([]survey.Workload{
		workload("alone", 1), workload("audit", 0, "store"), workload("decode", 0.5, "resize", "typo"), workload("resize", 1, "store"), workload("store", 1),
	}, Options{Names: []string{"resize"}})
	want := `NAME     READY   DESIRED   PENDING   IN/S   OUT/S   OLDEST   REASON    STATE
resize   1/2     2         100       -      -       -        Backlog   OK

Pipeline in shop:
  audit           1/2 ready        0 pending     buffer 0%     blocked downstream
  └─▶ store       1/2 ready        100 pending   buffer 100%   ◀ BOTTLENECK: its buffer is full
  decode          1/2 ready        50 pending    buffer 50%    blocked downstream
  ├─▶ resize      1/2 ready        100 pending   buffer 100%   blocked downstream
  │   └─▶ store   see above
  └─▶ typo        no such Scaler
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestALongCycleShowsEachStageOnce(t *testing.T) {
	const stages = 100
	var ring []survey.Workload
	for i := range stages {
		ring = append(ring, workload(fmt.Sprint("s", i), 0, fmt.Sprint("s", (i+1)%stages)))
	}
	got := Render(ring, Options{})
	if strings.Count(got, "1/2 ready") != stages || strings.Count(got, "see above") != 1 || strings.Count(got, "Pipeline in") != 1 {
		t.Errorf("got:\n%s", got)
	}
}

func TestStaleAndUnknownFiguresAreShownAsSuch(t *testing.T) {
	stale, fresh := workload("old", 1), workload("new", 0, "old")
	stale.Owner, stale.Spec.Pool, stale.Status.WantedReplicas = survey.Dead, &v1alpha1.PoolRef{Name: "gpus"}, new(int32(7))
	stale.Status.Target = &v1alpha1.TargetStatus{Grant: &v1alpha1.PoolGrant{Replicas: new(int32(2))}}
	fresh.Status = v1alpha1.ScalerStatus{}
	got := strings.Join(strings.Fields(Render([]survey.Workload{fresh, stale}, Options{})), " ")
	if !strings.Contains(got, "new 1/2 - - - - - - - NoStatus") || !strings.Contains(got, "gpus:2/7 Backlog Stale") || strings.Contains(got, "BOTTLENECK") {
		t.Errorf("got: %s", got)
	}
}

func TestAnAssumedWaitIsMarkedAndNotOK(t *testing.T) {
	w := workload("list", 0.5)
	w.Status.Sources[0].Assumed.OldestWait = v1alpha1.NewDuration(13 * time.Second)
	w.Status.Conditions = []metav1.Condition{
		{Type: v1alpha1.ConditionSourcesAvailable, Status: metav1.ConditionTrue}, {Type: v1alpha1.ConditionDeadlineMet, Status: metav1.ConditionUnknown},
	}
	if got := strings.Join(strings.Fields(Render([]survey.Workload{w}, Options{})), " "); !strings.HasSuffix(got, "~13s Backlog MayBeLate") {
		t.Errorf("got: %s", got)
	}
}
