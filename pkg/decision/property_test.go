package decision

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/pipeline"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// erratic is a source whose figures reset, repeat, jump and go missing.
func erratic(random *rand.Rand) outcome {
	var last source.Reading
	counter := func(before known.Value[float64]) known.Value[float64] {
		odd := []float64{0, -5, 1e18, 1e300, math.NaN(), math.Inf(1)}
		switch n := random.IntN(20); {
		case n < len(odd) && random.IntN(3) == 0:
			return known.Of(odd[n])
		case n == 19:
			return known.Value[float64]{}
		}
		if value := before.Or(0); value < 1e9 {
			return known.Of(value + float64(random.IntN(100)))
		}
		return known.Of(0.0)
	}
	sizes := []int64{0, 0, 0, 1, 30, 5000, 1 << 50, math.MaxInt64}
	return func() (source.Reading, error) {
		switch random.IntN(25) {
		case 0:
			return brokerDown()
		case 1, 2:
			return last, nil
		}
		last = source.Reading{
			Waiting: sizes[random.IntN(len(sizes))], InFlight: known.Of(sizes[random.IntN(len(sizes)-1)]),
			Arrived: counter(last.Arrived), Done: counter(last.Done), Redelivered: counter(last.Redelivered),
			Refresh: time.Duration(random.IntN(2)) * 5 * time.Second, DoneLag: time.Duration(random.IntN(2)) * 5 * time.Second,
			Buffer: known.Of(source.Buffer{Length: sizes[random.IntN(len(sizes))]}),
		}
		if random.IntN(2) == 0 {
			last.Partitions = []source.Partition{{Name: "0", Pending: last.Waiting, Done: last.Done}, {Name: "1", Arrived: last.Arrived}}
		}
		return last, nil
	}
}

func TestNoInputBreaksTheBoundsOrLowersTheCountWhileUnknown(t *testing.T) {
	policies := []v1alpha1.Policy{{}, {}, tenEach("").Policy, {Drain: &v1alpha1.DrainPolicy{}}, {BufferSpace: &v1alpha1.BufferSpacePolicy{}}}
	jumps := []time.Duration{-time.Hour, -time.Second, time.Minute, 1000 * time.Hour}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		lowest := random.Int32N(3)
		tl := newTimeline(t, random.Int32N(20), withDownstream, func(s *v1alpha1.ScalerSpec) {
			s.MinReplicas, s.Sources[0].Policy = lowest, policies[int(seed)%len(policies)]
		})
		broker := erratic(random)
		for step := range 300 {
			switch random.IntN(60) {
			case 0:
				tl.now = tl.now.Add(jumps[random.IntN(len(jumps))])
			case 1:
				tl.restart()
			case 2:
				tl.jam(random.IntN(2) == 0)
			case 3, 4:
				tl.pressure = pipeline.Pressure{}
			}
			before := tl.target.Replicas
			reading, err := broker()
			status := tl.run(1, func() (source.Reading, error) { return reading, err }).scaler.Status
			count := *status.DesiredReplicas
			if count < lowest || count > 50 || err != nil && count < before || count == 0 && err == nil && ptr.Deref(status.Pending, 0) > 0 {
				t.Fatalf("seed %d, step %d: %d became %d on %+v, %v: %+v", seed, step, before, count, reading, err, status.Steps)
			}
			figures := status.Sources[0]
			if _, err := json.Marshal(status); err != nil || min(ptr.Deref(figures.ArrivalRate, 0), ptr.Deref(figures.ProcessingRate, 0), ptr.Deref(figures.BufferUsage, 0)) < 0 {
				t.Fatalf("seed %d, step %d: cannot publish %+v: %v", seed, step, figures, err)
			}
		}
	}
}

func TestAGapInTheReadingsDoesNotPassForIdleTime(t *testing.T) {
	tl := newTimeline(t, 1).run(20, nothingPending)
	tl.now = tl.now.Add(time.Hour)
	tl.run(35, nothingPending).stays(1, "AwaitingIdle")
	tl.run(30, nothingPending).ends(0, "Idle")
}

func TestAReadingThatWaitedBehindADecisionKeepsItsOwnTime(t *testing.T) {
	tl := newTimeline(t, 1)
	load := flowing(100, 1)
	tl.run(3, load)
	in := Input{Scaler: tl.scaler, Target: known.Of(tl.target)}
	late := tl.now.Add(4500 * time.Millisecond)
	tl.decider.Decide(late, in)
	for second := range 4 {
		reading, _ := load()
		tl.decider.Observe(tl.now.Add(time.Duration(second+1)*time.Second), in, "main", reading, nil)
	}
	if rate := *tl.decider.Decide(late, in).Sources[0].ArrivalRate; rate != 100 {
		t.Errorf("100 arrivals a second read as %v", rate)
	}
}
