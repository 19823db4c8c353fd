package view

import (
	"fmt"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/internal/hpamatch"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/target"
)

type autoscaler = autoscalingv2.HorizontalPodAutoscaler

func hpaOn(name, metric, selector string) autoscaler {
	parsed, _ := metav1.ParseToLabelSelector(selector)
	return autoscaler{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		Metrics: []autoscalingv2.MetricSpec{{External: &autoscalingv2.ExternalMetricSource{
			Metric: autoscalingv2.MetricIdentifier{Name: metric, Selector: parsed},
			Target: autoscalingv2.MetricTarget{AverageValue: new(resource.MustParse("1"))},
		}}},
	}}
}

func TestTheHPAsOnATargetAreToldApart(t *testing.T) {
	leftBehind := func(name string, owners int) autoscaler {
		hpa := hpaOn(name, "desired-replicas", "scaler=old")
		hpa.Labels, hpa.OwnerReferences = map[string]string{hpamatch.ScalerLabel: "old"}, make([]metav1.OwnerReference, owners)
		return hpa
	}
	pending := hpaOn("mine", "pending", "scaler=resize")
	for name, c := range map[string]struct {
		hpas  []autoscaler
		asked *v1alpha1.HPA
		want  string
	}{
		"on pending, named":        {[]autoscaler{pending}, &v1alpha1.HPA{Name: "mine"}, "independent"},
		"on pending, unnamed":      {[]autoscaler{pending}, nil, "independent"},
		"on one source's rate":     {[]autoscaler{hpaOn("mine", "arrival-rate", "scaler=resize,source=jobs")}, nil, "independent"},
		"on the count, unnamed":    {[]autoscaler{hpaOn("mine", "desired-replicas", "scaler=resize")}, nil, "follows"},
		"on a misspelt source":     {[]autoscaler{hpaOn("mine", "pending", "scaler=resize,source=jbos")}, nil, "rival mine"},
		"on another Scaler":        {[]autoscaler{hpaOn("mine", "pending", "scaler=crop")}, nil, "rival mine"},
		"KEDA's":                   {[]autoscaler{hpaOn("keda", "s0-redis-jobs", "scaledobject.keda.sh/name=resize")}, nil, "rival keda"},
		"beside a second":          {[]autoscaler{pending, hpaOn("two", "cpu", "")}, nil, "rival two"},
		"where spec.hpa adds":      {[]autoscaler{pending}, &v1alpha1.HPA{Metrics: make([]autoscalingv2.MetricSpec, 1)}, "rival mine"},
		"an orphan":                {[]autoscaler{leftBehind("weir-old-0a1b2c", 0)}, nil, "1 orphaned"},
		"one that has its owner":   {[]autoscaler{leftBehind("weir-old-0a1b2c", 1)}, nil, "rival weir-old-0a1b2c"},
		"a user's copy of Weir's":  {[]autoscaler{leftBehind("weir-old-copy", 0)}, nil, "rival weir-old-copy"},
		"an orphan that was named": {[]autoscaler{leftBehind("weir-old-0a1b2c", 0)}, &v1alpha1.HPA{Name: "weir-old-0a1b2c"}, "0 orphaned"},
	} {
		var s Snapshot
		s.Scaler = &v1alpha1.Scaler{ObjectMeta: metav1.ObjectMeta{Name: "resize"}, Spec: v1alpha1.ScalerSpec{HPA: c.asked, Sources: []v1alpha1.Source{{Name: "jobs"}}}}
		s.sortHPAs(c.hpas)
		got := fmt.Sprint(len(s.Orphans), " orphaned")
		switch hpa, attached := s.HPA.Get(); {
		case s.Rival != "":
			got = "rival " + s.Rival
		case hpa.Independent:
			got = "independent"
		case attached && !hpa.Generated:
			got = "follows"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheHPAControllerIsKnownByTheStatusThatItWrites(t *testing.T) {
	hpa := &autoscaler{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "kubectl"}, {Manager: "k3s", Subresource: "status"}}}}
	for range 2 {
		if _, err := hpamatch.Trim(hpa); err != nil {
			t.Fatal(err)
		}
	}
	for manager, want := range map[string]bool{"k3s": true, "kubectl": false, "kube-controller-manager": false} {
		if got := (&Snapshot{Own: hpa, Target: target.State{Writer: manager, WrittenThroughScale: true}}).WrittenByHPA(); got != want {
			t.Errorf("%s: got %t", manager, got)
		}
	}
}

func TestAnHPAWithAHugeTargetCanBeCompared(t *testing.T) {
	hpa := hpaOn("mine", "desired-replicas", "scaler=resize")
	hpa.Spec.Metrics[0].External.Target.AverageValue = new(resource.MustParse("1e999999999"))
	if _, err := hpamatch.Trim(&hpa); err != nil || hpamatch.FollowsScaler(&hpa, "resize") {
		t.Errorf("it follows the Scaler, or: %v", err)
	}
}
