package jetstream

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

const (
	// refusalRest is long because the server logs each refused subscription as an error.
	refusalRest = 5 * time.Minute
	// arrivalsAtOnce is room for a burst. A watch whose message finds none is rung all the same.
	arrivalsAtOnce = 1024
)

// watch is one source's plain subscriptions to its subjects. The server ends each after
// one message, so that no traffic is copied, and Weir answers none.
type watch struct {
	on       *watches
	subjects []string
	notify   func()

	// These are guarded by on.mu. A watch with no subscriptions has ended.
	subscriptions []*nats.Subscription
	refused       time.Time
}

// Watch implements source.Watcher.
func (c *consumer) Watch(_ context.Context, notify func()) bool {
	on := c.api.conn.currentWatches()
	if on == nil || c.counters.last == nil {
		return false
	}
	if w := c.watch; w != nil && w.on == on {
		standing, refused := w.state()
		if time.Since(refused) < refusalRest {
			return false
		}
		if standing && slices.Equal(w.subjects, subjectsOf(*c.counters.last, c.stream)) {
			return true
		}
	}
	c.Unwatch()
	c.watch = &watch{on: on, subjects: subjectsOf(*c.counters.last, c.stream), notify: notify}
	return on.begin(c.watch)
}

// Unwatch implements source.Watcher.
func (c *consumer) Unwatch() {
	if w := c.watch; w != nil {
		w.on.mu.Lock()
		defer w.on.mu.Unlock()
		w.on.end(w)
	}
}

func (w *watch) state() (standing bool, refused time.Time) {
	w.on.mu.Lock()
	defer w.on.mu.Unlock()
	return len(w.subscriptions) > 0, w.refused
}

// currentWatches returns nil while there is no connection.
func (c *connection) currentWatches() *watches {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil {
		return nil
	}
	select {
	case <-c.current.done:
		return c.current.watches
	default:
		return nil
	}
}

// watches are those on one NATS connection. They share one goroutine.
type watches struct {
	arrivals chan *nats.Msg

	mu       sync.Mutex
	conn     *nats.Conn
	standing map[*nats.Subscription]*watch
}

func newWatches() *watches {
	return &watches{arrivals: make(chan *nats.Msg, arrivalsAtOnce), standing: map[*nats.Subscription]*watch{}}
}

// serve rings the watches of conn as their messages come. When life ends it closes conn,
// and rings the rest.
func (ws *watches) serve(life context.Context, conn *nats.Conn) {
	ws.conn = conn
	go func() {
		for {
			select {
			case message := <-ws.arrivals:
				_ = remote.Guard(func() { ws.notify(message.Sub) }) // A poll finds the message.
			case <-life.Done():
				conn.Close() // So that no watch begins after the last is rung.
				_ = remote.Guard(func() { ws.refuse(func(*nats.Subscription) bool { return true }) })
				return
			}
		}
	}()
}

func (ws *watches) begin(w *watch) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, subject := range w.subjects {
		subscription, err := ws.conn.ChanSubscribe(subject, ws.arrivals)
		if err == nil {
			ws.standing[subscription], w.subscriptions = w, append(w.subscriptions, subscription)
			err = subscription.AutoUnsubscribe(1)
		}
		if err != nil {
			ws.end(w)
			return false
		}
	}
	return len(w.subscriptions) > 0
}

func (ws *watches) end(w *watch) {
	for _, subscription := range w.subscriptions {
		delete(ws.standing, subscription)
		_ = subscription.Unsubscribe() // It fails only if it has ended.
	}
	w.subscriptions = nil
}

func (ws *watches) notify(subscription *nats.Subscription) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w := ws.standing[subscription]; w != nil {
		ws.end(w)
		w.notify()
	}
}

func (ws *watches) refuse(concerns func(*nats.Subscription) bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for subscription, w := range ws.standing {
		if concerns(subscription) {
			w.refused = time.Now()
			ws.end(w)
			w.notify()
		}
	}
}

// noteError takes the errors that the server and the client report apart from any call.
func (ws *watches) noteError(about *nats.Subscription, err error) {
	switch {
	case errors.Is(err, nats.ErrSlowConsumer):
		ws.notify(about)
	case errors.Is(err, nats.ErrMaxSubscriptionsExceeded):
		// The server does not say which.
		ws.refuse(func(*nats.Subscription) bool { return true })
	case errors.Is(err, nats.ErrPermissionViolation):
		if _, rest, ok := strings.Cut(err.Error(), "Subscription to "); ok {
			quoted, _ := strconv.QuotedPrefix(rest)
			subject, _ := strconv.Unquote(quoted)
			ws.refuse(func(subscription *nats.Subscription) bool { return subscription.Subject == subject })
		}
	}
}
