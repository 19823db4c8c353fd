package pool

import "container/heap"

// allocate gives one replica at a time to the member of the lowest rank, up to lastTier, until nothing more fits
// or is wanted.
//
// It ends because each step adds a replica and removes only replicas of a higher level.
func (p *planState) allocate(lastTier int64) {
	wantsMore := func(m *member) bool { return m.count() < m.Want && m.rank.tier <= lastTier }
	// A take-back may free more room than was needed, so members that were refused get another turn.
	for takeBacks := -1; takeBacks != p.takeBacks; {
		takeBacks = p.takeBacks
		var waiting queue
		enqueue := func(m *member) {
			if m.queued > 0 {
				heap.Remove(&waiting, m.queued-1)
			}
			if wantsMore(m) {
				heap.Push(&waiting, queued{m, m.rank})
			}
		}
		for _, m := range p.members {
			enqueue(m)
		}
		for len(waiting) > 0 {
			m := heap.Pop(&waiting).(queued).member
			if taken, ok := p.grow(m); ok {
				enqueue(m)
				for _, r := range taken {
					enqueue(r.owner)
				}
			}
		}
	}
}

type refusal struct {
	rank      rank
	takeBacks int
}

// grow adds a replica to m, and returns those that others gave up for it.
func (p *planState) grow(m *member) (taken []*replica, ok bool) {
	if m.mustStopPods() && len(m.starting()) == 0 && p.fits(&m.running[m.kept]) {
		p.push(&m.running[m.kept])
		return nil, true
	}
	c := m.class
	if last := c.refused; last != nil && last.takeBacks == p.takeBacks && !m.rank.below(last.rank) {
		return nil, false
	}
	n := p.firstFit(c)
	if n != nil && p.overCap(m) < 0 {
		p.push(&replica{owner: m, node: n, need: m.need})
		return nil, true
	}
	if m.TakesNothing {
		return nil, false
	}
	if taken, ok = p.takeBack(m, n); !ok {
		c.refused = &refusal{m.rank, p.takeBacks}
	}
	return taken, ok
}

// overCap returns the resource whose cap stops m's next replica, or -1. The cap stops
// neither a minimum nor an outsider.
func (p *planState) overCap(m *member) int {
	if m.count() < m.Min {
		return -1
	}
	return p.budget.later.lacks(m.need)
}

// firstFit returns a node with room for c, or nil.
func (p *planState) firstFit(c *class) *node {
	for ; c.nextFreed < len(p.freed); c.nextFreed++ {
		if n := p.freed[c.nextFreed]; n.later.holds(c.need) && c.admits(n) {
			return n
		}
	}
	for ; c.nextNode < len(c.nodes); c.nextNode++ {
		if n := c.nodes[c.nextNode]; n.later.holds(c.need) {
			return n
		}
	}
	return nil
}

// queue is a heap with the member that has least on top.
type queue []queued

// queued holds the rank at which a member entered the heap, because one step can change the ranks of several
// members.
type queued struct {
	member *member
	rank   rank
}

func (q queue) Len() int { return len(q) }

func (q queue) Less(i, j int) bool {
	if q[i].rank == q[j].rank {
		return q[i].member.order < q[j].member.order
	}
	return q[i].rank.below(q[j].rank)
}

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].member.queued, q[j].member.queued = i+1, j+1
}

func (q *queue) Push(entry any) {
	*q = append(*q, entry.(queued))
	entry.(queued).member.queued = len(*q)
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q, last.member.queued = (*q)[:len(*q)-1], 0
	return last
}
