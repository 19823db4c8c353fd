package pods

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

func TestWorkInAPodThatIsNotReadyCounts(t *testing.T) {
	f := newFleet(t, 3)
	f.servers[0].inFlight, f.servers[1].inFlight, f.servers[1].waiting = 1, 30, 10
	f.servers[2].instead = status(http.StatusServiceUnavailable)
	f.workload.Pods[1].ReadySince, f.workload.Pods[2].ReadySince = known.Value[time.Time]{}, known.Value[time.Time]{}
	f.reads(41)

	f.workload.Pods[0].ReadySince = known.Value[time.Time]{}
	if reading := f.read(); reading.Pending() != 41 || reading.Incomplete.Reason != reasonPodsNotReady {
		t.Errorf("with no pod Ready, got %+v", reading)
	}
}

func TestASilentPodThatIsNotReadyIsSeldomAsked(t *testing.T) {
	f := newFleet(t, 1)
	f.servers[0].instead = func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	f.workload.Pods[0].ReadySince = known.Value[time.Time]{}
	f.open().workload.scraper.timeout = 100 * time.Millisecond
	for range 10 {
		f.fails(reasonPodsNotReady)
	}
	f.each(func(_ int, s *server) { equal(t, "asked more than once", s.asked > 1, false) })
}

func TestAPodMayTakeAsLongAsTheTimeoutAllows(t *testing.T) {
	f := newFleet(t, 1)
	f.servers[0].instead = func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(roundTimeout + time.Second)
		server{inFlight: 2}.write(w)
	}
	opened, err := Open(&f.network, &f.listing, f.spec, remote.Access{})
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if reading, err := opened.Read(ctx); err != nil || reading.Pending() != 2 {
		t.Errorf("got %+v and %v", reading, err)
	}
}

type panickingDirectory struct{ *listing }

func (panickingDirectory) Select(context.Context, string, map[string]string) ([]Pod, error) {
	panic(canary)
}

func TestAPanicOnAnotherGoroutineFailsOnlyTheReading(t *testing.T) {
	f := newFleet(t, 1)
	f.spec.Gateway = &v1alpha1.Gateway{MetricsEndpoint: namedPort, Waiting: "queued"}
	f.open().directory = panickingDirectory{&f.listing}
	f.fails("InternalError")
}

func TestAReplyThatOnlyLooksWholeIsUnknown(t *testing.T) {
	for name, c := range map[string]struct{ reply, cause string }{
		"cut in a number": {"running 1", "middle of a line"},
		"a series twice":  {"running{a=\"1\",b=\"2\"} 1\nrunning{b=\"2\",a=\"1\"} 1\n", "twice"},
		"a health check":  {"OK\n", "other than metrics"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 1)
			f.spec.EmptyIsZero = true
			f.servers[0].instead = func(w http.ResponseWriter, _ *http.Request) {
				// With this, the reply's end is the connection's.
				w.Header().Set("Transfer-Encoding", "identity")
				_, _ = io.WriteString(w, c.reply)
				_ = http.NewResponseController(w).Flush()
			}
			f.fails(c.cause)
		})
	}
	q := inFlightOf(t, "running")
	q.emptyIsZero = true
	for _, reply := range []string{"", "# HELP running Jobs.\n", "other 1.5e+09\n", "other{a=\"b\"} 1\n"} {
		if _, err := q.read(strings.NewReader(reply), false); err != nil {
			t.Errorf("%q gives %v", reply, err)
		}
	}
}
