package hpa

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/internal/hpamatch"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/controller/registration"
)

// digestAnnotation identifies the spec that was asked for. The stored one differs
// from it, since the API server fills in defaults and drops what it does not know.
const digestAnnotation = "autoscaling.weir.dev/spec-digest"

// generate returns the HPA that a Scaler should have.
func generate(scaler *v1alpha1.Scaler, api registration.API, lowest, highest int32) (*autoscalingv2.HorizontalPodAutoscaler, error) {
	ref := scaler.Spec.ScaleTargetRef
	spec := autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name},
		Metrics:        []autoscalingv2.MetricSpec{desiredReplicasMetric(scaler.Name, api)},
		// Weir does the pacing, so the HPA applies each count at once.
		Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{
			ScaleUp:   openRules(autoscalingv2.PodsScalingPolicy, 100000),
			ScaleDown: openRules(autoscalingv2.PercentScalingPolicy, 100),
		},
	}
	if extra := scaler.Spec.HPA.DeepCopy(); extra != nil {
		spec.Metrics = append(spec.Metrics, extra.Metrics...)
		if extra.Behavior != nil && extra.Behavior.ScaleUp != nil {
			spec.Behavior.ScaleUp = extra.Behavior.ScaleUp
		}
		if extra.Behavior != nil && extra.Behavior.ScaleDown != nil {
			spec.Behavior.ScaleDown = extra.Behavior.ScaleDown
		}
	}
	asked, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(asked)
	spec.MinReplicas, spec.MaxReplicas = &lowest, highest
	return &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: scaler.Namespace, Name: hpamatch.GeneratedName(scaler),
			Labels:      map[string]string{hpamatch.ScalerLabel: scaler.Name},
			Annotations: map[string]string{digestAnnotation: fmt.Sprintf("%x", digest[:8])},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: v1alpha1.GroupVersion.String(), Kind: "Scaler", Name: scaler.Name, UID: scaler.UID, Controller: new(true),
			}},
		},
		Spec: spec,
	}, nil
}

func desiredReplicasMetric(scaler string, api registration.API) autoscalingv2.MetricSpec {
	onePerReplica := autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: resource.NewQuantity(1, resource.DecimalSI)}
	if api == registration.Custom {
		return autoscalingv2.MetricSpec{
			Type: autoscalingv2.ObjectMetricSourceType,
			Object: &autoscalingv2.ObjectMetricSource{
				DescribedObject: autoscalingv2.CrossVersionObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Scaler", Name: scaler},
				Metric:          autoscalingv2.MetricIdentifier{Name: v1alpha1.MetricDesiredReplicas},
				Target:          onePerReplica,
			},
		}
	}
	return autoscalingv2.MetricSpec{
		Type: autoscalingv2.ExternalMetricSourceType,
		External: &autoscalingv2.ExternalMetricSource{
			Metric: autoscalingv2.MetricIdentifier{
				Name:     v1alpha1.MetricDesiredReplicas,
				Selector: &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.ScalerSelectorLabel: scaler}},
			},
			Target: onePerReplica,
		},
	}
}

func openRules(unit autoscalingv2.HPAScalingPolicyType, limit int32) *autoscalingv2.HPAScalingRules {
	return &autoscalingv2.HPAScalingRules{
		StabilizationWindowSeconds: new(int32(0)),
		SelectPolicy:               new(autoscalingv2.MaxChangePolicySelect),
		Policies:                   []autoscalingv2.HPAScalingPolicy{{Type: unit, Value: limit, PeriodSeconds: 1}},
		Tolerance:                  resource.NewQuantity(0, resource.DecimalSI),
	}
}

// upToDate reports whether stored is what the API server makes of wanted.
func upToDate(stored, wanted *autoscalingv2.HorizontalPodAutoscaler) bool {
	spec := wanted.Spec.DeepCopy()
	// Kubernetes before 1.35 drops the tolerance without a word.
	spec.Behavior.ScaleUp.Tolerance, spec.Behavior.ScaleDown.Tolerance = nil, nil
	return stored.Annotations[digestAnnotation] == wanted.Annotations[digestAnnotation] &&
		stored.Labels[hpamatch.ScalerLabel] == wanted.Labels[hpamatch.ScalerLabel] &&
		len(stored.Spec.Metrics) == len(spec.Metrics) &&
		equality.Semantic.DeepDerivative(*spec, stored.Spec)
}
