package main

import (
	"fmt"
	"math"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/internal/plugin/plot"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/simulate"
)

const (
	maxWait      = 30 * time.Second
	maxReplicas  = 200
	busyReplicas = 10
	replicaRate  = 5
)

// slowdowns are what happens to the service time halfway through, one for each column.
var slowdowns = [3]float64{1, 3, 1.0 / 3}

// contender is one way to scale, with the setting that it keeps in every column.
type contender struct {
	name, setting string
	stage         simulate.Stage
}

func (l load) scenario(stage simulate.Stage, slowdown float64) simulate.Scenario {
	stage.Workload = simulate.Workload{
		ServiceTime: time.Second / replicaRate, Noise: 0.5, StartupTime: 10 * time.Second, StopTime: time.Second,
		Changes: []simulate.Change{{From: l.arrivals.Length() / 2, Slowdown: slowdown}},
	}
	return simulate.Scenario{Arrivals: l.arrivals, Stages: []simulate.Stage{stage}, MaxWait: maxWait, Seed: 1}
}

func (l load) run(stage simulate.Stage, slowdown float64) simulate.Result {
	return simulate.Run(l.scenario(stage, slowdown))[0]
}

func scaler(policy v1alpha1.Policy, pace *v1alpha1.Pace) simulate.Stage {
	return simulate.Stage{Scaler: &v1alpha1.Scaler{Spec: v1alpha1.ScalerSpec{
		MaxReplicas: maxReplicas, Pace: pace, Sources: []v1alpha1.Source{{Name: "main", Policy: policy}},
	}}}
}

func weir() contender {
	return contender{"Weir", "maxWait 30s", scaler(v1alpha1.Policy{Deadline: &v1alpha1.DeadlinePolicy{MaxWait: v1alpha1.NewDuration(maxWait)}}, nil)}
}

func (l load) bestThreshold(name string, sweep []simulate.Threshold, maxStarts int) contender {
	best, found := simulate.BestThreshold(l.scenario(simulate.Stage{}, 1), sweep, maxStarts)
	if !found {
		return contender{name: name}
	}
	setting := fmt.Sprintf("%v a replica", best.Threshold.PerReplica)
	if best.Threshold.Tuned {
		setting += fmt.Sprintf(", window %.0fs, min %d", best.Threshold.Window.Seconds(), best.Threshold.MinReplicas)
	}
	return contender{name, setting, simulate.Stage{Threshold: best.Threshold}}
}

// bestDrain sweeps within and the pace, by the rule that thresholds are chosen by.
func (l load) bestDrain() contender {
	var best contender
	var bestResult simulate.Result
	for _, seconds := range []time.Duration{2, 5, 10, 20} {
		for _, cooldown := range []time.Duration{0, 15 * time.Second} {
			step, between := ptr.To[int32](maxReplicas), v1alpha1.NewDuration(cooldown)
			stage := scaler(v1alpha1.Policy{Drain: &v1alpha1.DrainPolicy{Within: v1alpha1.NewDuration(seconds * time.Second)}},
				&v1alpha1.Pace{Up: v1alpha1.PaceUp{Step: step, Cooldown: between}, Down: v1alpha1.PaceDown{Step: step, Cooldown: between}})
			if result := l.run(stage, 1); best.setting == "" || result.Beats(bestResult) {
				best, bestResult = contender{"drain, tuned", fmt.Sprintf("within %ds, any step, cooldown %s", seconds, cooldown), stage}, result
			}
		}
	}
	return best
}

func compare(l load) table {
	tuned := simulate.TunedThresholds(replicaRate, maxReplicas)
	entries := []func() contender{
		weir,
		func() contender {
			return l.bestThreshold("Threshold, default HPA", simulate.DefaultThresholds(replicaRate, maxReplicas), math.MaxInt)
		},
		func() contender { return l.bestThreshold("Threshold, all tuned", tuned, math.MaxInt) },
		func() contender {
			return l.bestThreshold("The same, no more starts than Weir", tuned, l.run(weir().stage, 1).Starts)
		},
		func() contender {
			return contender{"drain, defaults", "within 20s", scaler(v1alpha1.Policy{Drain: &v1alpha1.DrainPolicy{}}, nil)}
		},
		l.bestDrain,
	}
	t := table{load: l, rows: make([]row, len(entries))}
	var running sync.WaitGroup
	for i, enter := range entries {
		running.Go(func() {
			r := row{contender: enter()}
			if r.setting != "" {
				for _, slowdown := range slowdowns {
					r.results = append(r.results, l.run(r.stage, slowdown))
				}
			}
			t.rows[i] = r
		})
	}
	running.Wait()
	return t
}

func draw(l load) string {
	var runs []plot.Run
	for _, c := range []contender{weir(), l.bestThreshold("Best threshold, default HPA", simulate.DefaultThresholds(replicaRate, maxReplicas), math.MaxInt)} {
		scenario := l.scenario(c.stage, 1)
		scenario.Record = true
		runs = append(runs, plot.Run{Name: c.name + " (" + c.setting + ")", Samples: simulate.Run(scenario)[0].Samples})
	}
	return plot.SVG(maxWait, runs...)
}
