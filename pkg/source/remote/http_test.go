package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-autoscaler/weir/pkg/source"
)

// pipes is a listener in memory, on which the clock can be virtual.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

// sharedServer takes as long over a request as its body says.
type sharedServer struct{ *HTTP }

func newSharedServer(t *testing.T) *sharedServer {
	client, err := new(Network).HTTP(System{Name: "Server", RequestsPerSecond: 500}, Endpoint{})
	if err != nil {
		t.Fatal(err)
	}
	s, listener := &sharedServer{HTTP: client}, make(pipes)
	server := &http.Server{ReadHeaderTimeout: time.Hour, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		text, _, _ := strings.Cut(string(body), " ")
		takes, _ := time.ParseDuration(text)
		select {
		case <-time.After(takes):
		case <-r.Context().Done():
		}
	})}
	go func() { _ = server.Serve(listener) }()
	client.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		listener <- far
		return near, nil
	}
	client.spare.DialContext = client.transport.DialContext
	t.Cleanup(func() {
		client.Close()
		_ = server.Close()
	})
	return s
}

// poll asks once a second for a while, as a Scaler does, and counts the outcomes by their reason.
func (s *sharedServer) poll(t *testing.T, name int, takes, lasting time.Duration) map[string]int {
	outcomes, random := map[string]int{}, rand.New(rand.NewPCG(1, uint64(name)))
	for end := time.Now().Add(lasting); time.Now().Before(end); time.Sleep(time.Second - time.Duration(random.Int64N(int64(time.Second/4)))) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://server/", strings.NewReader(fmt.Sprintf("%s %d", takes, name)))
		_, _, err := s.Send(request)
		cancel()
		if shown, ok := errors.AsType[*source.Error](err); ok {
			outcomes[shown.Reason]++
			if strings.Contains(shown.Message, "network") || !strings.Contains(shown.Message, "sources[].timeout") {
				t.Errorf("the advice misleads: %s", shown.Message)
			}
		} else {
			outcomes[fmt.Sprint(err)]++
		}
	}
	return outcomes
}

func TestSlowRequestsTakeTurnsAndLeaveRoomForAQuickOne(t *testing.T) {
	for _, takes := range []time.Duration{900 * time.Millisecond, 2 * time.Second, 4 * time.Second, time.Hour} {
		t.Run(takes.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const answered, lasting = "<nil>", 2 * time.Minute
				s := newSharedServer(t)
				var all sync.WaitGroup
				for i := range 40 {
					all.Go(func() {
						if outcomes := s.poll(t, i, takes, lasting); takes < time.Hour && outcomes[answered] < 2 {
							t.Errorf("slow Scaler %d starves: %v", i, outcomes)
						}
					})
				}
				// The quick one is last in the queue, and nothing is known of any of them yet.
				time.Sleep(time.Millisecond)
				if outcomes := s.poll(t, 40, 5*time.Millisecond, lasting); len(outcomes) != 1 || outcomes[answered] < 80 {
					t.Errorf("the quick Scaler has %v", outcomes)
				}
				all.Wait()
				if a := &s.admission; a.quick != 0 || a.slow != 0 || a.spare != 0 || len(a.waiting) != 0 {
					t.Errorf("turns are left over: %+v", a)
				}
			})
		})
	}
}

func TestARequestThatIsQuickAgainLeavesTheSlowOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a admission
		for i, step := range []struct {
			takes time.Duration
			slow  bool
		}{{3 * time.Second, false}, {time.Millisecond, true}, {time.Millisecond, false}} {
			turn, err := a.await(t.Context(), 1)
			if err != nil || turn.slow != step.slow {
				t.Fatalf("step %d gives %+v, %v", i, turn, err)
			}
			time.Sleep(step.takes)
			a.finish(turn, 0)
		}
	})
}
