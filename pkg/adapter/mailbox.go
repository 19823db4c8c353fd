package adapter

import (
	"sync"

	"github.com/weir-autoscaler/weir/internal/liveness"
)

// mailbox runs jobs one at a time, in order, and calls after at the end of each batch.
// It has a goroutine only while it has jobs: thousands of parked stacks would outweigh
// all else that a replica keeps.
type mailbox struct {
	after func()
	// panicked is called in place of the rest of a job that panics, while its stack can still be seen.
	panicked func(cause any)
	timer    liveness.Timer

	mu   sync.Mutex
	jobs []func()
	busy bool
}

// post never waits.
func (m *mailbox) post(job func()) {
	if m.add(job) {
		go m.drain()
	}
}

// run is post for a caller that has a goroutine to spare.
func (m *mailbox) run(job func()) {
	if m.add(job) {
		m.drain()
	}
}

// add reports whether the caller must drain.
func (m *mailbox) add(job func()) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs = append(m.jobs, job)
	idle := !m.busy
	m.busy = true
	return idle
}

func (m *mailbox) drain() {
	for {
		m.mu.Lock()
		jobs := m.jobs
		m.jobs, m.busy = nil, len(jobs) > 0
		m.mu.Unlock()
		if len(jobs) == 0 {
			return
		}
		for _, job := range jobs {
			m.do(job)
		}
		m.do(m.after)
	}
}

func (m *mailbox) do(job func()) {
	m.timer.Begin()
	defer m.timer.End()
	defer func() {
		if cause := recover(); cause != nil {
			m.panicked(cause)
		}
	}()
	job()
}
