package jetstream

import (
	"slices"
	"time"
)

// ackGrace is how long after its ack_wait a message may still be about to be redelivered.
const ackGrace = 2 * time.Second

// deferred finds the unacknowledged messages that no worker has: those put off by a NAK with a
// delay, and those out of deliveries. The server counts them as in flight.
//
// A message that is being worked on is marked as in progress, or delivered again, within
// ack_wait. Both move delivered.last_active, so once that has stood for longer, none is.
type deferred struct {
	count int64
	// position is the highest stream sequence that they can have.
	position int64

	// These are from the last report.
	activity    activity
	changedAt   time.Time
	inFlight    int64
	redelivered int64
}

// activity changes with each delivery, delayed NAK and mark of progress.
type activity struct {
	created    string
	deliveries int64
	lastActive time.Time
}

// observe takes a report and the redeliveries so far, and returns how many messages are deferred.
func (d *deferred) observe(now time.Time, info consumerInfo, redelivered int64) int64 {
	current := activity{info.Created, info.Delivered.Count, info.Delivered.LastActive}
	if current != d.activity || d.changedAt.IsZero() {
		onlyTheyMoved := current.deliveries == d.activity.deliveries && d.count == d.inFlight && *info.InFlight == d.inFlight
		if onlyTheyMoved || current.created != d.activity.created {
			d.count = 0
		}
		d.activity, d.changedAt = current, now
	}
	// A server that has just started, or is older than 2.10, lacks one of its own two times.
	silence := now.Sub(d.changedAt)
	if !info.Time.IsZero() && !current.lastActive.IsZero() {
		silence = info.Time.Sub(current.lastActive)
	}

	switch wait := info.longestAckWait(); {
	case wait <= 0 || *info.Waiting > 0 && !info.hasFreeWorker() && d.count == 0:
		// With a backlog and no worker asking for more, they may all be at work, and overdue.
		d.count = 0
	case silence > wait+ackGrace && (*info.Waiting == 0 || info.hasFreeWorker()):
		d.count, d.position = *info.InFlight, info.Delivered.Position
	case redelivered > d.redelivered && !info.hasFreeWorker():
		// They are coming back, and more of them may be due than the workers can take.
		d.count = 0
	default:
		// New messages do not bring the deferred ones back, but any redelivery may be one of them.
		d.count = max(min(d.count-(redelivered-d.redelivered), *info.InFlight, d.position-info.AckFloor.Position), 0)
	}
	d.inFlight, d.redelivered = *info.InFlight, redelivered
	return d.count
}

// longestAckWait is how long a worker may hold a message without a word.
func (i consumerInfo) longestAckWait() time.Duration {
	if i.Retried == 0 || len(i.Config.Backoff) == 0 {
		return i.Config.AckWait
	}
	return max(i.Config.AckWait, slices.Max(i.Config.Backoff))
}

func (i consumerInfo) hasFreeWorker() bool { return i.OpenPulls > 0 || i.PushBound }
