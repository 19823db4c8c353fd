package view

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/internal/scalewrite"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/target"
)

// ScalerLabel names the Scaler on an HPA that was generated for it.
const ScalerLabel = "autoscaling.weir.dev/scaler"

const (
	byTarget = "weir.hpa.target"
	byScaler = "weir.hpa.scaler"
	// suffixBytes of a hash end a generated HPA's name.
	suffixBytes = 3
)

func indexHPAs(ctx context.Context, indexer client.FieldIndexer) error {
	err := indexer.IndexField(ctx, &autoscalingv2.HorizontalPodAutoscaler{}, byTarget, func(hpa client.Object) []string {
		return []string{indexKey(TargetOf(hpa.(*autoscalingv2.HorizontalPodAutoscaler)))}
	})
	if err != nil {
		return err
	}
	return indexer.IndexField(ctx, &autoscalingv2.HorizontalPodAutoscaler{}, byScaler, func(hpa client.Object) []string {
		return []string{hpa.GetLabels()[ScalerLabel]}
	})
}

func indexKey(ref target.Ref) string { return ref.GroupKind.String() + "/" + ref.Name }

// TargetOf returns the workload that an HPA scales.
func TargetOf(hpa *autoscalingv2.HorizontalPodAutoscaler) target.Ref {
	ref := hpa.Spec.ScaleTargetRef
	return target.NewRef(hpa.Namespace, ref.APIVersion, ref.Kind, ref.Name)
}

// GeneratedName is the name of a Scaler's generated HPA. The suffix comes from the
// Scaler's UID, so no HPA that someone else made can have it.
func GeneratedName(scaler *v1alpha1.Scaler) string {
	sum := sha256.Sum256([]byte(scaler.UID))
	return fmt.Sprintf("%s%x", generatedPrefix(scaler.Name), sum[:suffixBytes])
}

func generatedPrefix(scaler string) string { return "weir-" + scaler + "-" }

// UserHPAName is spec.hpa.name, or empty.
func UserHPAName(scaler *v1alpha1.Scaler) string {
	return ptr.Deref(scaler.Spec.HPA, v1alpha1.HPA{}).Name
}

// generatedFor includes HPAs made for an earlier Scaler of the same name, as a restore
// from backup leaves them, but not a user's copy of one.
func generatedFor(scaler *v1alpha1.Scaler, hpa *autoscalingv2.HorizontalPodAutoscaler) bool {
	return hpa.Labels[ScalerLabel] == scaler.Name && strings.HasPrefix(hpa.Name, generatedPrefix(scaler.Name)) &&
		hpa.Name != UserHPAName(scaler)
}

// Generated lists the HPAs that were generated for a Scaler. They must not be changed.
func (v *View) Generated(ctx context.Context, scaler *v1alpha1.Scaler) ([]autoscalingv2.HorizontalPodAutoscaler, error) {
	hpas, err := v.listHPAs(ctx, scaler.Namespace, byScaler, scaler.Name)
	return slices.DeleteFunc(hpas, func(hpa autoscalingv2.HorizontalPodAutoscaler) bool { return !generatedFor(scaler, &hpa) }), err
}

func (v *View) listHPAs(ctx context.Context, namespace, index, key string) ([]autoscalingv2.HorizontalPodAutoscaler, error) {
	var list autoscalingv2.HorizontalPodAutoscalerList
	err := v.client.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{index: key}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// orphaned reports whether Weir generated an HPA for a Scaler that has since left it behind,
// as kubectl delete --cascade=orphan does. A user's copy has a name of another form.
func orphaned(hpa *autoscalingv2.HorizontalPodAutoscaler) bool {
	suffix, named := strings.CutPrefix(hpa.Name, generatedPrefix(hpa.Labels[ScalerLabel]))
	sum, err := hex.DecodeString(suffix)
	return named && err == nil && len(sum) == suffixBytes && len(hpa.OwnerReferences) == 0
}

// readsScaler reports whether an HPA scales on a Scaler's count, or on one of its figures.
func readsScaler(hpa *autoscalingv2.HorizontalPodAutoscaler, scaler *v1alpha1.Scaler) bool {
	figure, _ := FigureRead(hpa, scaler)
	return figure != "" || FollowsScaler(hpa, scaler.Name)
}

func (v *View) addHPAs(ctx context.Context, snapshot *Snapshot) error {
	hpas, err := v.listHPAs(ctx, snapshot.Scaler.Namespace, byTarget, indexKey(target.RefOf(snapshot.Scaler)))
	if err == nil {
		snapshot.sortHPAs(hpas)
	}
	return err
}

// sortHPAs tells the Scaler's own HPA from the others on its target.
func (s *Snapshot) sortHPAs(hpas []autoscalingv2.HorizontalPodAutoscaler) {
	scaler := s.Scaler
	name := cmp.Or(UserHPAName(scaler), GeneratedName(scaler))
	var others []*autoscalingv2.HorizontalPodAutoscaler
	for i := range hpas {
		switch hpa := &hpas[i]; {
		case hpa.Name == name:
			s.Own = hpa
		case generatedFor(scaler, hpa):
		case orphaned(hpa) && !readsScaler(hpa, scaler):
			s.Orphans = append(s.Orphans, hpa)
		default:
			others = append(others, hpa)
		}
	}
	// An HPA that reads this Scaler needs no naming, unless spec.hpa asks for another.
	asked := ptr.Deref(scaler.Spec.HPA, v1alpha1.HPA{})
	if len(others) == 1 && asked.Name == "" && len(asked.Metrics) == 0 && asked.Behavior == nil && readsScaler(others[0], scaler) {
		s.Own, s.Adopted, others = others[0], true, nil
	}
	for _, other := range others {
		// The cache has no order, and a message that changed would cost a write.
		s.Rival = max(s.Rival, other.Name)
	}
	own := s.Own
	if own == nil || s.Rival != "" || !readsScaler(own, scaler) {
		return
	}
	hpa := scalewrite.HPA{
		Min: ptr.Deref(own.Spec.MinReplicas, 1), Max: own.Spec.MaxReplicas, Exact: exact(own.Spec.Behavior),
		Generated: asked.Name == "" && !s.Adopted,
	}
	if !hpa.Generated {
		hpa.Independent, hpa.Behavior = !FollowsScaler(own, scaler.Name), own.Spec.Behavior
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
