package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/fixture"
	"github.com/weir-autoscaler/weir/test/worker"
)

// chainStages makes each stage pass its messages to the next, and says so in its Scaler.
func chainStages(stages ...*fixture.App) {
	for i, stage := range stages {
		stage.SetEnv(worker.EnvServiceTime, "10ms")
		if i+1 < len(stages) {
			stage.SetEnv(worker.EnvOutput, stages[i+1].Name)
			stage.Scaler.Spec.Downstream = []v1alpha1.Edge{{Name: stages[i+1].Name}}
		}
	}
}

func TestAJamShedsTheStageBeforeItHoldsTheRestAndClears(t *testing.T) {
	f := fixture.New(t)
	first, middle, last := f.NewApp("decode"), f.NewBoundedApp("resize", 300), f.NewBoundedApp("store", 50)
	chainStages(first, middle, last)
	first.Scaler.Spec.MaxReplicas, middle.Scaler.Spec.MaxReplicas = 4, 4
	first.Scaler.Spec.HPA = &v1alpha1.HPA{Metrics: []autoscalingv2.MetricSpec{pendingPerReplica(first.Name, fixture.PerReplica)}}
	middle.Scaler.Spec.Pace.Down.Cooldown = v1alpha1.NewDuration(2 * time.Second)
	first.HoldAt(2)
	middle.HoldAt(15)
	last.Jam()
	last.Create()
	first.Create().AwaitReplicas(2)
	middle.Create().AwaitReplicas(4)

	middle.Release()
	last.AwaitMetric(v1alpha1.MetricBufferUsage, 1)
	middle.AwaitCondition(v1alpha1.ConditionHeld, metav1.ConditionTrue, `"store"`)
	first.AwaitCondition(v1alpha1.ConditionHeld, metav1.ConditionTrue, `"store"`)
	f.AwaitEvent("Scaler", first.Name, "Held", `"store"`)
	awaitSeries(f, f.Cluster.Weir.Adapters()[0],
		fmt.Sprintf(`weir_scaler_held{cause_scaler="store",cause_source="main",namespace=%q,scaler="decode"}`, f.Namespace), 1)
	awaitHPABounds(f, first, 1, 2)

	// Both the policy and the added metric now ask for 10.
	first.HoldAt(10)
	first.AwaitMetric(v1alpha1.MetricPending, 100)
	first.StaysAt(2, 4*fixture.HPAPeriod)
	middle.AwaitReplicas(1)
	last.AwaitReplicas(5)
	if counts := middle.Counts(); slices.Max(counts) != 4 || slices.Contains(counts[1:], 0) {
		t.Errorf("the middle stage went through %v", counts)
	}

	last.Release()
	first.AwaitReplicas(4)
	first.Release()
	first.AwaitFinished(100)
	middle.AwaitFinished(250)
	last.AwaitFinished(250)
	for _, stage := range []*fixture.App{first, middle, last} {
		stage.AwaitReplicas(0)
		if waiting, inFlight, err := stage.Queue.Depth(t.Context()); err != nil || waiting+inFlight != 0 {
			t.Errorf("%s is left with %d waiting and %d in flight (%v)", stage.Name, waiting, inFlight, err)
		}
	}
	f.AwaitEvent("Scaler", first.Name, "Released")
}

func TestAHoldIsLiftedAfterACrash(t *testing.T) {
	f := fixture.Exclusive(t)
	first, last := f.NewApp("decode"), f.NewBoundedApp("store", 20)
	chainStages(first, last)
	first.Scaler.Spec.MaxReplicas = 4
	first.HoldAt(2)
	last.Jam()
	last.Create()
	first.Create().AwaitReplicas(2)
	last.HoldAt(2)
	awaitHPABounds(f, first, 1, 2)

	weir := f.Cluster.Weir.Replicas()
	for _, replica := range weir {
		replica.Kill()
	}
	last.Release()
	first.HoldAt(4)
	for _, replica := range weir {
		f.Check(replica.Restart(t.Context()))
	}
	first.AwaitReplicas(4)
	awaitHPABounds(f, first, 1, 4)
	first.AwaitCondition(v1alpha1.ConditionHeld, metav1.ConditionFalse)
	expectCounts(f, first, 0, 2, 4)
}

