package e2e

import (
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/fixture"
)

// pendingPerReplica stands in for a CPU metric, which the local cluster does not have.
func pendingPerReplica(scaler string, each int64) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{Type: autoscalingv2.ExternalMetricSourceType, External: &autoscalingv2.ExternalMetricSource{
		Metric: autoscalingv2.MetricIdentifier{
			Name: v1alpha1.MetricPending, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.ScalerSelectorLabel: scaler}},
		},
		Target: autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: resource.NewQuantity(each, resource.DecimalSI)},
	}}
}

func TestAnAddedMetricWinsUntilAPause(t *testing.T) {
	f := fixture.New(t)
	app := f.NewApp("resize")
	app.Scaler.Spec.HPA = &v1alpha1.HPA{Metrics: []autoscalingv2.MetricSpec{pendingPerReplica("resize", fixture.PerReplica/2)}}
	app.HoldAt(2)
	app.Create().AwaitReplicas(4)
	app.AwaitDesired(2)
	app.StaysAt(4, 3*fixture.HPAPeriod)

	setPause(f, app, "3")
	app.AwaitReplicas(3)
	app.StaysAt(3, 3*fixture.HPAPeriod)

	setPause(f, app, "false")
	app.Update(func(scaler *v1alpha1.Scaler) { scaler.Spec.HPA = nil })
	app.AwaitReplicas(2)
}

func TestAnAddedBehaviorReplacesOneDirection(t *testing.T) {
	f := fixture.New(t)
	app := f.NewApp("resize")
	app.Scaler.Spec.MinReplicas = 1
	app.Scaler.Spec.HPA = &v1alpha1.HPA{Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{
		ScaleDown: &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: new(int32(3600))},
	}}
	app.Create().AwaitReplicas(1)
	app.HoldAt(7)
	app.AwaitReplicas(7)
	app.Release()
	app.AwaitDesired(1)
	app.StaysAt(7, 3*fixture.HPAPeriod)

	app.Update(func(scaler *v1alpha1.Scaler) { scaler.Spec.HPA = nil })
	app.AwaitReplicas(1)
}

func TestARefusedAdditionLeavesTheLastHPAWorking(t *testing.T) {
	f := fixture.New(t)
	app := runningAt(f.NewApp("resize"), 2)
	app.Update(func(scaler *v1alpha1.Scaler) {
		scaler.Spec.HPA = &v1alpha1.HPA{Metrics: []autoscalingv2.MetricSpec{{Type: autoscalingv2.ResourceMetricSourceType}}}
	})
	app.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, "HPARefused", "spec.metrics[1].resource")
	app.HoldAt(4)
	app.AwaitReplicas(4)
	setPause(f, app, "true")
	awaitHPABounds(f, app, 4, 4)
}

func TestTheGeneratedHPAIsMendedAndGoesWithItsScaler(t *testing.T) {
	f := fixture.New(t)
	app := f.NewApp("resize")
	app.Scaler.Name = strings.Repeat("long", 16)[:63]
	runningAt(app, 2)
	name := app.AwaitHPA().Name
	f.Kubectl("patch", "hpa", name, "--patch", `{"spec":{"maxReplicas":3}}`)
	awaitHPABounds(f, app, 1, fixture.MaxReplicas)
	f.Kubectl("delete", "hpa", name, "--wait=false")
	app.HoldAt(5)
	app.AwaitReplicas(5)

	f.Delete(app.Scaler)
	f.Eventually("the HPA is gone", func() error { return fixture.Equal(len(listHPAs(f)), 0) })
	app.StaysAt(5, 2*fixture.HPAPeriod)
}

func TestAnOrphanedHPAIsReplaced(t *testing.T) {
	f := fixture.New(t)
	app := f.NewApp("resize")
	heir := app.Scaler.DeepCopy()
	runningAt(app, 2)
	f.Kubectl("delete", "scaler", app.Name, "--cascade=orphan")
	f.Check(fixture.Equal(len(listHPAs(f)), 1))

	heir.Name, app.Scaler = "heir", heir
	f.Create(heir)
	app.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "GeneratedHPA", "weir-heir-")
	app.HoldAt(4)
	app.AwaitReplicas(4)
	f.Check(fixture.Equal(len(listHPAs(f)), 1))
}

func TestTheUsersHPAIsChecked(t *testing.T) {
	f := fixture.New(t)
	app := runningAt(f.NewApp("resize"), 2)
	app.Update(func(scaler *v1alpha1.Scaler) { scaler.Spec.HPA = &v1alpha1.HPA{Name: "by-hand"} })
	app.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, "HPANotFound", `"by-hand"`)

	f.Check(f.Apply(strings.Replace(handWrittenHPA, "name: resize}", "name: crop}", 1)))
	app.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, "HPAWrongTarget", `Deployment "crop"`)
	f.Check(f.Apply(strings.Replace(handWrittenHPA, "scaler: resize", "scaler: crop", 1)))
	app.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, "HPAWrongMetric", "scaler=resize")
	f.Check(f.Apply(handWrittenHPA))
	app.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "UserHPA")
	app.AwaitCondition(v1alpha1.ConditionHPAMayOverride, metav1.ConditionTrue, "no behavior")
	expectCounts(f, app, 0, 2)
}

func TestTheControllerWritesOnlyOnChange(t *testing.T) {
	f := fixture.Exclusive(t)
	app := runningAt(f.NewApp("resize"), 2)
	awaitWrite(app, "Wake")
	// The API server's own counters see even a write that changes nothing.
	writes := func() string {
		var counters []string
		for line := range strings.Lines(f.Kubectl("get", "--raw=/metrics")) {
			if fixture.Contains(line, "apiserver_request_total", `resource="horizontalpodautoscalers"`, `subresource=""`, `verb="PUT"`) == nil ||
				fixture.Contains(line, "apiserver_request_total", `resource="scalers"`, `verb="PATCH"`) == nil {
				counters = append(counters, line)
			}
		}
		return strings.Join(counters, "")
	}
	app.StaysAt(2, 2*fixture.HPAPeriod)
	before := writes()
	f.Check(fixture.Contains(before, `verb="PATCH"`))
	app.HoldAt(5)
	app.AwaitReplicas(5)
	f.Check(fixture.Equal(writes(), before))
}
