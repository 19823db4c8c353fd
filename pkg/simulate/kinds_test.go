package simulate

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// clumps has messages come in groups of a size at random moments, so many a second on average.
func clumps(perSecond float64, size, seconds int) []int {
	random := rand.New(rand.NewPCG(5, 5))
	arrivals, gap := make([]int, seconds), float64(size)/perSecond
	for at := gap * random.ExpFloat64(); at < float64(seconds); at += gap * random.ExpFloat64() {
		arrivals[int(at)] += size
	}
	return arrivals
}

// batches has a 10-second batch at the start of each period.
func batches(size int, periods ...int) (arrivals []int) {
	for _, period := range periods {
		arrivals = slices.Concat(arrivals, steady(float64(size)/10, 10), make([]int, period-10))
	}
	return arrivals
}

// kind is a workload with the settings that Weir gets for it.
type kind struct {
	arrivals        []int
	workload        Workload
	warmUp, maxWait time.Duration
	deadline        v1alpha1.DeadlinePolicy
	adjust          func(*v1alpha1.ScalerSpec)
}

func (k kind) play() Result {
	scaler := defaultScaler()
	k.deadline.MaxWait = v1alpha1.NewDuration(k.maxWait)
	if scaler.Spec.Sources[0].Policy.Deadline = &k.deadline; k.adjust != nil {
		k.adjust(&scaler.Spec)
	}
	return Run(Scenario{Arrivals: k.arrivals, MaxWait: k.maxWait, WarmUp: k.warmUp, Seed: 1, Record: true, Stages: []Stage{{Workload: k.workload, Scaler: scaler}}})[0]
}

func (k kind) meets(t *testing.T, cost float64) Result {
	t.Helper()
	r := k.play()
	if r.OnTime() < 0.99 || r.Cost() > cost || 20*r.LateSecondsClaimed > r.LateSeconds {
		t.Errorf("want 99%% on time at a cost of at most %v; got %.1f%% at %.2f, with DeadlineMet true in %d of %d late seconds",
			cost, 100*r.OnTime(), r.Cost(), r.LateSecondsClaimed, r.LateSeconds)
	}
	return r
}

func (k kind) misses(t *testing.T, what string) Result {
	t.Helper()
	r := k.play()
	if r.OnTime() >= 0.95 {
		t.Errorf("%s is %.1f%% on time, so the test shows nothing", what, 100*r.OnTime())
	}
	return r
}

// startingIn has messages of a second.
func startingIn(startup time.Duration) Workload {
	w := workload(time.Second)
	w.StartupTime = startup
	return w
}

func slowStart() kind {
	return kind{arrivals: clumps(10, 40, 120*minutes), workload: startingIn(time.Minute), warmUp: 40 * time.Minute, maxWait: 30 * time.Second}
}

func TestAReserveCoversRisesThatNewPodsWouldMiss(t *testing.T) {
	t.Parallel()
	k := slowStart()
	if r := k.meets(t, 1.9); r.Status.Sources[0].Learned.Rises == nil || during(r, 40*minutes, 120*minutes).reasons["Reserve"] < 40*minutes {
		t.Errorf("status does not tell of the reserve: %+v", r.Status.Sources[0])
	}
	k.deadline.Reserve = new(false)
	if r := k.misses(t, "with no reserve it"); r.Status.Sources[0].Learned.Rises != nil {
		t.Error("it learns a reserve that is switched off")
	}
}

func TestAReserveDoesNotKeepAWorkloadAwakeOrWriting(t *testing.T) {
	t.Parallel()
	k := slowStart()
	k.arrivals, k.warmUp = slices.Concat(k.arrivals[:30*minutes], make([]int, 30*minutes)), 35*time.Minute
	if r := k.play(); r.PodSeconds > 0 || r.StatusWrites > 0 {
		t.Errorf("from 5 minutes after the last arrival it ran %v pod-seconds and wrote %d times", r.PodSeconds, r.StatusWrites)
	}
}

func TestASteadyLoadNeedsNoReserve(t *testing.T) {
	t.Parallel()
	k := slowStart()
	k.arrivals = steady(9.5, 60*minutes)
	k.meets(t, 1.15)
}

func TestPodsStartAheadOfARegularBatch(t *testing.T) {
	t.Parallel()
	const period = 10 * minutes
	k := kind{arrivals: batches(1000, period, period+10, period-10, period, period, period), workload: startingIn(2 * time.Minute), warmUp: 25 * time.Minute, maxWait: time.Minute}
	if r := k.meets(t, 4.5); during(r, 29*minutes, 30*minutes).reasons["NextBatch"] != 60 || during(r, 34*minutes, 37*minutes).most != 0 {
		t.Errorf("before a batch: %s; between two: %s", during(r, 29*minutes, 30*minutes), during(r, 34*minutes, 37*minutes))
	}
	k.deadline.StartAhead = new(false)
	k.misses(t, "with no start ahead it")
}

func TestRegularBatchesOverATrickleLeaveNoReserveBehind(t *testing.T) {
	t.Parallel()
	arrivals := batches(1000, slices.Repeat([]int{10 * minutes}, 7)...)
	for second := 0; second < len(arrivals); second += 2 {
		arrivals[second]++
	}
	arrivals = slices.Concat(steady(0.5, 5*minutes), arrivals)
	r := kind{arrivals: arrivals, workload: startingIn(2 * time.Minute), warmUp: 30 * time.Minute, maxWait: time.Minute}.play()
	if between := during(r, 49*minutes, 52*minutes); between.most > 2 || r.OnTime() < 0.99 {
		t.Errorf("%.1f%% on time, and between two batches: %s", 100*r.OnTime(), between)
	}
}

