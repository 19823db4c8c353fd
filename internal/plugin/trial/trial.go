// Package trial tries a Scaler on a load, beside the best threshold for that load, and reports how
// both did. It needs no cluster. It may import the simulator, traces, plots and Prometheus's client.
package trial

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/policy"
	"github.com/weir-autoscaler/weir/pkg/simulate"
)

// MaxMessages bounds a trial's time and memory: the simulator handles each message singly.
const MaxMessages = 50_000_000

// Setup is what to try.
type Setup struct {
	Scaler *v1alpha1.Scaler
	Load   trace.Trace
	// LoadName says where the load came from.
	LoadName string
	// Workload's Broker is filled in from the Scaler's source.
	Workload simulate.Workload
	// MaxWait is the wait that counts as on time; if 0, the Scaler's.
	MaxWait, HPAPeriod time.Duration
	// WarmUp is the time at the start that is not scored.
	WarmUp time.Duration
	Seed   uint64
	// Tuned adds the threshold whose HPA is tuned too, which takes far longer.
	Tuned bool
	// Record keeps what the HTML report plots.
	Record bool
	// Progress is told what is being run, and the share of that which is done.
	Progress func(task string, share float64)
}

// Report is how each contender did.
type Report struct {
	Scaler   string `json:"scaler"`
	Load     string `json:"load"`
	Messages int    `json:"messages"`
	Seconds  int    `json:"seconds"`
	// Workload describes the simulated pods.
	Workload       string  `json:"workload"`
	MaxWaitSeconds float64 `json:"maxWaitSeconds"`
	Rows           []Row   `json:"results"`
	// NotModelled lists what in the Scaler the simulator leaves out or simplifies.
	NotModelled []string `json:"notModelled,omitempty"`

	tuned bool
}

// Row is one contender's figures.
type Row struct {
	Name    string  `json:"name"`
	Setting string  `json:"setting"`
	OnTime  float64 `json:"onTime"`
	Cost    float64 `json:"cost"`
	Starts  int     `json:"starts"`
	// Killed counts the messages that were cut short at the end of a grace period.
	Killed int `json:"killed,omitempty"`

	samples []simulate.Sample
}

// Run plays the load under the Scaler, and under each threshold to find the best.
func Run(setup Setup) (Report, error) {
	scaler, err := prepare(setup.Scaler)
	if err != nil {
		return Report{}, fmt.Errorf("the Scaler %q: %w", setup.Scaler.Name, err)
	}
	switch total := setup.Load.Total(); {
	case total == 0:
		return Report{}, fmt.Errorf("%s has no messages, so there is nothing to simulate", setup.LoadName)
	case total == setup.Load.First(setup.WarmUp).Total():
		return Report{}, fmt.Errorf("%s has no messages after the warm-up of %s: shorten --warm-up", setup.LoadName, setup.WarmUp)
	case total > MaxMessages:
		return Report{}, fmt.Errorf("%s has %d messages, and the limit is %d: take a part with --length, or lower --scale and raise --service-time alike", setup.LoadName, total, MaxMessages)
	}
	leftOut := notModelled(setup.Scaler)
	if setup.MaxWait == 0 {
		setup.MaxWait = maxWaitOf(scaler)
	}
	setup.Scaler, setup.Workload.Broker = scaler, brokerOf(scaler.Spec.Sources[0])
	setup.Workload.Replicas = scaler.Spec.MinReplicas

	work := setup.Workload
	report := Report{
		Scaler: scaler.Name, Load: setup.LoadName, Messages: setup.Load.Total(), Seconds: len(setup.Load), MaxWaitSeconds: setup.MaxWait.Seconds(),
		Workload:    fmt.Sprintf("a message takes %s, a pod works on %d at once and starts in %s", work.ServiceTime, work.Concurrency, work.StartupTime),
		NotModelled: leftOut, tuned: setup.Tuned,
		Rows: []Row{setup.play("Weir", describePolicies(scaler), simulate.Stage{Scaler: scaler})},
	}
	if work.Prefetch > 0 {
		report.Workload += fmt.Sprintf(", and prefetches %d", work.Prefetch)
	}
	if setup.WarmUp > 0 {
		report.Workload += fmt.Sprintf("; the first %s are not scored", setup.WarmUp)
	}
	replicaRate := float64(work.Concurrency) / work.ServiceTime.Seconds()
	report.Rows = append(report.Rows, setup.bestThreshold("Best threshold, default HPA", simulate.DefaultThresholds(replicaRate, scaler.Spec.MaxReplicas)))
	if setup.Tuned {
		const name = "Best threshold, tuned HPA"
		setup.Progress(name, 0)
		wide := simulate.SearchThreshold(setup.scenario(simulate.Stage{}), scaler.Spec.MaxReplicas).Threshold
		report.Rows = append(report.Rows, setup.bestThreshold(name, append(simulate.TunedThresholds(replicaRate, scaler.Spec.MaxReplicas), wide)))
	}
	return report, nil
}

func (s Setup) scenario(stage simulate.Stage) simulate.Scenario {
	stage.Workload = s.Workload
	return simulate.Scenario{Arrivals: s.Load, Stages: []simulate.Stage{stage}, MaxWait: s.MaxWait, WarmUp: s.WarmUp, HPAPeriod: s.HPAPeriod, Seed: s.Seed}
}

func (s Setup) play(name, setting string, stage simulate.Stage) Row {
	scenario := s.scenario(stage)
	scenario.Record = s.Record
	if stage.Scaler != nil {
		scenario.Progress = func(elapsed time.Duration, _ []simulate.Result) bool {
			s.Progress(name, min(elapsed.Seconds()/s.Load.Length().Seconds(), 0.99))
			return true
		}
	}
	result := simulate.Run(scenario)[0]
	s.Progress(name, 1)
	return Row{Name: name, Setting: setting, OnTime: result.OnTime(), Cost: result.Cost(), Starts: result.Starts, Killed: result.Killed, samples: result.Samples}
}

// bestThreshold sweeps in batches, to have progress to report. The best so far enters each batch.
func (s Setup) bestThreshold(name string, sweep []simulate.Threshold) Row {
	for i := range sweep {
		sweep[i].MinReplicas = max(sweep[i].MinReplicas, s.Scaler.Spec.MinReplicas)
	}
	batch := max(5, len(sweep)/40)
	var best []simulate.Threshold
	// BestThreshold works from the end of a sweep, where the cheap settings are.
	for end := len(sweep); end > 0; end -= batch {
		s.Progress(name, 1-float64(end)/float64(len(sweep)))
		winner, _ := simulate.BestThreshold(s.scenario(simulate.Stage{}), slices.Concat(sweep[max(0, end-batch):end], best), math.MaxInt) // With no limit there is one.
		best = []simulate.Threshold{winner.Threshold}
	}
	setting := fmt.Sprintf("%v a replica", policy.Figure(best[0].PerReplica))
	if best[0].PerReplica >= 1 {
		setting = fmt.Sprintf("%.0f a replica", best[0].PerReplica)
	}
	if best[0].Tuned {
		setting += fmt.Sprintf(", window %.0fs, minimum %d", best[0].Window.Seconds(), best[0].MinReplicas)
	}
	return s.play(name, setting, simulate.Stage{Threshold: best[0]})
}
