package pool

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// planState is the pool's nodes and members while a plan is being made.
type planState struct {
	sharing        v1alpha1.Sharing
	maxLoadPercent int32
	// resources names the entries of a vector.
	resources []corev1.ResourceName
	capacity  vector
	// budget is the CPU and memory left under the cap.
	budget room

	// nodes are in the order in which they are filled: fullest first, to keep others whole.
	nodes []*node
	// members include the outsiders, and are in the order that breaks ties.
	members []*member
	classes []*class

	// freed lists a node each time that it gains room.
	freed []*node
	// takeBacks counts the times that replicas were taken back to make room.
	takeBacks int
}

// room is what is unrequested now, and what will be once the plan has been carried out.
type room struct{ now, later vector }

type node struct {
	*Node
	room
	allocatable vector
	index       int
	// preemptible are the replicas on this node that are above their members' minimums.
	preemptible []*replica
}

// class is a Shape that one or more members have.
type class struct {
	need vector
	// nodes are those that admit it, and admitted has a bit set at the index of each.
	nodes    []*node
	admitted *big.Int
	// The nodes before these positions, in nodes and in planState.freed, have no room for the class.
	nextNode, nextFreed int
	// refused records the class's last failure to get room, so that members of a later rank skip the search.
	refused *refusal
}

func newPlanState(in Input) *planState {
	p := &planState{sharing: in.Sharing, maxLoadPercent: in.MaxLoadPercent}
	for i := range in.Members {
		m := &member{Member: in.Members[i]}
		m.Weight, m.Want = max(m.Weight, 1), max(m.Want, m.Min)
		p.members = append(p.members, m)
	}
	for _, o := range in.Outsiders {
		p.members = append(p.members, &member{
			Member:   Member{Name: o.Name, Shape: o.Shape, TakesNothing: o.TakesNothing, Weight: 1, Min: 1, Want: 1},
			outsider: true,
		})
	}
	p.chooseResources()
	p.placeExisting(p.addNodes(in.Nodes))
	slices.SortFunc(p.nodes, func(x, y *node) int {
		return cmp.Or(p.compareSize(x.later, y.later), cmp.Compare(x.Name, y.Name))
	})
	for i, n := range p.nodes {
		n.index = i
	}
	p.classify()
	return p
}

// chooseResources leaves out those that no new pod would ask for.
func (p *planState) chooseResources() {
	p.resources = []corev1.ResourceName{cpu: corev1.ResourceCPU, memory: corev1.ResourceMemory}
	further := Resources{}
	for _, m := range p.members {
		maps.Copy(further, m.Shape.Requests)
	}
	delete(further, corev1.ResourceCPU)
	delete(further, corev1.ResourceMemory)
	p.resources = append(p.resources, slices.Sorted(maps.Keys(further))...)
}

func (p *planState) vectorOf(amounts Resources) vector {
	v := make(vector, len(p.resources))
	for r, name := range p.resources {
		v[r] = amounts[name]
	}
	return v
}

func (p *planState) addNodes(nodes []Node) map[string]*node {
	byName := make(map[string]*node, len(nodes))
	p.capacity = p.vectorOf(nil)
	p.budget = room{now: vector{cpu: 0, memory: 0}, later: vector{cpu: 0, memory: 0}}
	for i := range nodes {
		n := &node{Node: &nodes[i]}
		n.allocatable = p.vectorOf(n.Allocatable)
		n.later = slices.Clone(n.allocatable)
		p.capacity.add(n.later, 1)
		n.later.add(p.vectorOf(n.Others), -1)
		n.now = slices.Clone(n.later)
		n.now.add(p.vectorOf(n.Leaving), -1)
		p.budget.now.add(capped(n.now), 1)
		p.budget.later.add(capped(n.later), 1)
		p.nodes, byName[n.Name] = append(p.nodes, n), n
	}
	for r, total := range capped(p.capacity) {
		percent := int64(p.maxLoadPercent)
		headroom := total - (total/100*percent + total%100*percent/100)
		p.budget.now[r] -= headroom
		p.budget.later[r] -= headroom
	}
	return byName
}

func capped(v vector) vector { return v[:memory+1] }

// placeExisting accounts for the members' running pods. Pods beyond a member's want take room now, but not later.
func (p *planState) placeExisting(nodes map[string]*node) {
	for _, m := range p.members {
		m.used = p.vectorOf(nil)
		m.rank = p.rankAt(m, 0)
		m.running = make([]replica, len(m.Pods))
		for i, pod := range m.Pods {
			r := &m.running[i]
			*r = replica{owner: m, node: nodes[pod.Node], need: p.vectorOf(pod.Requests), exists: true}
			if r.node != nil {
				r.node.now.add(r.need, -1)
				p.budget.now.add(capped(r.need), -1)
			}
			if m.count() < m.Want {
				p.push(r)
			}
		}
	}
}

// classify gives each member its class, and its place in the order that breaks ties.
func (p *planState) classify() {
	for _, m := range p.members {
		m.need = p.vectorOf(m.Shape.Requests)
	}
	slices.SortFunc(p.members, func(x, y *member) int {
		return cmp.Or(p.compareSize(x.need, y.need), cmp.Compare(x.Name, y.Name))
	})
	placements, classes := map[string]*class{}, map[string]*class{}
	for i, m := range p.members {
		placement := m.Shape.placementKey()
		if placements[placement] == nil {
			placements[placement] = p.admitting(m.Shape)
		}
		key := fmt.Sprint(m.need, placement)
		if classes[key] == nil {
			classes[key] = &class{need: m.need, nodes: placements[placement].nodes, admitted: placements[placement].admitted}
			p.classes = append(p.classes, classes[key])
		}
		m.order, m.class = i, classes[key]
	}
}

func (p *planState) admitting(shape Shape) *class {
	c, admits := &class{admitted: new(big.Int)}, shape.admitter()
	for _, n := range p.nodes {
		if admits(n.Node) {
			c.nodes = append(c.nodes, n)
			c.admitted.SetBit(c.admitted, n.index, 1)
		}
	}
	return c
}

func (c *class) admits(n *node) bool { return n != nil && c.admitted.Bit(n.index) == 1 }

// compareSize orders by GPUs and other devices, then CPU, then memory.
func (p *planState) compareSize(x, y vector) int {
	var devices int64
	for r := memory + 1; r < len(x); r++ {
		if extended(p.resources[r]) {
			devices += x[r] - y[r]
		}
	}
	return cmp.Or(cmp.Compare(devices, 0), cmp.Compare(x[cpu], y[cpu]), cmp.Compare(x[memory], y[memory]))
}
