package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The reasons of a Grant.
const (
	ReasonAwaitingRoom = "AwaitingRoom"
	ReasonPoolFull     = "PoolFull"
	ReasonFragmented   = "Fragmented"
	ReasonMaxLoad      = "MaxLoad"
	ReasonNoNodeFits   = "NoNodeFits"
)

// namedHolders is how many of those that have the room a message names.
const namedHolders = 3

// explanation says which resource limits each class, and who holds that resource.
type explanation struct {
	*planState
	obstacles map[*class]obstacle
	// holders lists for each resource those that have any of it, most first.
	holders [][]holder
}

type obstacle struct {
	reason   string
	resource int
}

type holder struct {
	name   string
	amount int64
}

// explain records what limits each class, and who holds the resources. It must run after allocate and before
// release.
func (p *planState) explain() *explanation {
	e := &explanation{planState: p, obstacles: map[*class]obstacle{}, holders: make([][]holder, len(p.resources))}
	others := p.vectorOf(nil)
	for _, n := range p.nodes {
		others.add(p.vectorOf(n.Others), 1)
	}
	hold := func(name string, amounts vector) {
		for r, amount := range amounts {
			if amount > 0 {
				e.holders[r] = append(e.holders[r], holder{name, amount})
			}
		}
	}
	for _, m := range p.members {
		if m.outsider {
			others.add(m.used, 1)
			continue
		}
		hold(m.Name, m.used)
		if _, done := e.obstacles[m.class]; !done && m.count() < m.Want {
			e.obstacles[m.class] = p.obstacleTo(m.class)
		}
	}
	hold("pods outside the pool", others)
	for _, holders := range e.holders {
		slices.SortFunc(holders, func(x, y holder) int { return cmp.Or(cmp.Compare(y.amount, x.amount), cmp.Compare(x.name, y.name)) })
	}
	return e
}

func (p *planState) obstacleTo(c *class) obstacle {
	if p.firstFit(c) != nil {
		return obstacle{ReasonMaxLoad, max(p.budget.later.lacks(c.need), cpu)}
	}
	// The resource to blame is the one that is short on most of the nodes that are large enough.
	short, free := p.vectorOf(nil), p.vectorOf(nil)
	for _, n := range c.nodes {
		if !n.allocatable.holds(c.need) {
			continue
		}
		for r, need := range c.need {
			free[r] += max(n.later[r], 0)
			if need > 0 && need > n.later[r] {
				short[r]++
			}
		}
	}
	resource := slices.Index(short, slices.Max(short))
	switch {
	case short[resource] == 0:
		return obstacle{reason: ReasonNoNodeFits}
	case free.holds(c.need):
		return obstacle{ReasonFragmented, resource}
	}
	return obstacle{ReasonPoolFull, free.lacks(c.need)}
}

// limited says why m is granted less than it wants.
func (e *explanation) limited(m *member) (reason, message string) {
	if m.granted < m.count() {
		return ReasonAwaitingRoom, fmt.Sprintf("its share is %d, and the rest follows once other pods have stopped or been scheduled", m.count())
	}
	o := e.obstacles[m.class]
	name := e.resources[o.resource]
	switch o.reason {
	case ReasonNoNodeFits:
		return o.reason, "no node would take its pod even if empty; compare the pod's requests, nodeSelector, affinity and tolerations with the pool's nodes"
	case ReasonMaxLoad:
		message = fmt.Sprintf("another pod would take requests for %s past maxLoadPercent (%d)", name, e.maxLoadPercent)
	case ReasonFragmented:
		message = fmt.Sprintf("a pod needs %s of %s on one node, and what is free is scattered", quantityOf(name, m.need[o.resource]), name)
	default:
		message = fmt.Sprintf("there is no more %s", name)
	}
	return o.reason, message + "; " + e.describeHolders(o.resource, m)
}

func (e *explanation) describeHolders(resource int, asker *member) string {
	var names []string
	for _, h := range e.holders[resource] {
		if h.name == asker.Name {
			continue
		}
		if len(names) == namedHolders {
			names = append(names, "and others")
			break
		}
		names = append(names, fmt.Sprintf("%s (%s)", h.name, quantityOf(e.resources[resource], h.amount)))
	}
	if len(names) == 0 {
		return "no one else has any, so add nodes to grow"
	}
	return "the room is with " + strings.Join(names, ", ")
}
