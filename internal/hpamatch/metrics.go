package hpamatch

import (
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// figures are the metrics from which an HPA can work out a count of its own.
var figures = []string{v1alpha1.MetricPending, v1alpha1.MetricArrivalRate, v1alpha1.MetricProcessingRate, v1alpha1.MetricBufferUsage}

// FollowsScaler reports whether an HPA has the metric that takes it to a Scaler's count.
func FollowsScaler(hpa *autoscalingv2.HorizontalPodAutoscaler, scaler string) bool {
	return FollowsByObjectMetric(hpa, scaler) || slices.ContainsFunc(hpa.Spec.Metrics, func(metric autoscalingv2.MetricSpec) bool {
		external := metric.External
		return external != nil && strings.EqualFold(external.Metric.Name, v1alpha1.MetricDesiredReplicas) && onePerReplica(external.Target) &&
			selected(external.Metric.Selector, v1alpha1.ScalerSelectorLabel) == scaler
	})
}

// FollowsByObjectMetric reports whether an HPA reads a Scaler's count from the custom metrics API.
func FollowsByObjectMetric(hpa *autoscalingv2.HorizontalPodAutoscaler, scaler string) bool {
	return slices.ContainsFunc(hpa.Spec.Metrics, func(metric autoscalingv2.MetricSpec) bool {
		object := metric.Object
		return describes(object, scaler) && object.Metric.Name == v1alpha1.MetricDesiredReplicas && onePerReplica(object.Target)
	})
}

// FigureRead returns the first of a Scaler's figures, such as pending, that an HPA scales on, and
// whether it asks for it as an Object metric. The name is empty if Weir would serve it none.
func FigureRead(hpa *autoscalingv2.HorizontalPodAutoscaler, scaler *v1alpha1.Scaler) (name string, asObject bool) {
	for _, metric := range hpa.Spec.Metrics {
		external := metric.External
		switch {
		case describes(metric.Object, scaler.Name) && served(metric.Object.Metric, scaler):
			return metric.Object.Metric.Name, true
		case external != nil && selected(external.Metric.Selector, v1alpha1.ScalerSelectorLabel) == scaler.Name && served(external.Metric, scaler):
			return external.Metric.Name, false
		}
	}
	return "", false
}

// served reports whether a metric is a figure, and selects by nothing that the Scaler lacks.
func served(metric autoscalingv2.MetricIdentifier, scaler *v1alpha1.Scaler) bool {
	selector, err := metav1.LabelSelectorAsSelector(metric.Selector)
	if err != nil || !slices.Contains(figures, strings.ToLower(metric.Name)) {
		return false
	}
	source := selected(metric.Selector, v1alpha1.SourceSelectorLabel)
	hasSource := slices.ContainsFunc(scaler.Spec.Sources, func(s v1alpha1.Source) bool { return s.Name == source })
	requirements, _ := selector.Requirements()
	return !slices.ContainsFunc(requirements, func(required labels.Requirement) bool {
		return required.Key() != v1alpha1.ScalerSelectorLabel && (required.Key() != v1alpha1.SourceSelectorLabel || !hasSource)
	})
}

// selected is the one value that a selector allows for a label, or empty.
func selected(selector *metav1.LabelSelector, label string) string {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return ""
	}
	value, _ := parsed.RequiresExactMatch(label)
	return value
}

func describes(object *autoscalingv2.ObjectMetricSource, scaler string) bool {
	return object != nil && object.DescribedObject == autoscalingv2.CrossVersionObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Scaler", Name: scaler}
}

func onePerReplica(target autoscalingv2.MetricTarget) bool {
	return target.AverageValue != nil && target.AverageValue.CmpInt64(1) == 0
}
