package signal

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

var origin = time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)

// queue feeds a Tracker with a reading a second.
type queue struct {
	tracker       *Tracker
	now           time.Time
	arrived, done float64
	reading       source.Reading
	circumstances Circumstances
	signals       Signals
}

func newQueue(ready int, backlog float64) *queue {
	q := &queue{tracker: NewTracker(Learned{}), now: origin, arrived: backlog}
	for range ready {
		q.circumstances.Fleet = append(q.circumstances.Fleet, Pod{Created: origin, ReadySince: known.Of(origin)})
	}
	return q.flow(1, 0, 0)
}

func (q *queue) flow(seconds int, arriving, completing float64) *queue {
	for range seconds {
		q.now, q.arrived, q.done = q.now.Add(time.Second), q.arrived+arriving, q.done+completing
		q.reading.Waiting, q.reading.Arrived, q.reading.Done = int64(q.arrived-q.done), known.Of(q.arrived), known.Of(q.done)
		if signals, refreshed := q.tracker.Observe(q.now, q.reading, q.circumstances); refreshed {
			q.signals = signals
		}
	}
	return q
}

func near(t *testing.T, what string, got known.Value[float64], want float64) {
	t.Helper()
	if value, ok := got.Get(); !ok || math.Abs(value-want) > 0.02*want {
		t.Errorf("%s is %+v, want %v", what, got, want)
	}
}

func TestRatesAreUnknownUntilThereAreTwoReadings(t *testing.T) {
	q := newQueue(2, 1000)
	if s := q.signals; s.ArrivalRate.Known() || s.ProcessingRate.Known() || s.ReplicaRate.Known() {
		t.Fatalf("one reading gave %+v", s)
	}
	s := q.flow(1, 30, 10).signals
	near(t, "the arrival rate", s.UsualArrivalRate, 30)
	near(t, "the processing rate", s.ProcessingRate, 10)
	near(t, "the replica rate", s.ReplicaRate, 5)
}

func TestAResetOrAGapMakesNoSpike(t *testing.T) {
	for name, upset := range map[string]func(*queue){
		"a reset": func(q *queue) { q.arrived, q.done = q.arrived-q.done+7, 7 },
		"a missed reading": func(q *queue) {
			q.tracker.Miss()
			q.now, q.arrived, q.done = q.now.Add(time.Minute), q.arrived+600, q.done+600
		},
		"a repeated time": func(q *queue) { q.now = q.now.Add(-time.Second); q.flow(1, 0, 0) },
	} {
		q := newQueue(2, 1000).flow(60, 10, 10)
		upset(q)
		for range 3 {
			s := q.flow(1, 10, 10).signals
			near(t, name+": the arrival rate", s.ArrivalRate, 10)
			near(t, name+": the processing rate", s.ProcessingRate, 10)
			near(t, name+": the replica rate", s.ReplicaRate, 5)
		}
	}
}

func TestEitherCounterGivesTheOther(t *testing.T) {
	for _, after := range []counts{{pending: 130, arrived: known.Of(50.0)}, {pending: 130, done: known.Of(20.0)}} {
		if got, _ := flowBetween(counts{100, known.Of(0.0), known.Of(0.0)}, after); got != (flow{50, 20}) {
			t.Errorf("%+v gave %+v", after, got)
		}
	}
}

func TestNoiseInASampledBacklogIsNoArrivals(t *testing.T) {
	tracker := NewTracker(Learned{})
	var signals Signals
	for second := range int64(601) {
		sample := source.Reading{InFlight: known.Of([]int64{500, 540, 500, 460}[second%4]), Done: known.Of(float64(20 * second)), Sampled: true}
		signals, _ = tracker.Observe(origin.Add(time.Duration(second)*time.Second), sample, Circumstances{})
	}
	near(t, "the arrival rate", signals.UsualArrivalRate, 20)
}

func TestTheOldestWaitFollowsTheArrivals(t *testing.T) {
	q := newQueue(1, 0).flow(10, 10, 0).flow(5, 0, 0)
	if got := q.signals.OldestWait; got != 15*time.Second {
		t.Errorf("the first message has waited %s, want 15s", got)
	}
	if got := q.flow(1, 0, 70).signals.OldestWait; got != 9*time.Second {
		t.Errorf("the 71st message has waited %s, want 9s", got)
	}
}

func TestTheBacklogIsBoundedAndLosesNoMessage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	q := newQueue(1, 0)
	for range 2000 {
		s := q.flow(1, float64(random.IntN(50)), math.Min(q.arrived-q.done, float64(random.IntN(30)))).signals
		if len(s.Backlog) > mostAgeGroups || math.Abs(s.Waiting()-float64(s.Pending)) > 1e-6 {
			t.Fatalf("%d groups hold %v of %d messages", len(s.Backlog), s.Waiting(), s.Pending)
		}
	}
}

func TestNothingIsLearnedWhileSomethingElseSetsThePace(t *testing.T) {
	for name, disturb := range map[string]func(*queue, bool){
		"blocked":     func(q *queue, on bool) { q.circumstances.Blocked = on },
		"rebalancing": func(q *queue, on bool) { q.reading.Rebalancing = on },
	} {
		q := newQueue(2, 1e6).flow(60, 0, 100)
		disturb(q, true)
		q.flow(60, 0, 1).flow(60, 0, 0)
		disturb(q, false)
		s := q.flow(2, 0, 100).signals
		if near(t, name+": the replica rate", s.ReplicaRate, 50); s.Stall.Known() {
			t.Errorf("%s counted as a stall", name)
		}
	}
}

