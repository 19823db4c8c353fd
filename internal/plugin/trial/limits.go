package trial

import (
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/pkg/simulate"
)

// The limits that keep a trial within 512 MB. The simulator holds each pending message, each place
// in a pod for one, and for a report each second.
const (
	MaxBacklog      = 6_000_000
	MaxPlaces       = 2_000_000
	MaxReportLength = 10 * 24 * time.Hour
	// MaxPodSeconds bounds the time that a minimum costs, since each pod is looked at each second.
	MaxPodSeconds = 1_000_000_000
)

// The limits of a Scaler's schema.
const mostSources, mostSchedules = 8, 16

// CheckLimits refuses a trial that would take too much memory. What else is wrong, Run says.
func (s Setup) CheckLimits() error {
	spec := &s.Scaler.Spec
	if len(spec.Sources) > mostSources || len(spec.Schedules) > mostSchedules {
		return fmt.Errorf("the Scaler %q: the limits are %d sources and %d schedules", s.Scaler.Name, mostSources, mostSchedules)
	}
	floor, ceiling := spec.MinReplicas, spec.MaxReplicas
	for i, schedule := range spec.Schedules {
		lowest, highest := ptr.Deref(schedule.MinReplicas, 0), ptr.Deref(schedule.MaxReplicas, 0)
		if min(lowest, highest) < 0 || max(lowest, highest) > mostReplicas {
			return fmt.Errorf("the Scaler %q: spec.schedules[%d]: minReplicas and maxReplicas must be from 0 to %d", s.Scaler.Name, i, mostReplicas)
		}
		floor, ceiling = max(floor, lowest), max(ceiling, highest)
	}
	scaler, invalid := prepare(s.Scaler)
	total := s.Load.Total()
	switch floor = min(floor, ceiling); {
	case invalid != nil || total > MaxMessages:
		return nil //nolint:nilerr // Run refuses both at once
	case int64(ceiling)*int64(s.Workload.Concurrency) > MaxPlaces:
		return fmt.Errorf("%d replicas could work on %d messages each, and the limit is %d in all: lower maxReplicas or --concurrency", ceiling, s.Workload.Concurrency, MaxPlaces)
	case int64(floor)*int64(len(s.Load)) > MaxPodSeconds:
		return fmt.Errorf("a minimum of %d replicas for %s passes the limit of %d pod-seconds: lower it, or take a part with --length", floor, s.Load.Length(), MaxPodSeconds)
	case s.Record && s.Load.Length() > MaxReportLength:
		return fmt.Errorf("%s lasts %s, and the limit with --report is %.0fh: take a part with --length", s.LoadName, s.Load.Length(), MaxReportLength.Hours())
	}
	s.Scaler = scaler
	if total > MaxBacklog && (s.thresholdBacklog() > MaxBacklog || s.scalerFallsBehind()) {
		return fmt.Errorf("%s could leave more than %d messages pending at once, which is the limit: raise maxReplicas, "+
			"take a part with --length, or lower --scale and raise --service-time alike", s.LoadName, MaxBacklog)
	}
	return nil
}

// thresholdBacklog estimates the most that is pending under the slowest threshold of the sweep: what
// arrives while it grows, on top of what maxReplicas cannot keep up with.
func (s Setup) thresholdBacklog() float64 {
	// That threshold keeps 150 seconds of work waiting, and a default HPA doubles the count at each sync.
	lag := 150*time.Second + s.Workload.StartupTime + s.Workload.ServiceTime
	for replicas := int32(1); replicas < s.Scaler.Spec.MaxReplicas; replicas *= 2 {
		lag += s.HPAPeriod
	}
	capacity := float64(s.Scaler.Spec.MaxReplicas) * float64(s.Workload.Concurrency) / s.Workload.ServiceTime.Seconds()
	var recent, overdue, most float64
	for second, arrivals := range s.Load {
		recent += float64(arrivals)
		if then := second - int(lag.Seconds()); then >= 0 {
			recent -= float64(s.Load[then])
			overdue = max(0, overdue+float64(s.Load[then])-capacity)
		}
		most = max(most, recent+overdue)
	}
	return most
}

// scalerFallsBehind plays the load until the backlog passes the limit. Too many of a Scaler's
// settings can hold it back for an estimate to do.
func (s Setup) scalerFallsBehind() bool {
	scenario := s.scenario(simulate.Stage{Scaler: s.Scaler})
	scenario.WarmUp = 0
	scenario.Progress = func(_ time.Duration, stages []simulate.Result) bool {
		return stages[0].Messages-stages[0].Completed <= MaxBacklog
	}
	return simulate.Run(scenario)[0].Abandoned
}
