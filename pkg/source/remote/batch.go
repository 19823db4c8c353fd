package remote

import (
	"context"
	"sync"
	"time"
)

const (
	// linger is how long a request waits for company.
	linger   = 2 * time.Millisecond
	maxBatch = 256
	// maxBatchesInFlight lets readings go on while one batch is slow.
	maxBatchesInFlight = 3
	// batchTimeout bounds a batch, unless one of its callers will wait longer.
	batchTimeout = 10 * time.Second
)

// Batcher sends requests that are made at about the same time together.
type Batcher[R any] struct {
	life context.Context
	send func(context.Context, []R)

	mu      sync.Mutex
	queue   []queued[R]
	senders int
	// gathering is set while a sender is about to take from the queue.
	gathering bool
}

type queued[R any] struct {
	request  R
	gone     <-chan struct{}
	deadline time.Time
	done     chan error
}

// NewBatcher returns a Batcher whose send function puts each answer into its request.
// Sending is cancelled when life ends.
func NewBatcher[R any](life context.Context, send func(context.Context, []R)) *Batcher[R] {
	return &Batcher[R]{life: life, send: send}
}

// Do waits until the request has been answered. After an error the request may still be
// written to, and must not be looked at.
func (b *Batcher[R]) Do(ctx context.Context, request R) error {
	done := make(chan error, 1)
	deadline, _ := ctx.Deadline()
	b.mu.Lock()
	b.queue = append(b.queue, queued[R]{request, ctx.Done(), deadline, done})
	b.startSender()
	b.mu.Unlock()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *Batcher[R]) startSender() {
	if len(b.queue) > 0 && !b.gathering && b.senders < maxBatchesInFlight {
		b.gathering = true
		b.senders++
		time.AfterFunc(linger, b.sendBatch)
	}
}

func (b *Batcher[R]) sendBatch() {
	var requests []R
	var waiters []chan error
	timeout := batchTimeout
	b.mu.Lock()
	for len(b.queue) > 0 && len(requests) < maxBatch {
		next := b.queue[0]
		b.queue = b.queue[1:]
		select {
		case <-next.gone:
		default:
			requests, waiters = append(requests, next.request), append(waiters, next.done)
			timeout = max(timeout, time.Until(next.deadline))
		}
	}
	b.gathering = false
	b.startSender()
	b.mu.Unlock()

	if len(requests) > 0 {
		ctx, cancel := context.WithTimeout(b.life, timeout)
		err := Guard(func() { b.send(ctx, requests) })
		cancel()
		for _, done := range waiters {
			done <- err
		}
	}

	b.mu.Lock()
	b.senders--
	b.startSender()
	b.mu.Unlock()
}
