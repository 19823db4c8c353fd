package e2e

import (
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/fixture"
)

const handWrittenHPA = `
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: by-hand}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 30
  metrics:
  - type: External
    external:
      metric:
        name: desired-replicas
        selector: {matchLabels: {scaler: resize}}
      target: {type: AverageValue, averageValue: "1"}
`

func listHPAs(f *fixture.Fixture) []autoscalingv2.HorizontalPodAutoscaler {
	f.Helper()
	var list autoscalingv2.HorizontalPodAutoscalerList
	f.Check(f.Cluster.Client.List(f.Context(), &list, client.InNamespace(f.Namespace)))
	return list.Items
}

func TestAHandWrittenHPAWorksAndIsLeftAlone(t *testing.T) {
	f := fixture.New(t)
	f.Check(f.Apply(handWrittenHPA))
	written := listHPAs(f)[0]
	app := f.NewApp("resize")
	app.Scaler.Spec.HPA = &v1alpha1.HPA{Name: written.Name}
	app.HoldAt(2)
	app.Create().AwaitReplicas(2)
	app.AwaitReady()

	app.HoldAt(7)
	app.AwaitReplicas(7)
	f.AwaitEvent(hpaKind, written.Name, "SuccessfulRescale", "New size: 7;")
	app.Release()
	app.AwaitReplicas(0)

	hpas := listHPAs(f)
	if len(hpas) != 1 || !equality.Semantic.DeepEqual(hpas[0].Spec, written.Spec) || len(hpas[0].OwnerReferences)+len(hpas[0].Labels) > 0 {
		t.Errorf("want only the HPA as it was written, got %+v", hpas)
	}
}

func TestAHandWrittenHPAOnPendingIsSupported(t *testing.T) {
	f := fixture.New(t)
	f.Check(f.Apply(strings.NewReplacer("desired-replicas", "pending", `averageValue: "1"`, `averageValue: "5"`).Replace(handWrittenHPA)))
	app := f.NewApp("resize")
	app.HoldAt(2)
	app.Create().AwaitReplicas(4)
	app.AwaitDesired(2)
	app.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "UserHPAOwnCount", `"by-hand"`, `"pending"`)

	app.Update(func(scaler *v1alpha1.Scaler) {
		scaler.Spec.HPA, scaler.Spec.MaxReplicas = &v1alpha1.HPA{Name: "by-hand"}, 3
	})
	app.AwaitCondition(v1alpha1.ConditionHPAMayOverride, metav1.ConditionTrue, "spec.maxReplicas")
	app.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "UserHPAOwnCount")
	expectCounts(f, app, 0, 1, 4)
	f.Check(fixture.Equal(len(listHPAs(f)), 1))
	app.Release()
	app.AwaitReplicas(0)
}
