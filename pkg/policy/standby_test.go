package policy

import (
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/signal"
)

func TestReplicasStandByOnlyWhereAStartIsTooSlow(t *testing.T) {
	rises := func(s *State) { s.Rises = known.Of(signal.Rises{Factor: 10, Mean: 25, Peak: 100}) }
	batch := func(in, period time.Duration) func(*State) {
		return func(s *State) {
			s.NextBatch = known.Of(signal.NextBatch{Due: now.Add(in), Period: period, Messages: 1285})
		}
	}
	for name, c := range map[string]struct {
		spec                     v1alpha1.DeadlinePolicy
		startup                  time.Duration
		change                   func(*State)
		replicas, reserve, ahead int32
	}{
		"rises":                     {startup: time.Minute, change: rises, replicas: 15, reserve: 13},
		"rises and a quick start":   {startup: 25 * time.Second, change: rises, replicas: 2},
		"the reserve is off":        {spec: v1alpha1.DeadlinePolicy{Reserve: new(false)}, startup: time.Minute, change: rises, replicas: 2},
		"a batch is near":           {startup: time.Minute, change: batch(time.Minute, time.Hour), replicas: 10, ahead: 8},
		"a batch is far off":        {startup: time.Minute, change: batch(2*time.Minute, time.Hour), replicas: 2},
		"batches are frequent":      {startup: time.Minute, change: batch(time.Minute, 2*time.Minute), replicas: 2},
		"a batch and a quick start": {startup: 10 * time.Second, change: batch(time.Second, time.Hour), replicas: 2},
		"starting ahead is off":     {spec: v1alpha1.DeadlinePolicy{StartAhead: new(false)}, startup: time.Minute, change: batch(time.Minute, time.Hour), replicas: 2},
	} {
		state := fiveASecond(2, 10)
		state.StartupTime = c.startup
		c.change(&state)
		if got := Size(v1alpha1.Policy{Deadline: &c.spec}, state); got.Replicas != c.replicas || got.Reserve != c.reserve || got.Ahead != c.ahead {
			t.Errorf("%s: got %+v, want %d with %d in reserve and %d ahead", name, got, c.replicas, c.reserve, c.ahead)
		}
	}
}

func TestAListThatFallsTooSlowlyGetsMoreReplicas(t *testing.T) {
	for name, c := range map[string]struct {
		depth signal.Depth
		want  string
	}{
		"level for half of maxWait":  {signal.Depth{Unmoved: 15 * time.Second, Growth: known.Of(0.0)}, "SlowFall"},
		"level for less":             {signal.Depth{Unmoved: 14 * time.Second, Growth: known.Of(0.0)}, "Arrivals"},
		"no trend yet":               {signal.Depth{Unmoved: time.Minute}, "Arrivals"},
		"a fall has proved the rate": {signal.Depth{Unmoved: time.Minute, Growth: known.Of(0.0), ProvenRate: 4}, "Arrivals"},
	} {
		state := fiveASecond(2, 10, aged(0, 50))
		state.Depth = known.Of(c.depth)
		if got := Size(v1alpha1.Policy{}, state); got.Reason != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}
