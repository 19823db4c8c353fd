package pool

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Shape is what decides the nodes on which a pod fits.
type Shape struct {
	// Requests includes the pod's own slot.
	Requests     Resources
	NodeSelector map[string]string
	// NodeAffinity is the required one.
	NodeAffinity *corev1.NodeSelector
	Tolerations  []corev1.Toleration
}

// ShapeOf counts a pod as the scheduler does: with init containers, sidecars, overhead
// and any resize in progress. It shares memory with the pod.
func ShapeOf(pod *corev1.Pod) Shape {
	requests := ResourcesOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}))
	requests[corev1.ResourcePods] = 1
	shape := Shape{Requests: requests, NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		shape.NodeAffinity = affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return shape
}

// ShapeOfTemplate is ShapeOf for a pod that does not exist yet. The API server lets
// limits stand in for requests in a pod, but not in a template.
func ShapeOfTemplate(template *corev1.PodSpec) Shape {
	pod := &corev1.Pod{Spec: *template.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			requestLimits(&containers[i].Resources, nil)
		}
	}
	if whole := pod.Spec.Resources; whole != nil {
		requestLimits(whole, resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{}))
	}
	return ShapeOf(pod)
}

// requestLimits requests each limit that has no request, here or in covered.
func requestLimits(resources *corev1.ResourceRequirements, covered corev1.ResourceList) {
	requests := corev1.ResourceList{}
	for name, limit := range resources.Limits {
		if _, ok := covered[name]; !ok {
			requests[name] = limit
		}
	}
	maps.Copy(requests, resources.Requests)
	resources.Requests = requests
}

// RequestsNothing is true of a pod that asks for no more than its slot.
func (s Shape) RequestsNothing() bool { return len(s.Requests) <= 1 }

// FitsAnEmptyNode reports whether any of the nodes would take the pod if it held no other.
func (s Shape) FitsAnEmptyNode(nodes []Node) bool {
	admits := s.admitter()
	return slices.ContainsFunc(nodes, func(node Node) bool {
		for name, amount := range s.Requests {
			if amount > node.Allocatable[name] {
				return false
			}
		}
		return admits(&node)
	})
}

// placementKey is the same for shapes that may run on the same nodes for the same reasons.
func (s Shape) placementKey() string {
	var parts []string
	for _, label := range slices.Sorted(maps.Keys(s.NodeSelector)) {
		parts = append(parts, label+"="+s.NodeSelector[label])
	}
	parts = append(parts, s.NodeAffinity.String())
	for _, t := range s.Tolerations {
		parts = append(parts, t.Key, string(t.Operator), t.Value, string(t.Effect))
	}
	return strings.Join(parts, "\x00")
}

// admitter returns a test of whether selectors, affinity and taints let s onto a node.
func (s Shape) admitter() func(*Node) bool {
	required := nodeaffinity.NewRequiredNodeAffinity(s.NodeSelector, &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: s.NodeAffinity},
	})
	var object corev1.Node
	return func(node *Node) bool {
		for i := range node.Taints {
			taint := &node.Taints[i]
			if taint.Effect != corev1.TaintEffectPreferNoSchedule && !schedulinghelper.TolerationsTolerateTaint(logr.Discard(), s.Tolerations, taint, true) {
				return false
			}
		}
		object.ObjectMeta = metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}
		// A term that cannot be parsed matches nothing, as in the scheduler.
		matches, _ := required.Match(&object)
		return matches
	}
}
