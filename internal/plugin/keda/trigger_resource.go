package keda

import (
	"cmp"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/weir-autoscaler/weir/internal/kedatrigger"
	"github.com/weir-autoscaler/weir/internal/quantity"
)

// resourceMetric makes the HPA metric that KEDA makes of a cpu or memory trigger.
func resourceMetric(s *kedatrigger.Settings) autoscalingv2.MetricSpec {
	if s.MetricType != "" && s.Has("type") {
		s.RefusedByKEDA("metadata.type", "metricType is set too")
	}
	target := autoscalingv2.MetricTarget{Type: autoscalingv2.MetricTargetType(cmp.Or(s.MetricType, s.Text("type")))}
	switch text := s.Text("value"); target.Type {
	case autoscalingv2.UtilizationMetricType:
		percent, err := strconv.ParseUint(text, 10, 31)
		if err != nil || percent == 0 {
			s.Refuse("value must be a whole percentage, such as 60")
		}
		target.AverageUtilization = new(int32(percent))
	case autoscalingv2.AverageValueMetricType:
		if err := quantity.Check(text); err != nil {
			s.Refuse("value: %v", err)
			break
		}
		amount, err := resource.ParseQuantity(text)
		if err != nil || amount.Sign() <= 0 {
			s.Refuse("value must be a quantity, such as 500m or 1Gi")
		}
		target.AverageValue = &amount
	default:
		s.Refuse("metricType must be Utilization or AverageValue")
	}
	name := corev1.ResourceName(s.Type)
	if container := s.Text("containerName"); container != "" {
		return autoscalingv2.MetricSpec{
			Type:              autoscalingv2.ContainerResourceMetricSourceType,
			ContainerResource: &autoscalingv2.ContainerResourceMetricSource{Name: name, Container: container, Target: target},
		}
	}
	return autoscalingv2.MetricSpec{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{Name: name, Target: target}}
}
