// Package hpamatch finds the HPAs that belong to a Scaler: by target, by generated name, and by the
// metrics that they read. It may import the API, pkg/target and controller-runtime.
package hpamatch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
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

// Index adds to a cache the indexes that Generated and OnTarget need.
func Index(ctx context.Context, indexer client.FieldIndexer) error {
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

// GeneratedFor reports whether Weir generated an HPA for a Scaler. That
// includes HPAs made for an earlier Scaler of the same name, as a restore
// from backup leaves them, but not a user's copy of one.
func GeneratedFor(scaler *v1alpha1.Scaler, hpa *autoscalingv2.HorizontalPodAutoscaler) bool {
	return hpa.Labels[ScalerLabel] == scaler.Name && strings.HasPrefix(hpa.Name, generatedPrefix(scaler.Name)) &&
		hpa.Name != UserHPAName(scaler)
}

// Generated lists the HPAs that were generated for a Scaler. They must not be changed.
func Generated(ctx context.Context, cache client.Reader, scaler *v1alpha1.Scaler) ([]autoscalingv2.HorizontalPodAutoscaler, error) {
	hpas, err := list(ctx, cache, scaler.Namespace, byScaler, scaler.Name)
	return slices.DeleteFunc(hpas, func(hpa autoscalingv2.HorizontalPodAutoscaler) bool { return !GeneratedFor(scaler, &hpa) }), err
}

func list(ctx context.Context, cache client.Reader, namespace, index, key string) ([]autoscalingv2.HorizontalPodAutoscaler, error) {
	var found autoscalingv2.HorizontalPodAutoscalerList
	err := cache.List(ctx, &found, client.InNamespace(namespace), client.MatchingFields{index: key}, client.UnsafeDisableDeepCopy)
	return found.Items, err
}

// Orphaned reports whether Weir generated an HPA for a Scaler that has since left it behind,
// as kubectl delete --cascade=orphan does. A user's copy has a name of another form.
func Orphaned(hpa *autoscalingv2.HorizontalPodAutoscaler) bool {
	suffix, named := strings.CutPrefix(hpa.Name, generatedPrefix(hpa.Labels[ScalerLabel]))
	sum, err := hex.DecodeString(suffix)
	return named && err == nil && len(sum) == suffixBytes && len(hpa.OwnerReferences) == 0
}

// ReadsScaler reports whether an HPA scales on a Scaler's count, or on one of its figures.
func ReadsScaler(hpa *autoscalingv2.HorizontalPodAutoscaler, scaler *v1alpha1.Scaler) bool {
	figure, _ := FigureRead(hpa, scaler)
	return figure != "" || FollowsScaler(hpa, scaler.Name)
}

// OnTarget lists the HPAs that scale a Scaler's target. They must not be changed.
func OnTarget(ctx context.Context, cache client.Reader, scaler *v1alpha1.Scaler) ([]autoscalingv2.HorizontalPodAutoscaler, error) {
	return list(ctx, cache, scaler.Namespace, byTarget, indexKey(target.RefOf(scaler)))
}
