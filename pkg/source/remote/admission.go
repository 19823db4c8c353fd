package remote

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// maxHTTPConnections is how many requests run at once on one server, slow ones included.
	maxHTTPConnections = 8
	// spareHTTPConnections are always left for quick requests, if need be on top of those.
	spareHTTPConnections = 4

	// slowAfter is how long a request may take and still count as quick.
	slowAfter = time.Second
	// firstSlowAfter is shorter, so that 40 slow requests are found out within 3 s of a restart.
	firstSlowAfter = 250 * time.Millisecond
	// forgetAfter is how long a request that is no longer made is remembered.
	forgetAfter = 10 * time.Minute
)

var errNoTurn = errors.New("no connection came free in time")

// admission decides which of the requests to one server run. It goes by how long the same
// request took last time, so that slow ones wait for each other and not the quick for the slow.
type admission struct {
	mu sync.Mutex
	// quick and slow count the running requests, and spare those on a spare connection.
	quick, slow, spare int
	waiting            []*turn
	history            map[uint64]requestHistory
	prunedAt           time.Time
}

type requestHistory struct {
	took time.Duration
	// ended is when it last ran, and asked when it last wanted to.
	ended, asked time.Time
}

// turn is one request's place in the queue, and then its right to run.
type turn struct {
	key      uint64
	last     requestHistory
	first    bool
	admitted chan struct{}

	// These are guarded by the admission's lock.
	slow, spare, ended bool
	began              time.Time
}

// urgency grows with the time since the request last ran, and faster for a cheap one. So on a
// busy server a request that takes twice as long runs half as often, and none starves.
func (t *turn) urgency(now time.Time) float64 {
	return float64(now.Sub(t.last.ended)) / float64(max(t.last.took, time.Millisecond))
}

// await returns a turn that may run, and must be given to finish.
func (a *admission) await(ctx context.Context, key uint64) (*turn, error) {
	t := a.enqueue(key)
	var tooLate <-chan time.Time
	if deadline, ok := ctx.Deadline(); ok && t.slow {
		// Started later, it would load the server and still time out.
		left := time.Until(deadline)
		tooLate = time.After(min(max(left-t.last.took*5/4, left/10), left/2))
	}
	select {
	case <-t.admitted:
		return t, nil
	case <-tooLate:
	case <-ctx.Done():
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.Index(a.waiting, t)
	if i < 0 {
		return t, nil // It was admitted meanwhile.
	}
	a.waiting = slices.Delete(a.waiting, i, i+1)
	return nil, errNoTurn
}

func (a *admission) enqueue(key uint64) *turn {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if a.history == nil {
		a.history = map[uint64]requestHistory{}
	}
	if now.Sub(a.prunedAt) > forgetAfter {
		maps.DeleteFunc(a.history, func(_ uint64, h requestHistory) bool { return now.Sub(h.asked) > forgetAfter })
		a.prunedAt = now
	}
	last, seen := a.history[key]
	if !seen {
		last.ended = now
	}
	last.asked = now
	a.history[key] = last
	t := &turn{key: key, last: last, first: last.took == 0, slow: last.took >= slowAfter, admitted: make(chan struct{})}
	if t.first {
		t.last.took = firstSlowAfter
	}
	a.waiting = append(a.waiting, t)
	a.admit(now)
	return t
}

func (a *admission) admit(now time.Time) {
	for a.quick+a.slow < maxHTTPConnections+spareHTTPConnections {
		roomForSlow, roomForQuick := a.slow < maxHTTPConnections, a.quick < max(maxHTTPConnections-a.slow, spareHTTPConnections)
		next := -1
		for i, t := range a.waiting {
			if fits := t.slow && roomForSlow || !t.slow && roomForQuick; fits && (next < 0 || t.urgency(now) > a.waiting[next].urgency(now)) {
				next = i
			}
		}
		if next < 0 {
			return
		}
		t := a.waiting[next]
		a.waiting = slices.Delete(a.waiting, next, next+1)
		t.began, t.spare = now, a.quick+a.slow-a.spare >= maxHTTPConnections
		a.count(t, 1)
		close(t.admitted)
	}
}

func (a *admission) count(t *turn, step int) {
	if t.slow {
		a.slow += step
	} else {
		a.quick += step
	}
	if t.spare {
		a.spare += step
	}
}

// allowance is how long the turn may run before it counts as slow.
func (t *turn) allowance() time.Duration {
	if t.first {
		return firstSlowAfter
	}
	return slowAfter
}

// demote counts a running request as slow. It reports false if the slow ones have no room
// for it, and it must then make way for the quick.
func (a *admission) demote(t *turn) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t.slow || t.ended {
		return true
	}
	if a.slow >= maxHTTPConnections {
		return false
	}
	t.slow, a.quick, a.slow = true, a.quick-1, a.slow+1
	a.admit(time.Now())
	return true
}

// finish ends a turn. A request that was cut short is taken to need at least atLeast.
func (a *admission) finish(t *turn, atLeast time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	a.history[t.key] = requestHistory{took: max(now.Sub(t.began), atLeast, time.Nanosecond), ended: now, asked: now}
	t.ended = true
	a.count(t, -1)
	a.admit(now)
}
