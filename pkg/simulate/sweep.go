package simulate

import (
	"math"
	"slices"
	"time"
)

// punctual is the share on time that a setting must reach before its cost counts.
const punctual = 0.99

// DefaultThresholds sweeps PerReplica alone, behind a default HPA. replicaRate is what
// one replica completes in a second: the sweep runs from a fifth of a second's work to
// over two minutes'.
func DefaultThresholds(replicaRate float64, maxReplicas int32) []Threshold {
	var sweep []Threshold
	for seconds := 0.2; seconds < 150; seconds *= 1.25 {
		perReplica := seconds * replicaRate
		if perReplica >= 1 {
			perReplica = math.Round(perReplica)
		}
		if len(sweep) == 0 || sweep[len(sweep)-1].PerReplica != perReplica {
			sweep = append(sweep, Threshold{PerReplica: perReplica, MaxReplicas: maxReplicas})
		}
	}
	return sweep
}

// TunedThresholds also opens the HPA's limits, and sweeps its window and the minimum.
func TunedThresholds(replicaRate float64, maxReplicas int32) []Threshold {
	var sweep []Threshold
	for _, minReplicas := range []int32{0, 2, 4, 6, 8, 10, 12, 15, 20} {
		for _, window := range []time.Duration{0, 30 * time.Second, time.Minute, 2 * time.Minute, defaultHPAWindow} {
			for _, t := range DefaultThresholds(replicaRate, maxReplicas) {
				t.Tuned, t.Window, t.MinReplicas = true, window, min(minReplicas, maxReplicas)
				sweep = append(sweep, t)
			}
		}
	}
	return sweep
}

// Beats ranks two runs of one load: by pod-seconds if both are 99% on time, else by punctuality.
func (r Result) Beats(other Result) bool {
	if r.OnTime() >= punctual && other.OnTime() >= punctual {
		return r.PodSeconds < other.PodSeconds
	}
	return r.Late < other.Late
}

// Outcome is a setting and how it did.
type Outcome struct {
	Threshold Threshold
	Result    Result
}

// BestThreshold runs a one-stage scenario under each setting and returns, in hindsight,
// the cheapest that is 99% on time, else the most punctual. Settings that start more than
// maxStarts pods do not count; it reports false if that leaves none.
func BestThreshold(scenario Scenario, sweep []Threshold, maxStarts int) (Outcome, bool) {
	messages := scenario.scoredMessages()
	var best Outcome
	found := false
	// Lateness, pod-seconds and starts only grow, so a run that has lost can be given up.
	inTheRunning := func(r Result) bool {
		r.Messages = messages
		return r.Starts <= maxStarts && (!found || r.Beats(best.Result))
	}
	scenario.Record = false
	workload := scenario.Stages[0].Workload
	// Cheap settings come last in a sweep. Taken first, they let more runs be given up.
	for _, setting := range slices.Backward(sweep) {
		// Every run has the same work to do, and what is left of it takes a pod-second a
		// second, less whatever the pods have in hand.
		inHand := 10 * float64(setting.MaxReplicas) * workload.ServiceTime.Seconds() * (1 + workload.Noise*workload.Noise)
		scenario.Progress = func(elapsed time.Duration, stages []Result) bool {
			atBest := stages[0]
			atBest.PodSeconds += max(0, best.Result.WorkSeconds-atBest.WorkSeconds-inHand)
			return elapsed <= scenario.WarmUp || inTheRunning(atBest)
		}
		scenario.Stages = []Stage{{Workload: workload, Threshold: setting}}
		if result := Run(scenario)[0]; !result.Abandoned && inTheRunning(result) {
			best, found = Outcome{setting, result}, true
		}
	}
	return best, found
}

func (s Scenario) scoredMessages() (messages int) {
	for _, arrivals := range s.Arrivals[min(int(s.WarmUp/time.Second), len(s.Arrivals)):] {
		messages += arrivals
	}
	return messages
}
