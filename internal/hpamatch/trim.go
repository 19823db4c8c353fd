package hpamatch

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/internal/quantity"
)

// Trim is the cache's transform for HPAs. What it leaves can be written back, once
// its managedFields are cleared.
func Trim(object any) (any, error) {
	hpa, ok := object.(*autoscalingv2.HorizontalPodAutoscaler)
	if !ok {
		return object, nil
	}
	status, managers := hpa.Status, hpa.ManagedFields
	hpa.ManagedFields, hpa.Status = nil, autoscalingv2.HorizontalPodAutoscalerStatus{}
	for _, entry := range managers {
		if entry.Subresource == "status" {
			hpa.ManagedFields = append(hpa.ManagedFields, metav1.ManagedFieldsEntry{Manager: entry.Manager, Subresource: entry.Subresource})
		}
	}
	if len(hpa.Spec.Metrics) > 1 {
		// A pool has to know what the other metrics ask for.
		hpa.Status.DesiredReplicas, hpa.Status.Conditions = status.DesiredReplicas, status.Conditions
	}
	for _, amount := range quantitiesOf(&hpa.Spec) {
		// Comparing 1e999999999 with anything never ends. Weir asks only whether a figure is 0 or 1.
		if amount != nil && quantity.Check(amount.String()) != nil {
			*amount = *resource.NewQuantity(2, resource.DecimalSI)
		}
	}
	return hpa, nil
}

// quantitiesOf includes a nil for each that is unset.
func quantitiesOf(spec *autoscalingv2.HorizontalPodAutoscalerSpec) (all []*resource.Quantity) {
	add := func(target autoscalingv2.MetricTarget) { all = append(all, target.Value, target.AverageValue) }
	for _, metric := range spec.Metrics {
		if metric.Object != nil {
			add(metric.Object.Target)
		}
		if metric.Pods != nil {
			add(metric.Pods.Target)
		}
		if metric.Resource != nil {
			add(metric.Resource.Target)
		}
		if metric.ContainerResource != nil {
			add(metric.ContainerResource.Target)
		}
		if metric.External != nil {
			add(metric.External.Target)
		}
	}
	if behavior := spec.Behavior; behavior != nil {
		for _, rules := range []*autoscalingv2.HPAScalingRules{behavior.ScaleUp, behavior.ScaleDown} {
			if rules != nil {
				all = append(all, rules.Tolerance)
			}
		}
	}
	return all
}
