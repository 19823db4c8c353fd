package signal

import (
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/source"
)

func TestNoRateIsLearnedAcrossADisturbance(t *testing.T) {
	for name, disturb := range map[string]func(*queue, bool){
		"a rebalance":       func(q *queue, on bool) { q.reading.Rebalancing = on },
		"back pressure":     func(q *queue, on bool) { q.circumstances.Blocked = on },
		"a failed reading":  func(q *queue, on bool) { q.tracker.contiguous = !on },
		"a partial reading": func(q *queue, on bool) { q.reading.Incomplete = map[bool]source.Notice{true: {Reason: "Partial"}}[on] },
	} {
		// Readings are 10 s apart, so that one interval is a whole sample.
		step := func(q *queue, done float64) {
			q.now = q.now.Add(9 * time.Second)
			near(t, name+": the replica rate", q.flow(1, 0, done).signals.ReplicaRate, 50)
		}
		q := newQueue(2, 1e6).flow(60, 0, 100)
		disturb(q, true)
		step(q, 100)
		// The interval after such a reading began during the disturbance.
		began := q.reading.Rebalancing || q.reading.IsIncomplete()
		if disturb(q, false); began {
			step(q, 100)
		}
		step(q, 1000)
	}
}

func TestEachFailedTrialQuadruplesTheTimeToTheNext(t *testing.T) {
	var r replicaRate
	r.assume(10)
	for _, want := range []time.Duration{10, 40, 160, 640, 2560, 3600, 3600} {
		// Ten replicas keep up with 99 a second, so nine are tried.
		var waited time.Duration
		for ; !r.beforeTrial.Known() && waited < 3*time.Hour; waited += time.Second {
			r.observe(interval{elapsed: time.Second, done: 99, ready: 10})
		}
		if want *= time.Second; waited < want || waited >= 2*want {
			t.Fatalf("the trial came after %s, want %s or a little more", waited, want)
		}
		// Work waits, and they complete only 90.
		r.observe(interval{elapsed: sampleTime, done: 90 * sampleTime.Seconds(), ready: 9, saturated: true})
		if got := r.estimate().Or(0); got < 9.999 || got > 10.001 {
			t.Fatalf("the rate after a failed trial is %v, want the 10 from before it", got)
		}
	}
}
