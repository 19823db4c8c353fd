package pool

import (
	"cmp"
	"math"
	"math/big"
	"slices"
)

// The scheduler, not the plan, chooses each pod's node, and it may put a small pod in the only place where a large
// one fits. So pods of different classes are granted together only if all fit wherever it puts them. Otherwise the
// larger go first, and the others follow in a later plan, once those are bound.

// startGroup is the replicas of one class that are to be started.
type startGroup struct {
	*class
	// held are the replicas that have not been granted yet.
	held []*replica
	// now and later count the slots for this class that are sure to be left, however the
	// pods that are under way are placed.
	now, later int64
	// spare is the least that a node with a slot would have left with every slot filled.
	spare vector
	// contested marks the resources through which other groups can cost this one a slot.
	contested []bool
	// underWay counts its pods that are granted and not bound.
	underWay int64
	// awaiting is set once it has had its turn and still holds replicas.
	awaiting bool
}

// release sets each member's grant: its share, as far as there is room for it now.
func (p *planState) release() {
	groups := p.startGroups()
	for _, g := range groups {
		p.grantCommitted(g)
	}
	for _, g := range groups {
		for _, other := range groups {
			if other != g && g.underWay > 0 {
				other.lose(g.underWay * g.cost(other))
			}
		}
	}
	for _, g := range groups {
		p.grantSafe(g, groups)
	}
}

// startGroups takes the replicas that are to be started off the nodes, and groups them by class, largest first.
func (p *planState) startGroups() []*startGroup {
	var groups []*startGroup
	byClass, demand := map[*class]*startGroup{}, p.vectorOf(nil)
	for _, m := range p.members {
		m.granted = max(m.kept, m.Min)
		for _, r := range m.starting() {
			if byClass[m.class] == nil {
				byClass[m.class] = &startGroup{class: m.class}
				groups = append(groups, byClass[m.class])
			}
			byClass[m.class].held = append(byClass[m.class].held, r)
			r.node.later.add(r.need, 1)
			demand.add(r.need, 1)
		}
	}
	for _, g := range groups {
		g.measure(demand)
	}
	slices.SortStableFunc(groups, func(x, y *startGroup) int {
		return cmp.Or(p.compareSize(y.need, x.need), cmp.Compare(len(x.nodes), len(y.nodes)))
	})
	return groups
}

// measure counts the group's slots. demand is the sum of what all groups are to start.
func (g *startGroup) measure(demand vector) {
	g.spare = slices.Repeat(vector{math.MaxInt64}, len(g.need))
	count := func(room vector) int64 {
		slots := room.slots(g.need)
		for r := 0; r < len(room) && slots > 0; r++ {
			g.spare[r] = min(g.spare[r], room[r]-slots*g.need[r])
		}
		return slots
	}
	for _, n := range g.nodes {
		g.now += count(n.now)
		g.later += count(n.later)
	}
	for r, need := range g.need {
		g.contested = append(g.contested, need > 0 && demand[r]-need*int64(len(g.held)) > g.spare[r])
	}
	slices.SortStableFunc(g.held, func(x, y *replica) int { return x.level.compare(y.level) })
}

// cost is the most slots of another group that one of g's pods can use up.
func (g *startGroup) cost(other *startGroup) (slots int64) {
	for r, contested := range other.contested {
		if contested {
			slots = max(slots, (g.need[r]+other.need[r]-1)/other.need[r])
		}
	}
	var shared big.Int
	if slots > 0 && g.admitted != other.admitted && shared.And(g.admitted, other.admitted).Sign() == 0 {
		return 0
	}
	return min(slots, math.MaxInt32)
}

func (g *startGroup) lose(slots int64) { g.now, g.later = g.now-slots, g.later-slots }

// grantCommitted grants the replicas that do not wait for a turn. Minimums and outsiders are created in any case.
// Replicas that were granted before stay granted if they still fit, or replace a terminating pod.
func (p *planState) grantCommitted(g *startGroup) {
	g.held = slices.DeleteFunc(g.held, func(r *replica) bool {
		m := r.owner
		if r.position >= m.Min {
			hasRoom := g.now > 0 && p.budget.now.holds(g.need) || r.position < m.kept+m.Leaving
			if m.mustStopPods() || r.position >= m.Granted || r.position != m.granted || !hasRoom {
				return false
			}
			m.granted++
		}
		m.roomFree = g.now > 0
		g.lose(1)
		p.budget.now.add(capped(g.need), -1)
		if !m.Late {
			g.underWay++
		}
		return true
	})
}

// grantSafe grants as many of g's replicas as fit now and cannot take a slot that another group needs.
func (p *planState) grantSafe(g *startGroup, groups []*startGroup) {
	if len(g.held) == 0 {
		return
	}
	allowed := min(g.now, p.budget.now.slots(g.need))
	costs := make([]int64, len(groups))
	for i, other := range groups {
		if other == g {
			continue
		}
		if costs[i] = g.cost(other); costs[i] > 0 && other.underWay > 0 {
			allowed = min(allowed, other.now/costs[i])
		}
		if costs[i] > 0 && other.awaiting {
			allowed = min(allowed, (other.later-int64(len(other.held)))/costs[i])
		}
	}
	before := len(g.held)
	g.held = slices.DeleteFunc(g.held, func(r *replica) bool {
		// A member's count must fall for its pods to stop, and only then can it rise again.
		if allowed <= 0 || r.owner.mustStopPods() {
			return false
		}
		r.owner.granted++
		allowed--
		return true
	})
	released := int64(before - len(g.held))
	g.underWay, g.awaiting = g.underWay+released, len(g.held) > 0
	g.lose(released)
	p.budget.now.add(capped(g.need), -released)
	for i, other := range groups {
		other.lose(released * costs[i])
	}
}

func (m *member) prospect() Prospect {
	switch {
	case m.count() == 0:
		return NoRoom
	case m.roomFree:
		return RoomFree
	}
	return RoomComing
}
