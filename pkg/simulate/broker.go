package simulate

import (
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// brokerView gives a stage's figures as its Broker would.
type brokerView struct {
	stage     *stage
	reading   source.Reading
	committed int
}

// update is called each second.
func (v *brokerView) update(second int) {
	s := v.stage
	if !every(s.Broker.Refresh, second) {
		return
	}
	inFlight := min(s.pending(), s.inFlight+int(s.ready())*s.Broker.Prefetch)
	v.reading = source.Reading{
		Waiting: int64(s.pending() - inFlight), InFlight: known.Of(int64(inFlight)),
		Arrived: known.Of(float64(s.result.Messages)), Done: known.Of(float64(s.result.Completed)),
		Refresh: s.Broker.Refresh,
	}
	if s.Buffer > 0 {
		v.reading.Buffer = known.Of(source.Buffer{Length: int64(s.Buffer), Used: int64(s.pending())})
	}
	if s.Broker.CommitEvery > 0 {
		if every(s.Broker.CommitEvery, second) {
			v.committed = s.result.Completed
		}
		v.reading.Waiting, v.reading.InFlight = int64(s.result.Messages-v.committed), known.Value[int64]{}
		v.reading.Done = known.Of(float64(v.committed))
		v.reading.WaitingIncludesInFlight, v.reading.Rebalances, v.reading.DoneLag = true, true, s.Broker.CommitEvery
	}
}

// seenBy drops the figures that a real source with this spec would not have.
func seenBy(spec v1alpha1.Source, reading source.Reading) source.Reading {
	var inFlight, arrived, done bool
	addQueries := func(q v1alpha1.PrometheusQueries) {
		inFlight, arrived, done = inFlight || q.InFlight != "", arrived || q.Arrived != "", done || q.Done != ""
	}
	addPods := func(p v1alpha1.PodMetrics) { inFlight, done = inFlight || p.InFlight != "", done || p.Done != "" }
	switch {
	case spec.RedisList != nil:
		inFlight = len(spec.RedisList.InFlightKeys) > 0
	case spec.Prometheus != nil:
		addQueries(spec.Prometheus.PrometheusQueries)
	case spec.Pods != nil:
		addPods(spec.Pods.PodMetrics)
	default:
		return reading
	}
	if extra := spec.Supplement; extra != nil && extra.Prometheus != nil {
		addQueries(extra.Prometheus.PrometheusQueries)
	} else if extra != nil && extra.Pods != nil {
		addPods(*extra.Pods)
	}
	if !inFlight {
		reading.InFlight = known.Value[int64]{}
	}
	if !arrived {
		reading.Arrived = known.Value[float64]{}
	}
	if !done {
		reading.Done = known.Value[float64]{}
	}
	return reading
}

// every reports whether something with this period happens at second.
func every(period time.Duration, second int) bool {
	return second%max(1, int(period/time.Second)) == 0
}
