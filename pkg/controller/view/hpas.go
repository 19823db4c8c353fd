package view

import (
	"cmp"
	"context"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/internal/hpamatch"
	"github.com/weir-autoscaler/weir/internal/scalewrite"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

func (v *View) addHPAs(ctx context.Context, snapshot *Snapshot) error {
	hpas, err := hpamatch.OnTarget(ctx, v.client, snapshot.Scaler)
	if err == nil {
		snapshot.sortHPAs(hpas)
	}
	return err
}

// sortHPAs tells the Scaler's own HPA from the others on its target.
func (s *Snapshot) sortHPAs(hpas []autoscalingv2.HorizontalPodAutoscaler) {
	scaler := s.Scaler
	name := cmp.Or(hpamatch.UserHPAName(scaler), hpamatch.GeneratedName(scaler))
	var others []*autoscalingv2.HorizontalPodAutoscaler
	for i := range hpas {
		switch hpa := &hpas[i]; {
		case hpa.Name == name:
			s.Own = hpa
		case hpamatch.GeneratedFor(scaler, hpa):
		case hpamatch.Orphaned(hpa) && !hpamatch.ReadsScaler(hpa, scaler):
			s.Orphans = append(s.Orphans, hpa)
		default:
			others = append(others, hpa)
		}
	}
	// An HPA that reads this Scaler needs no naming, unless spec.hpa asks for another.
	asked := ptr.Deref(scaler.Spec.HPA, v1alpha1.HPA{})
	if len(others) == 1 && asked.Name == "" && len(asked.Metrics) == 0 && asked.Behavior == nil && hpamatch.ReadsScaler(others[0], scaler) {
		s.Own, s.Adopted, others = others[0], true, nil
	}
	for _, other := range others {
		// The cache has no order, and a message that changed would cost a write.
		s.Rival = max(s.Rival, other.Name)
	}
	own := s.Own
	if own == nil || s.Rival != "" || !hpamatch.ReadsScaler(own, scaler) {
		return
	}
	hpa := scalewrite.HPA{
		Min: ptr.Deref(own.Spec.MinReplicas, 1), Max: own.Spec.MaxReplicas, Exact: exact(own.Spec.Behavior),
		Generated: asked.Name == "" && !s.Adopted,
	}
	if !hpa.Generated {
		hpa.Independent, hpa.Behavior = !hpamatch.FollowsScaler(own, scaler.Name), own.Spec.Behavior
	}
	s.HPA = known.Of(hpa)
}

// WrittenByHPA reports whether the target's count is on record as the HPA controller's. Its
// name differs between distributions, but is the one under which it writes the HPA's status.
func (s *Snapshot) WrittenByHPA() bool {
	return s.Own != nil && s.Target.WrittenThroughScale &&
		slices.ContainsFunc(s.Own.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == s.Target.Writer })
}

func exact(behavior *autoscalingv2.HorizontalPodAutoscalerBehavior) bool {
	return behavior != nil && behavior.ScaleUp != nil && behavior.ScaleUp.Tolerance != nil && behavior.ScaleUp.Tolerance.IsZero() &&
		behavior.ScaleDown != nil && behavior.ScaleDown.Tolerance != nil && behavior.ScaleDown.Tolerance.IsZero()
}

// Generated lists the HPAs that were generated for a Scaler. They must not be changed.
func (v *View) Generated(ctx context.Context, scaler *v1alpha1.Scaler) ([]autoscalingv2.HorizontalPodAutoscaler, error) {
	return hpamatch.Generated(ctx, v.client, scaler)
}
