package simulate

import (
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// rateWindow is the seconds over which a broker averages its rates.
const rateWindow = 30

// brokerView gives a stage's figures as its Broker would.
type brokerView struct {
	stage     *stage
	reading   source.Reading
	committed int
	// taken is the second at which the reading was taken. delayed holds those that cannot be read yet.
	taken   int
	delayed []snapshot
	// recent holds the counters of the last rateWindow seconds.
	recent [rateWindow]struct{ arrived, completed int }
}

type snapshot struct {
	reading         source.Reading
	taken, readable int
}

// update is called each second.
func (v *brokerView) update(second int) {
	s, broker := v.stage, v.stage.Broker
	late := broker.Delay > 0 || broker.DelayJitter > 0
	if due := every(broker.Refresh, second); due && late && second > 0 {
		delay := broker.Delay.Seconds() + broker.DelayJitter.Seconds()*s.random.Float64()
		v.delayed = append(v.delayed, snapshot{v.take(second), second, second + int(delay)})
	} else if due {
		v.reading, v.taken = v.take(second), second
	}
	v.recent[second%rateWindow].arrived, v.recent[second%rateWindow].completed = s.arrived, s.completed
	if !late {
		return
	}
	// A snapshot that is overtaken by a newer one is never seen.
	for i, d := range slices.Backward(v.delayed) {
		if d.readable <= second {
			v.reading, v.taken, v.delayed = d.reading, d.taken, v.delayed[i+1:]
			break
		}
	}
	v.reading.Delay = time.Duration(second-v.taken) * time.Second
}

func (v *brokerView) take(second int) source.Reading {
	s, broker := v.stage, v.stage.Broker
	inFlight := min(s.pending(), s.inFlight+int(s.ready())*broker.Prefetch)
	reading := source.Reading{
		Waiting: int64(s.pending() - inFlight), InFlight: known.Of(int64(inFlight)),
		Arrived: known.Of(float64(s.arrived)), Done: known.Of(float64(s.completed)),
		Refresh: broker.Refresh,
	}
	if s.Buffer > 0 {
		reading.Buffer = known.Of(source.Buffer{Length: int64(s.Buffer), Used: int64(s.pending())})
	}
	if broker.CommitEvery > 0 {
		if every(broker.CommitEvery, second) {
			v.committed = s.completed
		}
		reading.Waiting, reading.InFlight = int64(s.arrived-v.committed), known.Value[int64]{}
		reading.Done = known.Of(float64(v.committed))
		reading.WaitingIncludesInFlight, reading.Rebalances, reading.DoneLag = true, true, broker.CommitEvery
	}
	if broker.NoCounters {
		reading.Arrived, reading.Done = known.Value[float64]{}, known.Value[float64]{}
	}
	if broker.NoInFlight {
		reading.InFlight = known.Value[int64]{}
	}
	if broker.OldestAge {
		reading.OldestAge = known.Of(time.Duration(0))
		if s.waiting.len() > 0 {
			reading.OldestAge = known.Of(durationOf(float64(second) - s.waiting.first()))
		}
	}
	if before := v.recent[second%rateWindow]; broker.Rates {
		reading.ArrivalRate = known.Of(float64(s.arrived-before.arrived) / rateWindow)
		reading.ProcessingRate = known.Of(float64(s.completed-before.completed) / rateWindow)
	}
	return reading
}

// seenBy drops the figures that a real source with this spec would not have.
func seenBy(spec v1alpha1.Source, reading source.Reading) source.Reading {
	own := spec.Traits()
	var extra v1alpha1.Traits
	if spec.Supplement != nil {
		if system := spec.Supplement.System(); system != nil {
			extra = system.Traits()
		}
	}
	if !own.InFlight && !extra.InFlight {
		reading.InFlight = known.Value[int64]{}
	}
	if !own.Arrived && !extra.Arrived {
		reading.Arrived = known.Value[float64]{}
	}
	if !own.Done && !extra.Done {
		reading.Done = known.Value[float64]{}
	}
	return reading
}

// every reports whether something with this period happens at second.
func every(period time.Duration, second int) bool {
	return second%max(1, int(period/time.Second)) == 0
}
