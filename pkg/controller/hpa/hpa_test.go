package hpa

import (
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/controller/registration"
)

type autoscaler = autoscalingv2.HorizontalPodAutoscaler

func newScaler(hpa *v1alpha1.HPA) *v1alpha1.Scaler {
	return &v1alpha1.Scaler{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "resize", UID: "1"},
		Spec: v1alpha1.ScalerSpec{
			ScaleTargetRef: v1alpha1.TargetRef{APIVersion: "apps/v1", Kind: "Deployment", Name: "resize"},
			MaxReplicas:    50, HPA: hpa,
		},
	}
}

func mustGenerate(t *testing.T, scaler *v1alpha1.Scaler) *autoscaler {
	t.Helper()
	hpa, err := generate(scaler, registration.External, 1, 50)
	if err != nil {
		t.Fatal(err)
	}
	return hpa
}

func TestTheLongestScalerNameGivesAValidHPA(t *testing.T) {
	scaler := newScaler(nil)
	scaler.Name = strings.Repeat("a", 63)
	hpa := mustGenerate(t, scaler)
	if faults := validation.IsDNS1123Subdomain(hpa.Name); len(faults) > 0 {
		t.Error(faults)
	}
	if scaler.UID = "2"; mustGenerate(t, scaler).Name == hpa.Name {
		t.Error("two Scalers have the same HPA")
	}
}

func TestUpToDate(t *testing.T) {
	slowDown := &v1alpha1.HPA{Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{
		ScaleDown: &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: new(int32(60))},
	}}
	for name, c := range map[string]struct {
		edit func(*autoscaler)
		want bool
	}{
		"as asked":          {func(*autoscaler) {}, true},
		"tolerance dropped": {func(h *autoscaler) { h.Spec.Behavior.ScaleUp.Tolerance = nil }, true},
		"defaults filled":   {func(h *autoscaler) { h.Spec.Behavior.ScaleDown.Policies = h.Spec.Behavior.ScaleUp.Policies }, true},
		"other bounds":      {func(h *autoscaler) { h.Spec.MaxReplicas = 9 }, false},
		"a metric added":    {func(h *autoscaler) { h.Spec.Metrics = append(h.Spec.Metrics, h.Spec.Metrics[0]) }, false},
		"a window edited":   {func(h *autoscaler) { h.Spec.Behavior.ScaleUp.StabilizationWindowSeconds = new(int32(9)) }, false},
		"behavior removed":  {func(h *autoscaler) { h.Spec.Behavior = nil }, false},
	} {
		stored := mustGenerate(t, newScaler(slowDown))
		if c.edit(stored); upToDate(stored, mustGenerate(t, newScaler(slowDown))) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
	stored := mustGenerate(t, newScaler(slowDown))
	slowDown.Behavior.ScaleDown.StabilizationWindowSeconds = nil
	if upToDate(stored, mustGenerate(t, newScaler(slowDown))) {
		t.Error("a field that left the spec stays in the HPA")
	}
}

func TestBoundsThatAdmissionAltersAreReported(t *testing.T) {
	scaler := newScaler(nil)
	stored, wanted := mustGenerate(t, scaler), mustGenerate(t, scaler)
	if got := checkGenerated(scaler, registration.External, stored, wanted); got.override.Message != "" {
		t.Errorf("got %+v", got)
	}
	stored.Spec.MinReplicas = new(int32(2))
	if got := checkGenerated(scaler, registration.External, stored, wanted); got.override.Reason != "HPAAltered" {
		t.Errorf("got %+v", got)
	}
}

func TestCheckUserHPA(t *testing.T) {
	onPending := func(h *autoscaler) { h.Spec.Metrics[0].External.Metric.Name = v1alpha1.MetricPending }
	addMetric := func(h *autoscaler) { h.Spec.Metrics = append(h.Spec.Metrics, autoscalingv2.MetricSpec{}) }
	for name, c := range map[string]struct {
		edit                     func(*autoscaler)
		paused, reason, override string
	}{
		"standard":                    {func(*autoscaler) {}, "true", reasonUserHPA, ""},
		"another target":              {func(h *autoscaler) { h.Spec.ScaleTargetRef.Kind = "StatefulSet" }, "false", reasonHPAWrongTarget, ""},
		"another Scaler":              {func(h *autoscaler) { h.Spec.Metrics[0] = desiredReplicasMetric("crop", registration.External) }, "false", reasonHPAWrongMetric, ""},
		"another Scaler as an object": {func(h *autoscaler) { h.Spec.Metrics[0] = desiredReplicasMetric("crop", registration.Custom) }, "false", reasonHPAWrongMetric, ""},
		"no selector":                 {func(h *autoscaler) { h.Spec.Metrics[0].External.Metric.Selector = nil }, "false", reasonHPAWrongMetric, ""},
		"half the count":              {func(h *autoscaler) { h.Spec.Metrics[0].External.Target.AverageValue = new(resource.MustParse("2")) }, "false", reasonHPAWrongMetric, ""},
		"on pending":                  {onPending, "false", reasonUserHPAOwnCount, ""},
		"on pending, and paused":      {onPending, "true", reasonUserHPAOwnCount, "the paused annotation"},
		"on pending, and paused at 0": {onPending, "0", reasonUserHPAOwnCount, ""},
		"no behavior":                 {func(h *autoscaler) { h.Spec.Behavior = nil }, "false", reasonUserHPA, "no behavior"},
		"another metric":              {addMetric, "false", reasonUserHPA, ""},
		"and a pause":                 {addMetric, "up", reasonUserHPA, "another metric"},
		"narrow bounds":               {func(h *autoscaler) { h.Spec.MaxReplicas = 5 }, "9", reasonUserHPA, "cannot pause at 9"},
	} {
		scaler, hpa := newScaler(&v1alpha1.HPA{Name: "mine"}), mustGenerate(t, newScaler(nil))
		scaler.Annotations = map[string]string{v1alpha1.PausedAnnotation: c.paused}
		c.edit(hpa)
		got := checkUserHPA(scaler, hpa)
		if got.reason != c.reason || !strings.Contains(got.override.Message, c.override) || (got.override.Message == "") != (c.override == "") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
