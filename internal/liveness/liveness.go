// Package liveness tells a process that is stuck from one that waits. It times only work that needs
// nothing from outside, or that has a time-out of its own, so no outage of the API server or of a
// broker fails a probe. It may import Kubernetes clients and Prometheus's.
package liveness

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Limit is twice the longest time-out of any work that is timed, which is a pool's plan.
const Limit = 2 * time.Minute

// Timer times one loop's current piece of work. The zero value is idle.
type Timer struct{ began atomic.Pointer[time.Time] }

// Begin starts the clock again.
func (t *Timer) Begin() { t.began.Store(new(time.Now())) }

// End stops it.
func (t *Timer) End() { t.began.Store(nil) }

// Busy is how long the current work has taken, or 0 if there is none.
func (t *Timer) Busy() time.Duration {
	if began := t.began.Load(); began != nil {
		return time.Since(*began)
	}
	return 0
}

// Monitor holds a process's timers. The zero value is ready to use.
type Monitor struct {
	mu     sync.Mutex
	timers map[*Timer]string
}

// Add returns a timer for the work that name describes, and a function that removes it.
func (m *Monitor) Add(name string) (timer *Timer, remove func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timers == nil {
		m.timers = map[*Timer]string{}
	}
	timer = &Timer{}
	m.timers[timer] = name
	return timer, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.timers, timer)
	}
}

// Check names some work that has taken longer than Limit, if there is any.
func (m *Monitor) Check() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for timer, name := range m.timers {
		if busy := timer.Busy(); busy > Limit {
			return Stuck(name, busy)
		}
	}
	return nil
}

// Stuck is the error of a failed probe.
func Stuck(work string, busy time.Duration) error {
	return fmt.Errorf("%s has been stuck for %s; please report this with the log", work, busy.Round(time.Second))
}
