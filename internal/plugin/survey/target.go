package survey

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

// listFrom is the number of targets of one kind from which a list is quicker than a request for each.
const listFrom = 5

// Target is a workload's count.
type Target struct {
	Replicas int32
	// Ready is unknown for a kind that is seen only through /scale.
	Ready           known.Value[int32]
	resourceVersion string
}

// countFields names a kind's count in spec, and its ready pods in status.
type countFields struct{ replicas, ready string }

var builtIn = map[schema.GroupKind]countFields{
	{Group: "apps", Kind: "Deployment"}:  {"replicas", "readyReplicas"},
	{Group: "apps", Kind: "StatefulSet"}: {"replicas", "readyReplicas"},
	{Group: "apps", Kind: "ReplicaSet"}:  {"replicas", "readyReplicas"},
	{Group: "batch", Kind: "Job"}:        {"parallelism", "ready"},
}

func (f countFields) read(object *unstructured.Unstructured) Target {
	// The API server leaves a count of zero out.
	replicas, _, _ := unstructured.NestedInt64(object.Object, "spec", f.replicas)
	target := Target{Replicas: int32(replicas), resourceVersion: object.GetResourceVersion()}
	if f.ready != "" {
		ready, _, _ := unstructured.NestedInt64(object.Object, "status", f.ready)
		target.Ready = known.Of(int32(ready))
	}
	return target
}

func targetOf(scaler *v1alpha1.Scaler) *unstructured.Unstructured {
	ref, object := scaler.Spec.ScaleTargetRef, &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	object.SetNamespace(scaler.Namespace)
	object.SetName(ref.Name)
	return object
}

// listTargets reads the kinds that many Scalers share. What it misses is asked for singly.
func listTargets(ctx context.Context, c client.Client, scope client.InNamespace, scalers []v1alpha1.Scaler) map[targetKey]Target {
	targets, users := map[targetKey]Target{}, map[schema.GroupVersionKind]int{}
	for i := range scalers {
		kind := targetOf(&scalers[i]).GroupVersionKind()
		fields, ok := builtIn[kind.GroupKind()]
		if users[kind]++; !ok || users[kind] != listFrom {
			continue
		}
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if c.List(ctx, &list, scope) != nil {
			continue
		}
		for _, item := range list.Items {
			targets[targetKey{kind.GroupKind(), client.ObjectKeyFromObject(&item)}] = fields.read(&item)
		}
	}
	return targets
}

// ReadTarget reads one Scaler's target.
func ReadTarget(ctx context.Context, c client.Client, scaler *v1alpha1.Scaler) (Target, error) {
	object := targetOf(scaler)
	if fields, ok := builtIn[object.GroupVersionKind().GroupKind()]; ok {
		err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
		return fields.read(object), err
	}
	scale := &unstructured.Unstructured{}
	scale.SetGroupVersionKind(schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"})
	err := c.SubResource("scale").Get(ctx, object, scale)
	return countFields{replicas: "replicas"}.read(scale), err
}

// SetReplicas writes a target's count. It fails with a conflict if the target has changed since it was read.
func SetReplicas(ctx context.Context, c client.Client, scaler *v1alpha1.Scaler, read Target, replicas int32) error {
	patch := func(field string) client.Patch {
		return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{%q:%d}}`, read.resourceVersion, field, replicas))
	}
	if scaler.Spec.ScaleTargetRef.IsJob() {
		return c.Patch(ctx, targetOf(scaler), patch("parallelism"))
	}
	return c.SubResource("scale").Patch(ctx, targetOf(scaler), patch("replicas"))
}
