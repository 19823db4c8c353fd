package conformance

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
	"github.com/weir-autoscaler/weir/test/process"
)

// Impostor serves each connection to a loopback port with a function, and returns the address.
// The connection then stays open until the client closes it or the test ends.
func Impostor(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			go func() {
				serve(conn)
				_, _ = io.Copy(io.Discard, conn)
				_ = conn.Close()
			}()
		}
	}()
	return listener.Addr().String()
}

// Reply is a server that waits for a request and answers with a text.
func Reply(text string) func(net.Conn) {
	return func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 4096))
		_, _ = io.WriteString(conn, text)
	}
}

// EndlessHTTP is a server whose reply never ends.
func EndlessHTTP(conn net.Conn) {
	Reply("HTTP/1.1 200 OK\r\n\r\n")(conn)
	for spaces := strings.Repeat(" ", 1<<16); ; {
		if _, err := io.WriteString(conn, spaces); err != nil {
			return
		}
	}
}

func survivesOutage(t *trial) {
	t.start()
	t.queue.Publish(3)
	reader := t.open()
	reader.AwaitDepth(3, 0)

	t.front.Cut()
	t.awaitNoConnections()
	t.hidesSecrets(reader.Fails(remote.ReasonUnreachable))
	t.queue.Publish(1)
	t.front.Heal()
	reader.Await("it reads the queue again", func(r source.Reading) bool {
		if r.Waiting == 0 {
			t.Errorf("after the outage it reads %+v", r)
		}
		return r.Waiting == 4
	})
}

func reportsClosedPort(t *trial) {
	port, err := process.Port()
	Check(t.T, err)
	t.name = "jobs"
	where := process.Address(port)
	if t.Pods != nil {
		where = "pod"
	}
	t.sources.Open(t.spec(process.Address(port))).Fails(remote.ReasonUnreachable, where, "refused")
}

func givesUpOnSilence(t *trial) {
	t.start()
	called := make(chan struct{}, 100)
	silent := t.sources.Open(t.spec(Impostor(t.T, func(net.Conn) { called <- struct{}{} })))
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	failure := make(chan error, 1)
	go func() {
		_, err := silent.Read(ctx)
		failure <- err
	}()
	<-called
	t.open().AwaitDepth(0, 0)

	giveUp()
	select {
	case err := <-failure:
		if shown, ok := errors.AsType[*source.Error](err); !ok || shown.Reason != remote.ReasonTimeout {
			t.Errorf("got %v, want a timeout", err)
		}
	case <-time.After(patience):
		t.Error("the reading outlived its context")
	}
}

func hidesOddReplies(t *trial) {
	t.name = "jobs"
	for _, reply := range []string{
		canary + "\r\n",
		"-ERR " + canary + "\r\n",
		"INFO {}\r\n-ERR '" + canary + "'\r\n",
		"HTTP/1.1 200 OK\r\n\r\n{}",
		"HTTP/1.1 200 OK\r\n\r\n<html>" + canary,
		"HTTP/1.1 500 " + canary + "\r\n\r\n" + canary,
		"HTTP/1.1 400 Bad\r\n\r\n" + `{"status":"error","errorType":"bad_data","error":"` + canary + `"}`,
		"\x00\x00\x00\x0f\x00\x00\x00\x00" + canary,
	} {
		address := Impostor(t.T, func(conn net.Conn) {
			// In some protocols the server speaks first.
			_ = conn.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
			Reply(reply)(conn)
			_ = conn.SetReadDeadline(time.Time{})
			_ = conn.(*net.TCPConn).CloseWrite()
		})
		t.hidesSecrets(t.sources.Open(t.spec(address)).Fails())
	}
}

func refusesOversizedReply(t *trial) {
	t.name = "jobs"
	t.sources.Open(t.spec(Impostor(t.T, t.Oversized))).Fails(remote.ReasonReplyTooLarge)
}
