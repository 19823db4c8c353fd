package adapter

import (
	"context"
	"runtime/debug"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/pkg/source/catalog"
	"github.com/weir-autoscaler/weir/pkg/source/pods"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
	"github.com/weir-autoscaler/weir/pkg/target"
)

// podSources opens the sources that read pods.
type podSources struct {
	catalog *catalog.Catalog
	cache   client.Reader
}

// open returns one of the worker's sources.
func (w *worker) open(spec v1alpha1.Source) *guardedSource {
	// Not the whole Scaler, which a source would keep in memory.
	subject := &corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Scaler", Namespace: w.key.Namespace, Name: w.key.Name, UID: w.uid}
	return &guardedSource{name: spec.Name, open: w.opener(spec), report: func(failure *source.Error) {
		klog.ErrorS(failure, "A source panicked", "scaler", w.key, "source", spec.Name, "stack", string(debug.Stack()))
		w.recorder.Event(subject, corev1.EventTypeWarning, failure.Reason, failure.Message)
	}}
}

// opener returns a function that any goroutine may call.
func (w *worker) opener(spec v1alpha1.Source) func() source.Source {
	if spec.Pods == nil && (spec.Supplement == nil || spec.Supplement.Pods == nil) {
		return func() source.Source { return w.sources.Open(w.key.Namespace, spec) }
	}
	w.lookAtTarget() // Otherwise the first reading could come before the target is known.
	directory := podDirectory{cache: w.podSources.cache, namespace: w.key.Namespace, target: &w.seenTarget}
	return func() source.Source { return w.podSources.catalog.WithPods(directory).Open(w.key.Namespace, spec) }
}

// seenTarget hands the worker's last view of its target to the pollers' goroutines.
type seenTarget struct{ atomic.Pointer[scaledPods] }

type scaledPods struct {
	replicas int32
	selector string
}

func (s *seenTarget) set(state target.State, err error) {
	if err != nil {
		s.Store(nil)
		return
	}
	s.Store(&scaledPods{state.Replicas, state.Selector})
}

// podDirectory is one Scaler's pods.Directory, on the cache.
type podDirectory struct {
	cache     client.Reader
	namespace string
	target    *seenTarget
}

func (d podDirectory) Workload(ctx context.Context) (pods.Workload, error) {
	seen := d.target.Load()
	if seen == nil {
		return pods.Workload{}, remote.Errorf("TargetUnknown", "the target cannot be seen, and so neither can its pods; the Ready condition says why")
	}
	selector, err := labels.Parse(seen.selector)
	if err != nil {
		return pods.Workload{}, err
	}
	selected, err := d.list(ctx, d.namespace, selector)
	return pods.Workload{Replicas: seen.replicas, Pods: selected}, err
}

func (d podDirectory) Select(ctx context.Context, namespace string, set map[string]string) ([]pods.Pod, error) {
	selector, err := labels.ValidatedSelectorFromSet(set)
	if err != nil {
		return nil, remote.Errorf("InvalidSelector", "pods.gateway.selector must be labels, such as {app: gateway}: %v", err)
	}
	return d.list(ctx, namespace, selector)
}

func (podDirectory) ServiceHost(namespace, name string) string {
	return name + "." + namespace + ".svc"
}

func (d podDirectory) list(ctx context.Context, namespace string, selector labels.Selector) ([]pods.Pod, error) {
	selected, err := target.SelectPods(ctx, d.cache, namespace, selector)
	if err != nil {
		return nil, remote.Errorf("PodsUnknown", "the pods of namespace %q cannot be listed; check that it is among the adapter's --namespaces", namespace)
	}
	listed := make([]pods.Pod, 0, len(selected))
	for i := range selected {
		if pod := &selected[i]; pod.DeletionTimestamp == nil {
			listed = append(listed, pods.Pod{Name: pod.Name, IP: pod.Status.PodIP, Ports: namedPorts(pod), ReadySince: target.ReadySince(pod)})
		}
	}
	return listed, nil
}

func namedPorts(pod *corev1.Pod) []pods.Port {
	var ports []pods.Port
	for i := range pod.Spec.Containers {
		for _, port := range pod.Spec.Containers[i].Ports {
			ports = append(ports, pods.Port{Name: port.Name, Number: port.ContainerPort})
		}
	}
	return ports
}
