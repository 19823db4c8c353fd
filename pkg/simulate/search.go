package simulate

import (
	"cmp"
	"math"
	"time"
)

// The settings that SearchThreshold tries.
var (
	searchedMinimums = []int32{0, 2, 4, 6, 8, 10, 12, 14, 16, 20, 30, 50, 75, 100, 125, 150, 175, 200}
	searchedWindows  = []time.Duration{0, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 20 * time.Minute, time.Hour}
)

// SearchThreshold is BestThreshold over a far wider range of tuned settings than can all be run:
// windows of up to an hour, minimums of up to 200, and thresholds of up to twice maxWait's work.
// For each window and minimum it bisects for the highest threshold that is 99% on time. It tries
// a coarse grid of those two, and then the neighbours of the best until none is better.
func SearchThreshold(scenario Scenario, maxReplicas int32) Outcome {
	s := &search{scenario: scenario, workload: scenario.Stages[0].Workload, maxReplicas: maxReplicas, tried: map[gridPoint]bool{}}
	s.messages = scenario.scoredMessages()
	replicaRate := float64(max(s.workload.Concurrency, 1)) / s.workload.ServiceTime.Seconds()
	for seconds := 0.2; seconds < 2*max(scenario.MaxWait, s.workload.ServiceTime).Seconds(); seconds *= 1.15 {
		s.thresholds = append(s.thresholds, seconds*replicaRate)
	}

	for minimum := 0; minimum < len(searchedMinimums); minimum += 3 {
		for _, window := range []int{0, 2, 4, 7} {
			s.try(gridPoint{minimum, window})
		}
	}
	for around := (gridPoint{-1, -1}); around != s.bestAt; {
		around = s.bestAt
		for i := range 9 {
			s.try(gridPoint{around.minimum + i/3 - 1, around.window + i%3 - 1})
		}
	}
	return s.best
}

// gridPoint is an index into searchedMinimums and one into searchedWindows.
type gridPoint struct{ minimum, window int }

type search struct {
	scenario    Scenario
	workload    Workload
	maxReplicas int32
	messages    int
	thresholds  []float64

	tried  map[gridPoint]bool
	best   Outcome
	bestAt gridPoint
	found  bool
}

func (s *search) try(at gridPoint) {
	if min(at.minimum, at.window) < 0 || at.minimum >= len(searchedMinimums) || at.window >= len(searchedWindows) || s.tried[at] {
		return
	}
	s.tried[at] = true
	setting := Threshold{Tuned: true, MinReplicas: min(searchedMinimums[at.minimum], s.maxReplicas), MaxReplicas: s.maxReplicas, Window: searchedWindows[at.window]}
	for low, high := 0, len(s.thresholds)-1; low <= high; {
		middle := (low + high) / 2
		setting.PerReplica = s.thresholds[middle]
		result, tooLate, minimumTooCostly := s.run(setting)
		if !result.Abandoned && (!s.found || result.Beats(s.best.Result)) {
			s.best, s.bestAt, s.found = Outcome{setting, result}, at, true
		}
		switch {
		case minimumTooCostly:
			return
		case tooLate:
			high = middle - 1
		default:
			low = middle + 1
		}
	}
}

// run simulates a setting, and stops once it cannot beat the best so far. minimumTooCostly is true if its minimum
// replicas alone cost more than the best.
func (s *search) run(setting Threshold) (result Result, tooLate, minimumTooCostly bool) {
	scenario := s.scenario
	scored := float64(len(scenario.Arrivals)) - scenario.WarmUp.Seconds()
	budget, mostLate := math.Inf(1), cmp.Or(s.best.Result.Late, s.messages)
	if s.found && s.best.Result.OnTime() >= punctual {
		budget, mostLate = s.best.Result.PodSeconds, int((1-punctual)*float64(s.messages))
	}
	if float64(setting.MinReplicas)*scored >= budget {
		return Result{Abandoned: true}, false, true
	}
	scenario.Record, scenario.Stages = false, []Stage{{Workload: s.workload, Threshold: setting}}
	scenario.Progress = func(elapsed time.Duration, stages []Result) bool {
		soFar := stages[0]
		// What is left of the work takes at least a pod-second a second. A little is allowed for what the pods have in hand.
		left := max(0, 0.98*s.best.Result.WorkSeconds-soFar.WorkSeconds)
		return elapsed <= scenario.WarmUp || soFar.Late <= mostLate && soFar.PodSeconds+left < budget
	}
	result = Run(scenario)[0]
	return result, float64(result.Late) > (1-punctual)*float64(s.messages), false
}