func TestASleepingPipelineWakesStageByStageAndSleepsAgain(t *testing.T) {
	f := fixture.New(t)
	stages := []*fixture.App{f.NewApp("decode"), f.NewBoundedApp("resize", 100), f.NewBoundedApp("store", 100)}
	chainStages(stages...)
	for _, stage := range stages {
		stage.Jam()
		stage.Create()
	}
	for _, stage := range stages {
		stage.AwaitDesired(0)
	}

	stages[0].Publish(20)
	for i, stage := range stages {
		stage.AwaitReplicas(2)
		for _, later := range stages[i+1:] {
			expectCounts(f, later, 0)
		}
		stage.Release()
	}
	for _, stage := range stages {
		stage.AwaitFinished(20)
		stage.AwaitReplicas(0)
	}
}

func TestADownstreamThatCannotBeSeenHoldsNothingAndIsNamed(t *testing.T) {
	f := fixture.New(t)
	first, last := f.NewApp("decode"), f.NewApp("store")
	chainStages(first, last)
	first.HoldAt(2)
	first.Create().AwaitReplicas(2)
	first.AwaitCondition(v1alpha1.ConditionDownstreamVisible, metav1.ConditionFalse, `"store" does not exist`)

	last.HoldAt(2)
	last.Create()
	first.AwaitCondition(v1alpha1.ConditionDownstreamVisible, metav1.ConditionFalse, `"store" has no bounded buffer`)
	first.HoldAt(3)
	first.AwaitReplicas(3)

	last.Update(func(scaler *v1alpha1.Scaler) {
		scaler.Spec.Sources[0].Buffer = &v1alpha1.Buffer{Length: new(int64(20))}
	})
	first.AwaitCondition(v1alpha1.ConditionDownstreamVisible, metav1.ConditionTrue)
	first.AwaitCondition(v1alpha1.ConditionHeld, metav1.ConditionTrue, `"store"`)

	last.Update(func(scaler *v1alpha1.Scaler) { scaler.Spec.Sources[0].JetStream.Stream = "mistyped" })
	first.AwaitCondition(v1alpha1.ConditionDownstreamVisible, metav1.ConditionFalse, `"store" has no current reading`)
	first.HoldAt(5)
	first.AwaitReplicas(5)
}

func TestOneFailingSourceLetsTheOthersRaiseTheCountButNotLowerIt(t *testing.T) {
	f := fixture.New(t)
	app := f.NewApp("resize")
	broken := *app.Scaler.Spec.Sources[0].DeepCopy()
	broken.Name, broken.JetStream.Stream, broken.Auth = "retries", "retries", &v1alpha1.Auth{SecretName: "retries"}
	app.Scaler.Spec.Sources = append(app.Scaler.Spec.Sources, broken)
	app.HoldAt(3)
	app.Create().AwaitReplicas(3)
	app.AwaitCondition(v1alpha1.ConditionSourcesAvailable, metav1.ConditionFalse, "retries")
	if total, err := app.Metric(v1alpha1.MetricPending); err == nil {
		t.Errorf("pending is served as %v though a source is unknown", total)
	}
	f.Eventually("the working source's figure is served", func() error {
		values, err := f.Cluster.ExternalMetric(t.Context(), f.Namespace, v1alpha1.MetricPending, "scaler=resize,source=main")
		return fixture.Equal(fmt.Sprint(values, err), "[30] <nil>")
	})
	app.Release()
	app.AwaitFinished(30)
	app.StaysAt(3, fixture.Settle)

	retries, err := f.NATS().CreateQueue(t.Context(), "retries", 0)
	f.Check(err)
	f.Check(retries.Publish(t.Context(), 5*fixture.PerReplica))
	createCredentials(f, "retries", map[string]string{"username": "weir", "password": "any"})
	app.AwaitReplicas(5)
	app.AwaitCondition(v1alpha1.ConditionSourcesAvailable, metav1.ConditionTrue)
	app.AwaitMetric(v1alpha1.MetricPending, 50)
}