func TestABatchThatStaysAwayIsWaitedForTwiceAndNoMore(t *testing.T) {
	t.Parallel()
	k := kind{arrivals: batches(1000, 10*minutes, 10*minutes, 60*minutes), workload: startingIn(2 * time.Minute), maxWait: time.Minute}
	r := k.play()
	for from, awake := range map[int]bool{29: true, 33: false, 39: true, 43: false, 49: false, 59: false} {
		if got := during(r, from*minutes, (from+1)*minutes); (got.most > 0) != awake {
			t.Errorf("in minute %d: %s", from, got)
		}
	}
}

func TestNothingStartsAheadOfIrregularBatchesOrSparseMessages(t *testing.T) {
	t.Parallel()
	for name, arrivals := range map[string][]int{
		"irregular": batches(1000, 10*minutes, 16*minutes, 7*minutes, 25*minutes, 9*minutes), "sparse": batches(2, slices.Repeat([]int{10 * minutes}, 6)...),
	} {
		r := kind{arrivals: arrivals, workload: startingIn(2 * time.Minute), maxWait: time.Minute}.play()
		if got := during(r, 0, len(arrivals)); got.reasons["NextBatch"] > 0 {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestPodsGoWhenABatchIsDoneUnlessAWindowIsSet(t *testing.T) {
	t.Parallel()
	k := kind{arrivals: batches(3000, 10*minutes), workload: startingIn(time.Minute), maxWait: 3 * time.Minute}
	r := k.play()
	dry := slices.IndexFunc(r.Samples, func(s Sample) bool { return s.Pending == 0 })
	if after := during(r, dry+20, dry+25); after.most != 1 {
		t.Errorf("one HPA sync after the queue ran dry: %s", after)
	}
	k.adjust = func(s *v1alpha1.ScalerSpec) {
		s.Pace = &v1alpha1.Pace{Down: v1alpha1.PaceDown{Window: v1alpha1.NewDuration(5 * time.Minute)}}
	}
	if after := during(k.play(), dry, dry+60); after.fewest < 10 {
		t.Errorf("with a window of 5 minutes: %s", after)
	}
}

func TestALongMaxWaitIsUsed(t *testing.T) {
	t.Parallel()
	kind{arrivals: clumps(10, 40, 120*minutes), workload: startingIn(3 * time.Minute), warmUp: 40 * time.Minute, maxWait: 15 * time.Minute}.meets(t, 1.12)
}

func TestLateSamplesAreProjectedForward(t *testing.T) {
	t.Parallel()
	w := workload(time.Second)
	w.Broker = Broker{Refresh: time.Minute, Delay: time.Minute, DelayJitter: 2 * time.Minute}
	r := kind{arrivals: clumps(10, 20, 90*minutes), workload: w, warmUp: 30 * time.Minute, maxWait: 5 * time.Minute}.meets(t, 1.2)
	if figures := r.Status.Sources[0]; figures.OldestWait != nil || figures.Assumed.OldestWait == nil {
		t.Errorf("a projection is shown as measured: %+v", figures)
	}
}

func TestASourceWithNoCountersNeedsOnlyMaxWait(t *testing.T) {
	t.Parallel()
	for name, broker := range map[string]Broker{
		"in flight": {NoCounters: true}, "only waiting": {NoCounters: true, NoInFlight: true},
		"an age": {NoCounters: true, NoInFlight: true, OldestAge: true}, "rates": {NoCounters: true, NoInFlight: true, Rates: true},
	} {
		for load, c := range map[string]struct {
			serviceTime time.Duration
			arrivals    []int
			cost        float64
		}{
			"clumps": {time.Second, clumps(10, 15, 30*minutes), 1.4},
			"smooth": {200 * time.Millisecond, clumps(50, 1, 30*minutes), 1.4},
			"slow":   {10 * time.Second, clumps(1, 1, 60*minutes), 1.5},
		} {
			t.Run(name+", "+load, func(t *testing.T) {
				t.Parallel()
				w := workload(c.serviceTime)
				w.Broker = broker
				kind{arrivals: c.arrivals, workload: w, warmUp: 5 * time.Minute, maxWait: 30 * time.Second}.meets(t, c.cost)
			})
		}
	}
}

func TestASpeedWithNoCountersFollowsSlowerWork(t *testing.T) {
	t.Parallel()
	w := workload(time.Second)
	w.Broker, w.Changes = Broker{NoCounters: true}, []Change{{From: 10 * time.Minute, Slowdown: 3}}
	kind{arrivals: clumps(10, 15, 40*minutes), workload: w, warmUp: 15 * time.Minute, maxWait: 30 * time.Second}.meets(t, 1.3)
}

func TestTheQueueInsidePodsIsSeenOnceTheirConcurrencyIsKnown(t *testing.T) {
	t.Parallel()
	w := workload(30 * time.Second)
	w.Prefetch = 10
	k := kind{arrivals: clumps(1.0/3, 1, 240*minutes), workload: w, warmUp: 30 * time.Minute, maxWait: 2 * time.Minute}
	if r := k.misses(t, "with no concurrency it"); 20*r.LateSecondsClaimed > r.LateSeconds {
		t.Errorf("DeadlineMet was true in %d of %d late seconds", r.LateSecondsClaimed, r.LateSeconds)
	}
	k.deadline.Concurrency = new(int32(1))
	k.meets(t, 1.6)
}
