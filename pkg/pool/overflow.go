package pool

import (
	"container/heap"
	"slices"
)

// overflow grants pods beyond capacity, in turns, beginning with whoever has least. It
// leaves out any pod that could be scheduled, which would take room meant for another.
func (p *planState) overflow(pods int32) {
	if pods == 0 {
		return
	}
	schedulable := map[*class]bool{}
	for _, c := range p.classes {
		schedulable[c] = slices.ContainsFunc(c.nodes, func(n *node) bool { return n.later.holds(c.need) })
	}
	var waiting queue
	enqueue := func(m *member) {
		if m.granted+m.overflow < m.Want {
			heap.Push(&waiting, queued{m, p.rankAt(m, m.granted+m.overflow)})
		}
	}
	for _, m := range p.members {
		if !m.mustStopPods() && !schedulable[m.class] {
			enqueue(m)
		}
	}
	for ; pods > 0 && len(waiting) > 0; pods-- {
		m := heap.Pop(&waiting).(queued).member
		m.overflow++
		m.used.add(m.need, 1)
		enqueue(m)
	}
}
