package jetstream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

const (
	// greetingWait is how long a server may keep silent before it is taken for one that
	// expects the TLS handshake first.
	greetingWait     = 2 * time.Second
	maxGreetingBytes = 32 << 10
	// maxMessageBytes is the most that a server can be set to accept.
	maxMessageBytes = 1<<31 - 1
)

// dialer makes the client's connections. It does the TLS handshake itself, so that it can
// check the size of each message.
type dialer struct {
	life context.Context
	link *remote.Link
	// err is the last failure, which the client does not always pass on.
	err error
}

// SkipTLSHandshake is asked by the client.
func (*dialer) SkipTLSHandshake() bool { return true }

func (d *dialer) Dial(_, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(d.life, remote.DialTimeout)
	defer cancel()
	conn, err := d.link.DialTCP(ctx, address)
	if err != nil {
		d.err = err
		return nil, err
	}
	context.AfterFunc(d.life, func() { _ = conn.Close() })
	greeted, err := d.greet(ctx, conn, address)
	if err != nil {
		_ = conn.Close()
		d.err = err
		return nil, err
	}
	return remote.Framed(greeted, inspect), nil
}

// greet reads the INFO line that a server sends in the clear, and starts TLS if either side wants it.
func (d *dialer) greet(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	wait := remote.DialTimeout
	if d.link.UsesTLS() {
		wait = greetingWait
	}
	_ = conn.SetReadDeadline(time.Now().Add(wait)) // If this fails, so does the read.
	greeting, err := readGreeting(conn)
	_ = conn.SetReadDeadline(time.Time{})
	if d.link.UsesTLS() && len(greeting) == 0 && errors.Is(err, os.ErrDeadlineExceeded) {
		return d.link.Secure(ctx, conn, address)
	}
	if err != nil {
		return nil, err
	}

	var info struct {
		Required  bool `json:"tls_required"`
		Available bool `json:"tls_available"`
	}
	if body, ok := bytes.CutPrefix(greeting, []byte("INFO ")); !ok || json.Unmarshal(body, &info) != nil {
		return nil, d.link.Unexpected()
	}
	if d.link.UsesTLS() && !info.Required && !info.Available {
		return nil, d.link.Explain(remote.ErrNoTLS)
	}
	if d.link.UsesTLS() || info.Required {
		if conn, err = d.link.Secure(ctx, conn, address); err != nil {
			return nil, err
		}
	}
	return replayed{conn, io.MultiReader(bytes.NewReader(greeting), conn)}, nil
}

func readGreeting(conn net.Conn) ([]byte, error) {
	var greeting []byte
	chunk := make([]byte, 1024)
	for !bytes.Contains(greeting, []byte("\n")) {
		if len(greeting) > maxGreetingBytes {
			return nil, remote.ErrReplyTooLarge
		}
		n, err := conn.Read(chunk)
		if greeting = append(greeting, chunk[:n]...); err != nil {
			return greeting, err
		}
	}
	// Anything after the line came before TLS could start, and is not to be trusted.
	return greeting[:bytes.IndexByte(greeting, '\n')+1], nil
}

type replayed struct {
	net.Conn
	in io.Reader
}

func (r replayed) Read(p []byte) (int, error) { return r.in.Read(p) }

const tooLargeReply = `{"error":{"weir_too_large":true}}`

var errMalformed = errors.New("not the NATS protocol")

// inspect finds the size of a message, which ends the line that announces it.
func inspect(line []byte) (remote.Frame, error) {
	if first := line[0] | 0x20; first != 'm' && first != 'h' {
		return remote.Frame{Line: line}, nil
	}
	fields := bytes.Fields(line)
	size, err := strconv.ParseUint(string(fields[len(fields)-1]), 10, 64)
	if err != nil {
		return remote.Frame{}, errMalformed
	}
	if len(fields) > 3 && !bytes.HasPrefix(fields[1], []byte(nats.InboxPrefix)) && size <= maxMessageBytes {
		// A user's message, for a watch. The client gets neither its content nor its reply subject.
		return remote.Frame{Line: fmt.Appendf(nil, "MSG %s %s 0\r\n", fields[1], fields[2]), Skip: int(size)}, nil
	}
	if size > remote.MaxReplyBytes && len(fields) > 3 && size <= maxMessageBytes {
		// Only its own request fails, and not the connection that all share.
		return remote.Frame{Line: fmt.Appendf(nil, "MSG %s %s %d\r\n%s", fields[1], fields[2], len(tooLargeReply), tooLargeReply), Skip: int(size)}, nil
	}
	if size > remote.MaxReplyBytes {
		return remote.Frame{}, remote.ErrReplyTooLarge
	}
	// The line's end after the payload is inspected as a line of its own.
	return remote.Frame{Line: line, Payload: int(size)}, nil
}
