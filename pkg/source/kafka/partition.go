package kafka

import (
	"strconv"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

type partitionID struct {
	topic  string
	number int32
}

func (id partitionID) String() string { return id.topic + "/" + strconv.Itoa(int(id.number)) }

// offsets is one partition as the brokers report it.
type offsets struct {
	id      partitionID
	topicID [16]byte
	leader  int32
	commit  known.Value[int64]
	// end leaves out transactions that are still open, and highWatermark does not. With a
	// commit at the end, start and highWatermark are not asked for.
	start, end, highWatermark int64
	// err is why the partition could not be read. Its offsets then mean nothing.
	err error
}

func (o offsets) failed() bool { return o.err != nil }

func (o offsets) caughtUp() bool { return o.commit == known.Of(o.end) }

// partition follows one partition from reading to reading.
type partition struct {
	name string
	offsets
	// previous is unknown at the first reading.
	previous known.Value[offsets]
	// position is where the group's work starts.
	position int64
	// withoutCommit is set where the position is not a commit, so that its moves are no work done.
	withoutCommit bool
	// skipTo is the end as it was when the commit was first found missing. A first commit that is as
	// far may come from consumers that started there, and did none of the work before it.
	skipTo known.Value[int64]

	// From clearFrom to clearTo there is nothing to consume. With recordNext, a record follows.
	clearFrom, clearTo int64
	recordNext         bool

	arrived, done int64
	counted       known.Value[mark]
	wait          commitWait
	committedAt   time.Time
}

// mark is how far arrivals and completions have been counted.
type mark struct{ end, position int64 }

func (p *partition) update(now offsets, startsAtLatest bool) {
	if p.counted.Known() {
		p.previous = known.Of(p.offsets)
		if now.topicID != p.topicID || now.end < p.end {
			// The topic was created anew, or truncated.
			p.forget()
		}
	}
	p.offsets = now

	commit, committed := now.commit.Get()
	usable := now.caughtUp() || committed && commit >= now.start && commit <= now.highWatermark
	if p.withoutCommit = !usable; !usable && !p.skipTo.Known() {
		p.skipTo = known.Of(now.end)
	}
	switch {
	case usable:
		p.position = min(commit, now.end)
	case startsAtLatest:
		p.position = now.end
	default:
		p.position = min(now.start, now.end)
	}

	if p.position < p.clearFrom || p.position > p.clearTo {
		p.clearFrom, p.clearTo, p.recordNext = p.position, p.position, false
	}
	p.position = p.clearTo
}

// forget keeps only the counters, which carry on from the next reading. So what happened while a
// partition could not be read never passes for one second's traffic.
func (p *partition) forget() { *p = partition{name: p.name, arrived: p.arrived, done: p.done} }

func (p *partition) pending() int64 { return max(p.end-p.position, 0) }

// count returns the messages that have arrived and were done since it was last called.
func (p *partition) count() (arrived, done int64) {
	if last, ok := p.counted.Get(); ok {
		arrived = p.end - last.end
		if !p.withoutCommit {
			if skipTo, ok := p.skipTo.Get(); ok && p.position >= skipTo {
				last.position = max(last.position, skipTo)
			}
			done = max(p.position-last.position, 0)
		}
	}
	if !p.withoutCommit {
		p.skipTo = known.Value[int64]{}
	}
	p.arrived, p.done, p.counted = p.arrived+arrived, p.done+done, known.Of(mark{p.end, p.position})
	return arrived, done
}
