package signal

import (
	"slices"
	"time"
)

// mostAgeGroups bounds the memory and the work for one source's backlog.
const mostAgeGroups = 128

// AgeGroup is messages that arrived together.
type AgeGroup struct {
	Arrived time.Time
	Count   float64
}

// backlog records when the pending messages arrived. It assumes that they leave in that order.
type backlog struct {
	groups []AgeGroup
}

// update adds what arrived between from and to, and keeps the newest pending messages.
func (b *backlog) update(from, to time.Time, arrived, pending float64) {
	// What is pending but was never seen to arrive is taken to be new.
	arrived = max(arrived, pending-b.total())
	if arrived > 0 {
		span := to.Sub(from)
		parts := min(max(int(span.Round(time.Second)/time.Second), 1), mostAgeGroups/4)
		for i := range parts {
			b.groups = append(b.groups, AgeGroup{from.Add(span / time.Duration(parts) * time.Duration(i)), arrived / float64(parts)})
		}
	}
	b.groups = slices.Delete(b.groups, 0, b.trimTo(pending))
	for len(b.groups) > mostAgeGroups {
		b.mergeClosest()
	}
}

// trimTo shortens the group in which the newest count messages begin, and returns its index.
func (b *backlog) trimTo(count float64) int {
	const negligible = 1e-6
	first := len(b.groups)
	for first > 0 && count > negligible {
		first--
		b.groups[first].Count = min(b.groups[first].Count, count)
		count -= b.groups[first].Count
	}
	return first
}

// mergeClosest joins the two neighbouring groups that span the least time. The result keeps the older time, so no
// wait is understated.
func (b *backlog) mergeClosest() {
	span := func(i int) time.Duration { return b.groups[i+2].Arrived.Sub(b.groups[i].Arrived) }
	closest := 0
	for i := 1; i+2 < len(b.groups); i++ {
		if span(i) < span(closest) {
			closest = i
		}
	}
	b.groups[closest].Count += b.groups[closest+1].Count
	b.groups = slices.Delete(b.groups, closest+1, closest+2)
}

// newest returns a copy of the groups that hold the newest count messages.
func (b *backlog) newest(count float64) []AgeGroup {
	part := backlog{slices.Clone(b.groups)}
	return part.groups[part.trimTo(count):]
}

func (b *backlog) total() float64 {
	var total float64
	for _, group := range b.groups {
		total += group.Count
	}
	return total
}

func oldestAge(groups []AgeGroup, now time.Time) time.Duration {
	if len(groups) == 0 {
		return 0
	}
	return max(0, now.Sub(groups[0].Arrived))
}

// dropBefore removes the messages that arrived before at, and returns their number. A group's messages are assumed
// to have arrived evenly until the next group's time, or until end for the last group.
func (b *backlog) dropBefore(at, end time.Time) (dropped float64) {
	for len(b.groups) > 0 && b.groups[0].Arrived.Before(at) {
		group, until := &b.groups[0], end
		if len(b.groups) > 1 {
			until = b.groups[1].Arrived
		}
		if until.After(at) {
			part := group.Count * at.Sub(group.Arrived).Seconds() / until.Sub(group.Arrived).Seconds()
			group.Arrived, group.Count = at, group.Count-part
			return dropped + part
		}
		dropped, b.groups = dropped+group.Count, b.groups[1:]
	}
	return dropped
}
