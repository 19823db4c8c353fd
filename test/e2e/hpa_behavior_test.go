package e2e

import (
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/fixture"
)

func TestSleepKeepsToTheScaleDownPolicy(t *testing.T) {
	f := fixture.New(t)
	app := f.NewApp("drain")
	app.Scaler.Spec.HPA = &v1alpha1.HPA{Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{
		StabilizationWindowSeconds: new(int32(0)),
		Policies:                   []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PodsScalingPolicy, Value: 1, PeriodSeconds: 6}},
	}}}
	runningAt(app, 4)
	app.Release()
	f.AwaitEvent("Scaler", app.Name, "ScaleDownLimited", "spec.hpa.behavior.scaleDown")
	app.AwaitReplicas(0)
	expectCounts(f, app, 0, 4, 3, 2, 1, 0)

	app.HoldAt(3)
	app.AwaitReplicas(3)
	setPause(f, app, "1")
	app.AwaitReplicas(1)
	f.AwaitEvent("Scaler", app.Name, "BehaviorOverridden", "from 3 to 1", "does not limit this change")
	app.AwaitCondition(v1alpha1.ConditionPaused, metav1.ConditionTrue)
}
