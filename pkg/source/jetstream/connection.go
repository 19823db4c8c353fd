package jetstream

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

const (
	// retryAfter spares a server that is down one attempt for each of its Scalers.
	retryAfter = 500 * time.Millisecond
	// pingInterval finds a connection that died in silence after three of them.
	pingInterval = 5 * time.Second
	// inboxPrefix lets Weir's user do without the right to read other clients' replies.
	inboxPrefix = nats.InboxPrefix + "weir"
)

// connection is one NATS connection, made when a request needs it. The client's own
// reconnection is off, because it would queue requests and hide why it fails.
type connection struct {
	link    *remote.Link
	options []nats.Option
	life    context.Context
	end     context.CancelFunc

	mu       sync.Mutex
	current  *attempt
	requests map[*request]struct{}
	// inboxDenied is set if the current connection may not receive replies.
	inboxDenied bool
}

type request struct {
	subject string
	end     context.CancelCauseFunc
}

// attempt is one try at connecting. The fields after done are set before it closes.
type attempt struct {
	abandon context.CancelFunc
	done    chan struct{}
	conn    *nats.Conn
	watches *watches
	err     error
	ended   time.Time
}

func newConnection(network *remote.Network, endpoint remote.Endpoint) (*connection, error) {
	options, err := authentication(endpoint.Credentials)
	if err != nil {
		return nil, err
	}
	link, err := network.Link(system, endpoint)
	if err != nil {
		return nil, err
	}
	c := &connection{link: link, options: options, requests: map[*request]struct{}{}}
	c.life, c.end = context.WithCancel(context.Background())
	return c, nil
}

func (c *connection) Close() {
	c.end()
	c.link.Close()
}

func (c *connection) request(ctx context.Context, subject string) ([]byte, error) {
	conn, err := c.connected(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.link.Spend(ctx, 1); err != nil {
		return nil, err
	}
	ctx, untrack := c.track(ctx, subject)
	defer untrack()
	message, err := conn.RequestWithContext(ctx, subject, nil)
	switch {
	case err == nil:
		return message.Data, nil
	case errors.Is(err, nats.ErrNoResponders):
		return nil, err
	case errors.Is(context.Cause(ctx), nats.ErrPermissionViolation):
		return nil, remote.Errorf(remote.ReasonPermissionDenied, "%s denies the request; let the user publish to %s and subscribe to %s.>", c.link, subject, inboxPrefix)
	case errors.Is(err, nats.ErrConnectionClosed) && conn.LastError() != nil:
		err = conn.LastError()
	}
	return nil, c.explain(err)
}

func (c *connection) connected(ctx context.Context) (*nats.Conn, error) {
	c.mu.Lock()
	if c.current == nil || c.current.over() {
		life, abandon := context.WithCancel(c.life)
		c.current, c.inboxDenied = &attempt{abandon: abandon, done: make(chan struct{})}, false
		go c.connect(life, c.current)
	}
	current := c.current
	c.mu.Unlock()
	select {
	case <-current.done:
		return current.conn, current.err
	case <-ctx.Done():
		return nil, c.link.Explain(ctx.Err())
	}
}

func (a *attempt) over() bool {
	select {
	case <-a.done:
		if a.err != nil {
			return time.Since(a.ended) > retryAfter
		}
		return a.conn.IsClosed()
	default:
		return false
	}
}

func (c *connection) connect(life context.Context, a *attempt) {
	defer close(a.done)
	if err := remote.Guard(func() { c.dial(life, a) }); err != nil {
		a.abandon()
		a.conn, a.watches, a.err, a.ended = nil, nil, c.explain(err), time.Now()
	}
}

func (c *connection) dial(life context.Context, a *attempt) {
	dialer, watches := &dialer{life: life, link: c.link}, newWatches()
	conn, err := nats.Connect(strings.Join(c.link.Address.Hosts(), ","), append([]nats.Option{
		nats.Name("weir"), nats.CustomInboxPrefix(inboxPrefix), nats.NoReconnect(), nats.SkipHostLookup(), nats.SetCustomDialer(dialer),
		nats.Timeout(remote.DialTimeout), nats.PingInterval(pingInterval),
		nats.ErrorHandler(func(_ *nats.Conn, about *nats.Subscription, err error) {
			if remote.Guard(func() {
				c.noteDenial(err)
				watches.noteError(about, err)
			}) != nil {
				a.abandon()
			}
		}),
		nats.ClosedHandler(func(*nats.Conn) { a.abandon() }),
	}, c.options...)...)
	if err != nil {
		a.abandon()
		if errors.Is(err, nats.ErrNoServers) && dialer.err != nil {
			err = dialer.err
		}
		a.err, a.ended = c.explain(err), time.Now()
		return
	}
	a.conn, a.watches = conn, watches
	watches.serve(life, conn)
}

func (c *connection) explain(err error) error {
	switch {
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked),
		errors.Is(err, nats.ErrAccountAuthExpired), errors.Is(err, nats.ErrNkeysNotSupported):
		return c.link.Refused("username and password, token, nkey or nats.creds")
	case errors.Is(err, nats.ErrConnectionClosed):
		err = net.ErrClosed
	case errors.Is(err, nats.ErrStaleConnection), errors.Is(err, nats.ErrTimeout):
		err = context.DeadlineExceeded
	}
	return c.link.Explain(err)
}

// noteDenial ends the requests that a permission error is about. The server reports one
// apart from any request, which would otherwise wait for its timeout.
func (c *connection) noteDenial(err error) {
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inboxDenied = c.inboxDenied || strings.Contains(err.Error(), `Subscription to "`+inboxPrefix+".")
	for request := range c.requests {
		if c.inboxDenied || strings.Contains(err.Error(), strconv.Quote(request.subject)) {
			request.end(nats.ErrPermissionViolation)
		}
	}
}

// track returns a context that also ends if the request is denied.
func (c *connection) track(ctx context.Context, subject string) (tracked context.Context, untrack func()) {
	ctx, end := context.WithCancelCause(ctx)
	r := &request{subject, end}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests[r] = struct{}{}
	if c.inboxDenied {
		end(nats.ErrPermissionViolation)
		// The next request connects afresh, and so sees a right that was granted since.
		c.current.abandon()
	}
	return ctx, func() {
		end(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.requests, r)
	}
}
