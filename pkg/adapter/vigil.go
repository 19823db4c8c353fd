package adapter

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weir-autoscaler/weir/pkg/source"
)

// followUps are the waits between the reads that follow a ring and find nothing. A broker
// may tell of a message before it has stored, replicated and counted it.
var followUps = [...]time.Duration{5 * time.Millisecond, 20 * time.Millisecond, 75 * time.Millisecond, 250 * time.Millisecond}

// vigil keeps a watch on the source of a sleeping workload, and says when polls can be rare.
type vigil struct {
	watcher source.Watcher
	ring    func()

	asleep atomic.Bool
	// resting is set while the watch is trusted to tell of the next arrival.
	resting atomic.Bool

	// The rest is guarded by the poller's lock.
	watching bool
	// doubted is set from an arrival that the watch missed until it next rings, as a broker may
	// accept a watch and yet not show it all messages.
	doubted   bool
	followUps []time.Duration
}

// rung reports whether the watch was trusted.
func (v *vigil) rung() bool {
	v.watching, v.doubted, v.followUps = false, false, followUps[:]
	return v.resting.Swap(false)
}

// after takes the outcome of a read, and returns the wait until the next if that must be soon.
func (v *vigil) after(ctx context.Context, result poll) (soon time.Duration, hurried bool) {
	if !result.empty() || !v.asleep.Load() {
		v.doubted = v.resting.Swap(false) && result.reading.Pending() > 0 || v.doubted
		v.watching, v.followUps = false, nil
		v.watcher.Unwatch()
		return 0, false
	}
	if len(v.followUps) > 0 {
		soon, v.followUps = v.followUps[0], v.followUps[1:]
		return soon, true
	}
	if v.followUps != nil {
		// A false alarm. The next watch waits for a poll, so that alarms come no faster than polls.
		v.followUps = nil
		return 0, false
	}
	// Only a watch that stood before this read leaves no gap for a message to slip through.
	stood := v.watching
	ctx, cancel := context.WithTimeout(ctx, watchTimeout)
	defer cancel()
	v.watching = v.watcher.Watch(ctx, v.ring)
	v.resting.Store(stood && v.watching && !v.doubted)
	return 0, false
}

// empty reports whether the read proved that nothing is pending.
func (p poll) empty() bool {
	return p.err == nil && p.reading.Pending() == 0 && !p.reading.IsIncomplete()
}
