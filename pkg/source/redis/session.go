package redis

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

// aloneFor is how long a source stays out of the shared pipelines after a huge reply.
const aloneFor = time.Minute

// session is one source's use of a connection. Replies in a pipeline wait for each other and fail
// together, so a source whose replies are huge sends its commands alone.
type session struct {
	*connection
	servers    *Servers
	release    func()
	aloneUntil time.Time
}

// use moves the session to the connection for a target.
func (s *session) use(t target) error {
	conn, release, err := s.servers.connections.Acquire(t, func() (*connection, error) { return newConnection(s.servers.network, t) })
	if err == nil {
		s.release()
		s.connection, s.release = conn, release
	}
	return err
}

// do runs commands in order. With no error, each holds its own reply or failure.
func (s *session) do(ctx context.Context, commands ...*redis.Cmd) error {
	if err := s.link.Spend(ctx, len(commands)); err != nil {
		return err
	}
	alone := time.Now().Before(s.aloneUntil)
	if !alone {
		if err := s.batcher.Do(ctx, commands); err != nil {
			return s.link.Explain(err)
		}
	}
	// The reply that was too large may have been another source's.
	if alone || slices.ContainsFunc(commands, tooLarge) {
		if err := s.sendAlone(ctx, commands); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(commands, func(cmd *redis.Cmd) bool { return tooLarge(cmd) || skippedBytes(cmd.Val()) > remote.MaxReplyBytes }) {
		s.aloneUntil = time.Now().Add(aloneFor)
	}
	return s.replica.stale(s.link)
}

func tooLarge(cmd *redis.Cmd) bool { return errors.Is(cmd.Err(), remote.ErrReplyTooLarge) }

func (s *session) sendAlone(ctx context.Context, commands []*redis.Cmd) error {
	select {
	case s.aloneTurn <- struct{}{}:
		defer func() { <-s.aloneTurn }()
	case <-ctx.Done():
		return remote.Errorf(remote.ReasonSlowRequests,
			"%s sends some Scalers huge replies, so they take turns, and this one's did not come in time; keep stream entries small, or raise sources[].timeout", s.link)
	}
	for _, cmd := range commands {
		cmd.SetErr(nil)
	}
	s.send(ctx, [][]*redis.Cmd{commands})
	return nil
}

// read takes a reading, and adds what there is to say about the server.
func (s *session) read(ctx context.Context, read func(context.Context) (source.Reading, error)) (source.Reading, error) {
	// A client's limit on a reply is fixed, so a source with a longer timeout needs another client.
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) > s.target.replyTimeout {
		patient := s.target
		patient.replyTimeout = time.Until(deadline).Truncate(replyTimeout) + replyTimeout
		if err := s.use(patient); err != nil {
			return source.Reading{}, err
		}
	}
	reading, err := read(ctx)
	if err == nil {
		reading.Notices = append(reading.Notices, s.replica.notices(s.link)...)
	}
	return reading, err
}

// optional is a command that the user's ACL, an old server or a proxy may lack.
type optional struct{ refusedAt time.Time }

// allowed is false for a while after a refusal, as the server logs each.
func (o *optional) allowed() bool { return time.Since(o.refusedAt) > refusedRest }

// refused reports whether the server will not run the command, and remembers that.
func (o *optional) refused(cmd *redis.Cmd) bool {
	refused := says(cmd.Err(), "NOPERM", "unknown command", "unknown subcommand", "unsupported command")
	if refused {
		o.refusedAt = time.Now()
	}
	return refused
}