func TestOneStallIsAnOutageButTwoAreSlowWork(t *testing.T) {
	q := newQueue(2, 1e6).flow(60, 0, 100).flow(100, 0, 0)
	if !q.signals.Stall.Known() {
		t.Fatal("no stall after 100 s")
	}
	near(t, "the rate after one stall", q.flow(1, 0, 2).signals.ReplicaRate, 50)
	near(t, "the rate after two", q.flow(99, 0, 0).flow(1, 0, 2).signals.ReplicaRate, 0.01)
}

func TestASnapshotIsJudgedOnlyWhenItRefreshes(t *testing.T) {
	q := newQueue(2, 500)
	q.reading.Refresh = 5 * time.Second
	for range 6 {
		at := q.signals.At
		if q.flow(4, 0, 0); q.signals.At != at {
			t.Fatal("a repeated snapshot was taken for news")
		}
		q.flow(1, 50, 50)
	}
	near(t, "the processing rate", q.signals.ProcessingRate, 10)
}

func TestStartupIsLearnedFromNewPodsOnly(t *testing.T) {
	pod := func(created, took time.Duration) Pod {
		return Pod{Created: origin.Add(created), ReadySince: known.Of(origin.Add(created + took))}
	}
	startup := NewStartup(known.Value[time.Duration]{})
	restarted := pod(time.Second, 50*time.Second)
	restarted.Restarted = true
	fleet := Fleet{pod(0, 12*time.Second), restarted, {Created: origin.Add(2 * time.Second)}}
	for range 3 {
		startup.Observe(origin.Add(time.Minute), fleet)
	}
	if got := startup.Estimate(); got != known.Of(12*time.Second) {
		t.Fatalf("got %+v, want 12s", got)
	}
	startup.Observe(origin.Add(31*time.Minute), append(fleet, pod(time.Minute, 30*time.Minute)))
	if got := startup.Estimate().Or(0); got <= 12*time.Second || got > 25*time.Second {
		t.Errorf("one pod that waited half an hour for a node made it %s", got)
	}
}

func TestStartupIsLearnedFromTheSlowPodsOfABatchButNotFromAFlap(t *testing.T) {
	startup := NewStartup(known.Of(5 * time.Second))
	fleet := make(Fleet, 10)
	for i := range fleet {
		fleet[i].Created = origin
	}
	turnReady := func(after time.Duration, pods Fleet) time.Duration {
		for i := range pods {
			pods[i].ReadySince = known.Of(origin.Add(after))
		}
		startup.Observe(origin.Add(after), fleet)
		return startup.Estimate().Or(0)
	}
	turnReady(5*time.Second, fleet[:1]) // Its node had the image.
	learned := turnReady(time.Minute, fleet[1:])
	if learned < 45*time.Second || learned > time.Minute {
		t.Errorf("nine of ten pods took a minute, and it learned %s", learned)
	}
	if got := turnReady(20*time.Minute, fleet[:3]); got != learned {
		t.Errorf("pods that regained their readiness moved it from %s to %s", learned, got)
	}
}

func TestConcurrencyFallsAgainWhileWorkWaits(t *testing.T) {
	q := newQueue(2, 1000)
	q.reading.InFlight = known.Of[int64](40) // Most were held by pods that have died.
	if got := q.flow(3, 10, 10).signals.Concurrency; got != 20 {
		t.Fatalf("got %v, want 20", got)
	}
	q.reading.InFlight = known.Of[int64](2)
	if got := q.flow(2, 10, 10).signals.Concurrency; got != 1 {
		t.Errorf("got %v, want 1", got)
	}
}

func TestALowerBoundDoesNotReplaceAHigherStatedRate(t *testing.T) {
	for stated, want := range map[float64]known.Value[float64]{50: {}, 2: known.Of(8.0)} {
		q := newQueue(1, 0)
		q.circumstances.AssumedRate = known.Of(stated)
		if got := q.flow(60, 8, 8).signals.ReplicaRate; got != want {
			t.Errorf("one replica keeps up with 8 a second and %v was stated: learned %+v, want %+v", stated, got, want)
		}
	}
}

func TestPrefetchingIsForgottenWithItsEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		change     func(*queue)
		prefetches bool
	}{
		"the pods hold less for now": {func(*queue) {}, true},
		"the concurrency is raised":  {func(q *queue) { q.circumstances.Concurrency = known.Of[int32](10) }, false},
		"relearn":                    {func(q *queue) { q.tracker.Forget() }, false},
	} {
		q := newQueue(2, 0)
		q.circumstances.Concurrency, q.reading.InFlight = known.Of[int32](1), known.Of[int64](20)
		q.flow(5, 10, 10).reading.InFlight = known.Of[int64](2)
		c.change(q)
		if got := q.flow(1, 10, 10).signals.Prefetches; got != c.prefetches {
			t.Errorf("%s: prefetches is %v", name, got)
		}
	}
}

func TestAnImpossibleReportedRateIsUnknown(t *testing.T) {
	for _, rate := range []float64{math.NaN(), math.Inf(1), -1} {
		s, _ := NewTracker(Learned{}).Observe(origin, source.Reading{ArrivalRate: known.Of(rate), ProcessingRate: known.Of(rate)}, Circumstances{})
		if s.ArrivalRate.Known() || s.ProcessingRate.Known() {
			t.Errorf("%v gave %+v and %+v", rate, s.ArrivalRate, s.ProcessingRate)
		}
	}
}
