package pool

import (
	"fmt"
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	planner "github.com/weir-autoscaler/weir/pkg/pool"
)

func TestCapacityCountsEachPodOnceAndWhereItBelongs(t *testing.T) {
	stock := &informers{
		nodes: toolscache.NewSharedIndexInformer(nil, nil, 0, nil),
		pods:  toolscache.NewSharedIndexInformer(nil, nil, 0, podIndexers()),
	}
	for _, n := range []struct {
		name, pool string
		ready      corev1.ConditionStatus
		cordoned   bool
	}{{"good", "a", "True", false}, {"cordoned", "a", "True", true}, {"dead", "a", "Unknown", false}, {"other", "b", "True", false}} {
		if err := stock.nodes.GetStore().Add(trimNode(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: map[string]string{"pool": n.pool}},
			Spec:       corev1.NodeSpec{Unschedulable: n.cordoned},
			Status: corev1.NodeStatus{
				Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("10")},
				Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: n.ready}},
			},
		})); err != nil {
			t.Fatal(err)
		}
	}
	const noRoom, noVolume = "0/4 nodes are available: 1 Insufficient cpu.", "0/4 nodes are available: pod has unbound immediate PersistentVolumeClaims."
	for i, p := range []struct {
		app, node, refusal string
		deletedFor         time.Duration
	}{
		{app: "ours", node: "good"}, {app: "ours", node: "cordoned"}, {app: "ours", node: "other"}, {app: "ours", node: "dead"},
		{app: "ours", node: "good", deletedFor: time.Second}, {app: "ours", node: "good", deletedFor: time.Hour}, {app: "ours", refusal: noRoom},
		{app: "theirs", node: "good"}, {app: "theirs", node: "other"}, {app: "theirs", refusal: noRoom}, {app: "theirs", refusal: noVolume}, {app: "theirs"},
	} {
		full := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: fmt.Sprint(i), UID: types.UID(fmt.Sprint(i)), Labels: map[string]string{"app": p.app}},
			Spec:       corev1.PodSpec{NodeName: p.node},
		}
		if p.deletedFor > 0 {
			full.DeletionTimestamp = new(metav1.NewTime(noon.Add(-p.deletedFor)))
		}
		if p.refusal != "" {
			full.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: p.refusal}}
		}
		if err := stock.pods.GetStore().Add(trimPod(full)); err != nil {
			t.Fatal(err)
		}
	}

	m := &member{selector: labels.SelectorFromSet(labels.Set{"app": "ours"})}
	m.Scaler = &v1alpha1.Scaler{ObjectMeta: metav1.ObjectMeta{Namespace: "team"}}
	s := &planRun{
		reconciler: &reconciler{inventory: &inventory{running: stock}, triggers: &triggers{interests: map[string]interest{}}},
		pool:       &v1alpha1.CapacityPool{}, now: noon, members: []*member{m},
	}
	found := s.measureCapacity(labels.SelectorFromSet(labels.Set{"pool": "a"}))
	if found.selected != 3 || found.ready != 2 || len(found.nodes) != 1 {
		t.Fatalf("found %+v", found)
	}
	slots := func(count int64) planner.Resources { return planner.Resources{corev1.ResourcePods: count} }
	if n := found.nodes[0]; !maps.Equal(n.Others, slots(2)) || !maps.Equal(n.Leaving, slots(1)) || !maps.Equal(found.used, slots(4)) || !maps.Equal(found.capacity, slots(10)) {
		t.Errorf("found %+v", found)
	}
	if len(m.bound) != 3 || m.leaving != 1 || !m.unschedulable {
		t.Errorf("the member has %d bound and %d leaving, and unschedulable is %t", len(m.bound), m.leaving, m.unschedulable)
	}
	if len(found.starved) != 1 || found.starved[0].Name != "9" {
		t.Errorf("the starved are %v", found.starved)
	}
}

func TestEachKindHasItsOwnStopOrder(t *testing.T) {
	for kind, want := range map[string]string{"StatefulSet": "abbc", "Job": "bbac", "Deployment": "abbc"} {
		at := func(name, node string, readyFor time.Duration) *pod {
			return &pod{ObjectMeta: metav1.ObjectMeta{Name: name}, node: node, readySince: noon.Add(-readyFor)}
		}
		unready := &pod{ObjectMeta: metav1.ObjectMeta{Name: "p-10"}, node: "c"}
		var got string
		for _, p := range inStopOrder(kind, []*pod{unready, at("p-9", "b", time.Hour), at("p-1", "a", time.Second), at("p-2", "b", time.Hour)}) {
			got += p.Node
		}
		if got != want {
			t.Errorf("%s: the pods' nodes are in the order %s, want %s", kind, got, want)
		}
	}
}
