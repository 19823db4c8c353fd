// Package survey reads what a cluster knows of Scalers: their targets, their HPAs, and whether
// Weir's processes run. What the user may not read is unknown, and no error. Its one write is a
// target's count. It may import Kubernetes clients, Weir's API types, pkg/shard and internal/decode.
package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// ErrNotInstalled says that the cluster does not know Scalers.
var ErrNotInstalled = errors.New("this cluster has no Scaler API: install Weir, or check the context")

// Survey is the cluster at one moment.
type Survey struct {
	Install   Install
	Workloads []Workload
}

// Workload is a Scaler with its target, its HPAs and the state of its adapter.
type Workload struct {
	*v1alpha1.Scaler
	// Owner is the state of the adapter that wrote the status.
	Owner Liveness
	// Target is unknown if TargetError is set.
	Target      Target
	TargetError error
	// HPA is the Scaler's own, generated or named. Rivals are the others on its target.
	HPA      *autoscalingv2.HorizontalPodAutoscaler
	Rivals   []*autoscalingv2.HorizontalPodAutoscaler
	HPAError error
}

// Scalers lists those of a namespace, or of all for "", in order. With names, it gets only those.
func Scalers(ctx context.Context, c client.Client, namespace string, names ...string) ([]v1alpha1.Scaler, error) {
	var list v1alpha1.ScalerList
	var err error
	if len(names) == 0 {
		err = c.List(ctx, &list, client.InNamespace(namespace))
	}
	for _, name := range names {
		var scaler v1alpha1.Scaler
		if err = c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &scaler); err != nil {
			if !meta.IsNoMatchError(err) && apierrors.IsNotFound(err) {
				return nil, NoSuchScaler(namespace, name)
			}
			break
		}
		list.Items = append(list.Items, scaler)
	}
	if meta.IsNoMatchError(err) {
		return nil, ErrNotInstalled
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.Scaler) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return list.Items, err
}

// NoSuchScaler is the error for a named Scaler that does not exist.
func NoSuchScaler(namespace, name string) error {
	return fmt.Errorf("namespace %q has no Scaler %q; kubectl weir status -A lists them all", namespace, name)
}

// Take surveys Scalers that are in order of namespace. weirNamespace is looked for if it is empty.
func Take(ctx context.Context, c client.Client, weirNamespace string, scalers []v1alpha1.Scaler) Survey {
	s := Survey{Install: FindInstall(ctx, c, weirNamespace)}
	if len(scalers) == 0 {
		return s
	}
	scope := client.InNamespace(scalers[0].Namespace)
	if scalers[0].Namespace != scalers[len(scalers)-1].Namespace {
		scope = ""
	}
	var hpas autoscalingv2.HorizontalPodAutoscalerList
	hpaError := c.List(ctx, &hpas, scope)
	byTarget := map[targetKey][]*autoscalingv2.HorizontalPodAutoscaler{}
	for i := range hpas.Items {
		hpa := &hpas.Items[i]
		key := keyOf(hpa.Namespace, v1alpha1.TargetRef{APIVersion: hpa.Spec.ScaleTargetRef.APIVersion, Kind: hpa.Spec.ScaleTargetRef.Kind, Name: hpa.Spec.ScaleTargetRef.Name})
		byTarget[key] = append(byTarget[key], hpa)
	}

	listed := listTargets(ctx, c, scope, scalers)
	for i := range scalers {
		w := Workload{Scaler: &scalers[i], Owner: s.Install.Adapter(scalers[i].Status.Owner), HPAError: hpaError}
		w.doubtStatus(s.Install)
		key, found := keyOf(w.Namespace, w.Spec.ScaleTargetRef), false
		if w.Target, found = listed[key]; !found {
			w.Target, w.TargetError = ReadTarget(ctx, c, w.Scaler)
		}
		for _, hpa := range byTarget[key] {
			if metav1.IsControlledBy(hpa, w.Scaler) || w.Spec.HPA != nil && w.Spec.HPA.Name == hpa.Name ||
				w.Status.Target != nil && w.Status.Target.HPA == hpa.Name {
				w.HPA = hpa
			} else {
				w.Rivals = append(w.Rivals, hpa)
			}
		}
		s.Workloads = append(s.Workloads, w)
	}
	return s
}

type targetKey struct {
	schema.GroupKind
	client.ObjectKey
}

func keyOf(namespace string, ref v1alpha1.TargetRef) targetKey {
	return targetKey{schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), client.ObjectKey{Namespace: namespace, Name: ref.Name}}
}

// Stale reports whether the status is known to be out of date, for example because its adapter has
// stopped.
func (w Workload) Stale() bool { return w.Status.Owner != "" && w.Owner == Dead }

// GeneratedHPA reports whether the workload's HPA is one that Weir made.
func (w Workload) GeneratedHPA() bool { return w.HPA != nil && metav1.IsControlledBy(w.HPA, w.Scaler) }

// MayBeAnothers reports whether the Scaler is a dry run beside another autoscaler, for all that is
// known. KEDA removes its HPA while it is paused, and an import carries the pause over.
func (w Workload) MayBeAnothers() bool {
	_, paused := w.Annotations[v1alpha1.PausedAnnotation]
	return w.Spec.DryRun && (len(w.Rivals) > 0 || w.HPAError != nil || paused)
}

// TargetName names the target as people say it.
func (w Workload) TargetName() string {
	return fmt.Sprintf("%s %q", w.Spec.ScaleTargetRef.Kind, w.Spec.ScaleTargetRef.Name)
}

// Has reports whether a condition has a status.
func (w Workload) Has(condition string, status metav1.ConditionStatus) bool {
	return meta.IsStatusConditionPresentAndEqual(w.Status.Conditions, condition, status)
}

// Troubles lists the conditions that call for attention.
func (w Workload) Troubles() []metav1.Condition {
	var troubles []metav1.Condition
	for _, condition := range w.Status.Conditions {
		good := metav1.ConditionFalse
		switch condition.Type {
		case v1alpha1.ConditionReady, v1alpha1.ConditionSourcesAvailable, v1alpha1.ConditionDeadlineMet, v1alpha1.ConditionDownstreamVisible:
			good = metav1.ConditionTrue
		}
		// Any other that is Unknown only repeats SourcesAvailable, or soon passes.
		if condition.Status != good && (condition.Status != metav1.ConditionUnknown || condition.Type == v1alpha1.ConditionReady) {
			troubles = append(troubles, condition)
		}
	}
	return troubles
}

// Grant is what the Scaler's pool allows, or nil.
func (w Workload) Grant() *v1alpha1.PoolGrant {
	if w.Spec.Pool == nil || w.Status.Target == nil {
		return nil
	}
	return w.Status.Target.Grant
}

// HPAFailure says why an HPA cannot do its work, if it cannot. A sleeping target is no failure.
func HPAFailure(hpa *autoscalingv2.HorizontalPodAutoscaler) (string, bool) {
	for _, condition := range hpa.Status.Conditions {
		if condition.Status == "False" && condition.Reason != "ScalingDisabled" &&
			(condition.Type == autoscalingv2.ScalingActive || condition.Type == autoscalingv2.AbleToScale) {
			return condition.Reason + ": " + condition.Message, true
		}
	}
	return "", false
}

// DescribeHPA names an HPA, and what controls it.
func DescribeHPA(hpa *autoscalingv2.HorizontalPodAutoscaler) string {
	if owner := metav1.GetControllerOf(hpa); owner != nil {
		return fmt.Sprintf("HPA %q of %s %q", hpa.Name, owner.Kind, owner.Name)
	}
	return fmt.Sprintf("HPA %q", hpa.Name)
}
