package kafka

import (
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

const (
	// usualInterval is the default of Kafka's consumers, and streamsInterval that of Kafka Streams.
	usualInterval   = 5 * time.Second
	streamsInterval = 30 * time.Second
	// longestInterval keeps a stall from passing for a slow cadence.
	longestInterval = 2 * time.Minute
	samplesKept     = 5
)

// cadence measures how long finished work stays uncommitted.
type cadence struct {
	samples []time.Duration
	// longestWait is the most that work has waited for a commit so far.
	longestWait time.Duration
	// shortestGap is the least time seen between two commits of one partition.
	shortestGap known.Value[time.Duration]
	// state is the group's when it was last described.
	state groupState
	// unlistedAt is when a commit last came from a consumer that the group did not list.
	unlistedAt time.Time
}

// commitWait is how long a partition's work has gone without a commit.
type commitWait struct {
	since    time.Time
	readings int
	// whole is set if the wait's start was seen.
	whole bool
}

func (c *cadence) observe(now time.Time, partitions []*partition, state groupState) {
	hasMembers := state == stable || state == rebalancing
	if hasMembers && c.state != stable && c.state != rebalancing {
		// Work has been waiting for the members to start, not for them to commit.
		c.longestWait, c.unlistedAt = 0, time.Time{}
		for _, p := range partitions {
			p.wait = commitWait{whole: p.wait.whole && p.wait.since.IsZero()}
		}
	}
	if !hasMembers && c.state != stable && c.state != rebalancing && slices.ContainsFunc(partitions, (*partition).justCommitted) {
		c.unlistedAt = now
	}
	c.state = state
	// Consumers that assign() their partitions, and Streams groups, show only by their commits.
	running := state == stable || !hasMembers && now.Sub(c.unlistedAt) <= longestInterval
	mayRun := running || state == standalone || state == unknownState

	sample := time.Duration(-1)
	for _, p := range partitions {
		previous, _ := p.previous.Get()
		committed := p.justCommitted()
		if committed {
			if gap := now.Sub(p.committedAt); gap < c.shortestGap.Or(streamsInterval) {
				c.shortestGap = known.Of(gap)
			}
			p.committedAt = now
		}
		if committed && p.wait.whole && !p.wait.since.IsZero() && state != rebalancing {
			waited := now.Sub(p.wait.since)
			switch covered := p.commit.Or(0) - previous.commit.Or(0); {
			case covered > 2 && p.wait.readings == 1:
				// Commits come faster than readings do.
				sample = max(sample, min(waited, usualInterval))
			case covered > 2:
				sample = max(sample, min(waited, longestInterval))
			case p.pending() > 2:
				// A commit for each message, and perhaps its marker, hides nothing however slow it is.
				sample = max(sample, 0)
			}
		}
		switch {
		case p.pending() == 0:
			p.wait = commitWait{whole: true}
		case !mayRun:
			p.wait = commitWait{}
		case committed || p.wait.since.IsZero():
			p.wait = commitWait{since: now, readings: 1, whole: p.wait.whole && running || committed}
		default:
			p.wait.readings++
			c.longestWait = max(c.longestWait, now.Sub(p.wait.since))
		}
	}
	if sample >= 0 {
		c.samples = append(c.samples[max(len(c.samples)-samplesKept+1, 0):], sample)
	}
}

func (p *partition) justCommitted() bool {
	previous, seen := p.previous.Get()
	return seen && p.commit.Known() && p.commit != previous.commit
}

func (c *cadence) estimate() time.Duration {
	if len(c.samples) == 0 {
		// Until a commit shows otherwise, silence may be the slower of the usual cadences. The
		// gap keeps one stuck partition from passing for that.
		return max(min(c.longestWait, c.shortestGap.Or(streamsInterval)), usualInterval)
	}
	// Work that arrives late in an interval waits less, so the long samples tell the truth,
	// but for one that may be a hiccup.
	sorted := slices.Sorted(slices.Values(c.samples))
	if len(sorted) > 2 {
		sorted = sorted[:len(sorted)-1]
	}
	return sorted[len(sorted)-1]
}
