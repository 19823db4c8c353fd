package adapter

import (
	"sync"

	"github.com/weir-autoscaler/weir/internal/liveness"
)

// serialQueue runs jobs one at a time, in order, and calls after at the end of each batch. It has a
// goroutine only while it has jobs, because thousands of idle stacks would use more memory than the rest
// of the replica.
type serialQueue struct {
	after func()
	// panicked is called in place of the rest of a job that panics, while its stack can still be seen.
	panicked func(cause any)
	timer    liveness.Timer

	mu   sync.Mutex
	jobs []func()
	busy bool
}

// post adds a job and returns at once.
func (q *serialQueue) post(job func()) {
	if q.add(job) {
		go q.drain()
	}
}

// run adds a job like post, but an idle queue runs it on the caller's goroutine.
func (q *serialQueue) run(job func()) {
	if q.add(job) {
		q.drain()
	}
}

// add reports whether the caller must drain.
func (q *serialQueue) add(job func()) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = append(q.jobs, job)
	idle := !q.busy
	q.busy = true
	return idle
}

func (q *serialQueue) drain() {
	for {
		q.mu.Lock()
		jobs := q.jobs
		q.jobs, q.busy = nil, len(jobs) > 0
		q.mu.Unlock()
		if len(jobs) == 0 {
			return
		}
		for _, job := range jobs {
			q.do(job)
		}
		q.do(q.after)
	}
}

func (q *serialQueue) do(job func()) {
	q.timer.Begin()
	defer q.timer.End()
	defer func() {
		if cause := recover(); cause != nil {
			q.panicked(cause)
		}
	}()
	job()
}
