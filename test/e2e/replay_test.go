package e2e

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
	"github.com/weir-autoscaler/weir/test/fixture"
	"github.com/weir-autoscaler/weir/test/replay"
)

// The demo and the benchmark print what a replay measures, so its sums must hold.
func TestAReplayAccountsForEveryMessageAndPod(t *testing.T) {
	t.Parallel()
	result, err := replay.Run(t.Context(), replay.Options{
		Trace: trace.Trace{10, 0, 5, 1000}, Length: 3 * time.Second, Scale: 2, ServiceTime: 100 * time.Millisecond,
		// The first 20 messages cannot be on time, since no pod is ready for 3 s.
		Startup: 3 * time.Second, MaxWait: time.Second,
		HPAPeriod: fixture.HPAPeriod, IdleAfter: fixture.IdleAfter, MaxReplicas: 3, UntilAsleep: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	last := result.Series[len(result.Series)-1]
	for claim, holds := range map[string]bool{
		"30 messages were sent":            result.Messages == 30 && result.Series[0].Arrivals == 20,
		"the first were late":              result.OnTime <= 1.0/3 && result.LongestWait >= 3*time.Second,
		"start-up and work were paid for":  result.Starts >= 1 && result.PodSeconds >= 3+3,
		"cost is over the 3 s of work":     math.Abs(result.Cost*3-result.PodSeconds) < 1e-6,
		"it ended asleep with none queued": last.Pods == 0 && last.Waiting+last.InFlight == 0 && result.IdlePodSeconds > 0,
	} {
		if !holds {
			t.Errorf("it is not true that %s: %+v", claim, result)
		}
	}
}

func TestAReplayRefusesALoadThatItCannotSend(t *testing.T) {
	t.Parallel()
	for scale, want := range map[float64]string{-1: "above 0", math.Inf(1): "above 0", 1e300: "lower the scale", 0.001: "no messages"} {
		if _, err := replay.Run(t.Context(), replay.Options{Trace: trace.Trace{5}, Scale: scale}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("scale %v: got %v, want %q", scale, err, want)
		}
	}
}
