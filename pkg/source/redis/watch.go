package redis

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// lostRest and refusedRest are how long streams are only polled after a tracker has ended.
	// The second is long because the server logs each refusal.
	lostRest    = 2 * time.Second
	refusedRest = 5 * time.Minute
)

// Watch implements source.Watcher.
func (s *stream) Watch(ctx context.Context, notify func()) bool {
	if s.watch != nil {
		if standing, over := s.watch.state(); !over {
			return standing
		}
	}
	s.watch = nil
	if len(s.key) > maxStringBytes {
		return false // The guard would blank its name in the server's message.
	}
	if t := s.conn.trackerFor(ctx, s.key); t != nil {
		s.watch = t.begin(s.key, notify)
	}
	return false
}

// Unwatch implements source.Watcher.
func (s *stream) Unwatch() {
	if s.watch != nil {
		s.watch.cancel()
	}
}

// trackers holds a connection's tracker for each server that it reaches.
type trackers struct {
	life context.Context

	mu        sync.Mutex
	byAddress map[string]*tracker
}

// trackerFor returns the tracker of the server that holds a key, or nil if there is none for now.
func (c *connection) trackerFor(ctx context.Context, key string) *tracker {
	node, _ := c.client.(*redis.Client)
	if cluster, ok := c.client.(*redis.ClusterClient); ok {
		node, _ = cluster.MasterForKey(ctx, key) // The next reading reports the cause.
	}
	if node == nil {
		return nil
	}
	options, all := node.Options(), &c.trackers
	all.mu.Lock()
	defer all.mu.Unlock()
	for address, t := range all.byAddress {
		if t.hasRested() {
			delete(all.byAddress, address)
		}
	}
	if all.byAddress[options.Addr] == nil {
		// The client's dialer is the guarded one, and under Sentinels it finds the master.
		all.byAddress[options.Addr] = startTracker(all.life, c.target, func(ctx context.Context) (net.Conn, error) {
			return options.Dialer(ctx, "tcp", options.Addr)
		})
	}
	return all.byAddress[options.Addr]
}
