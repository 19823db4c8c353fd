package pool

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"

	planner "github.com/weir-autoscaler/weir/pkg/pool"
)

// stuckAfter is how long past its grace period a pod is still expected to go.
const stuckAfter = time.Minute

// capacity is the part of the inventory that concerns one pool.
type capacity struct {
	// selected counts the nodes that the selector matches, and ready those of them that are.
	selected, ready int
	// nodes are those that are also schedulable.
	nodes          []planner.Node
	capacity, used planner.Resources
	// starved are the pods of no member that wait for room.
	starved []*pod
}

// measureCapacity finds the pool's nodes and the pods on them, and gives each member its pods.
func (s *planRun) measureCapacity(selector labels.Selector) capacity {
	found := capacity{capacity: planner.Resources{}, used: planner.Resources{}}
	alive, inPool, namespaces := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, n := range s.inventory.nodes() {
		if n.ready {
			alive.Insert(n.Name)
		}
		if !selector.Matches(labels.Set(n.Labels)) {
			continue
		}
		found.selected++
		if n.ready {
			found.ready++
		}
		if n.ready && !n.cordoned {
			inPool.Insert(n.Name)
			found.nodes = append(found.nodes, n.Node)
		}
	}
	for _, m := range s.members {
		namespaces.Insert(m.Scaler.Namespace)
	}
	s.triggers.follow(s.pool.Name, inPool, namespaces)

	// The inventory moves on meanwhile. Each pod is counted as it was first seen.
	owned := s.assignPods(namespaces, alive)
	for i := range found.nodes {
		n := &found.nodes[i]
		n.Others, n.Leaving = planner.Resources{}, planner.Resources{}
		found.capacity.Add(n.Allocatable)
		for _, p := range s.inventory.pods(nodeIndex, n.Name) {
			found.used.Add(p.shape.Requests)
			switch first, isOwned := owned[p.UID]; {
			case isOwned && first.DeletionTimestamp == nil:
			case s.leaving(p):
				n.Leaving.Add(p.shape.Requests)
			default:
				n.Others.Add(p.shape.Requests)
			}
		}
	}
	for _, p := range s.inventory.pods(nodeIndex, "") {
		if p.starved && p.DeletionTimestamp == nil && owned[p.UID] == nil {
			found.starved = append(found.starved, p)
		}
	}
	return found
}

func (s *planRun) leaving(p *pod) bool {
	return p.DeletionTimestamp != nil && s.now.Sub(p.DeletionTimestamp.Time) < stuckAfter
}

// assignPods gives each member its pods, and returns them all. One on a node that is
// not alive does no work, and so is no part of the member's share.
func (s *planRun) assignPods(namespaces, alive sets.Set[string]) map[types.UID]*pod {
	owners, owned := indexOwners(s.members), map[types.UID]*pod{}
	for namespace := range namespaces {
		for _, p := range s.inventory.pods(toolscache.NamespaceIndex, namespace) {
			m := owners.of(p)
			if m == nil {
				continue
			}
			owned[p.UID] = p
			if p.DeletionTimestamp != nil {
				if s.leaving(p) && alive.Has(p.node) {
					m.leaving++
				}
				continue
			}
			if alive.Has(p.node) {
				m.bound = append(m.bound, p)
			}
			m.existing++
			m.unready = m.unready || p.readySince.IsZero()
			m.unschedulable = m.unschedulable || p.unschedulable
			if m.newest == nil || compareAge(p, m.newest) > 0 {
				m.newest = p
			}
		}
	}
	return owned
}

// ownerIndex files each member under one label that its pods must have, or under none,
// so that a pod is not tried against every selector.
type ownerIndex map[anchor][]*member

type anchor struct{ namespace, key, value string }

func indexOwners(members []*member) ownerIndex {
	index := ownerIndex{}
	for _, m := range members {
		best := anchor{namespace: m.Scaler.Namespace}
		requirements, _ := m.selector.Requirements()
		for _, required := range requirements {
			values := required.ValuesUnsorted()
			if required.Operator() != selection.Equals && required.Operator() != selection.DoubleEquals {
				continue
			}
			if candidate := (anchor{best.namespace, required.Key(), values[0]}); best.key == "" || len(index[candidate]) < len(index[best]) {
				best = candidate
			}
		}
		index[best] = append(index[best], m)
	}
	return index
}

// of returns the member that selects p; of several, the first by name.
func (index ownerIndex) of(p *pod) (owner *member) {
	try := func(key, value string) {
		for _, m := range index[anchor{p.Namespace, key, value}] {
			if (owner == nil || m.name < owner.name) && m.selector.Matches(labels.Set(p.Labels)) {
				owner = m
			}
		}
	}
	try("", "")
	for key, value := range p.Labels {
		try(key, value)
	}
	return owner
}
