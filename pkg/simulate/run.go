package simulate

import (
	"cmp"
	"math"
	"time"

	"github.com/weir-autoscaler/weir/pkg/pipeline"
)

// overtime is how long a run may outlast its arrivals.
const overtime = 2 * 60 * 60

// epoch is the virtual clock's zero, a Monday at midnight. Within the model, times are
// seconds since then.
var epoch = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

func clockAt(second float64) time.Time { return epoch.Add(durationOf(second)) }

func durationOf(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// autoscaler is told of each second, and sets the stage's replica count.
type autoscaler interface {
	tick(second int, pressure pipeline.Pressure)
}

// Run plays the scenario and returns each stage's result. Autoscalers act on whole seconds.
func Run(scenario Scenario) []Result {
	if len(scenario.Stages) == 0 {
		return nil
	}
	w := newWorld(scenario)
	for second := 0; second < len(scenario.Arrivals)+overtime; second++ {
		w.autoscale(second)
		arrivals := 0
		if second < len(scenario.Arrivals) {
			arrivals = scenario.Arrivals[second]
		} else if w.finished() {
			break
		}
		w.play(second, arrivals)
		if second%60 == 59 && scenario.Progress != nil && !scenario.Progress(durationOf(float64(second+1)), w.results()) {
			for _, s := range w.stages {
				s.result.Abandoned = true
			}
			return w.results()
		}
	}
	for _, s := range w.stages {
		s.result.Late += min(s.unstarted(), s.result.Messages-s.result.Late)
	}
	return w.results()
}

// world is the stages and the completions that are due in them.
type world struct {
	scenario    Scenario
	stages      []*stage
	autoscalers []autoscaler
	completions completions
}

func newWorld(scenario Scenario) *world {
	w := &world{scenario: scenario}
	period := max(1, int(cmp.Or(scenario.HPAPeriod, 15*time.Second)/time.Second))
	for i, spec := range scenario.Stages {
		s := newStage(spec.Workload, scenario.MaxWait, scenario.Seed, i, &w.completions)
		s.scoredFrom = math.Floor(scenario.WarmUp.Seconds())
		if i > 0 {
			s.upstream, w.stages[i-1].downstream = w.stages[i-1], s
		}
		w.stages = append(w.stages, s)
		// The HPA's phase has nothing to do with the traffic's.
		sync := syncClock{period, s.random.IntN(period)}
		if spec.Scaler != nil {
			w.autoscalers = append(w.autoscalers, newWeir(s, spec.Scaler, sync))
		} else {
			w.autoscalers = append(w.autoscalers, newThresholdScaler(s, spec.Threshold, sync))
		}
	}
	return w
}

func (w *world) autoscale(second int) {
	pressures := make([]pipeline.Pressure, len(w.stages))
	if len(w.stages) > 1 {
		graph := make([]pipeline.Stage, len(w.stages))
		for i, a := range w.autoscalers {
			if weir, ok := a.(*weir); ok {
				graph[i] = pipeline.StageOf(weir.scaler, true)
			}
		}
		pressures = pipeline.Pressures(graph)
	}
	for i, a := range w.autoscalers {
		w.stages[i].beginSecond(float64(second))
		a.tick(second, pressures[i])
	}
}

// play runs one second, with its arrivals spread evenly over it.
func (w *world) play(second, arrivals int) {
	for i := range arrivals {
		at := float64(second) + (float64(i)+0.5)/float64(arrivals)
		w.completeUntil(at)
		w.stages[0].accept(at)
	}
	end := float64(second + 1)
	w.completeUntil(end)
	for _, s := range w.stages {
		s.endSecond(end, w.scenario.Record)
	}
}

func (w *world) completeUntil(until float64) {
	for len(w.completions) > 0 && w.completions[0].at <= until {
		due := w.completions.pop()
		due.pod.stage.complete(due)
	}
}

func (w *world) finished() bool {
	for _, s := range w.stages {
		if s.pending() > 0 || w.scenario.UntilAsleep && len(s.pods) > 0 {
			return false
		}
	}
	return true
}

func (w *world) results() []Result {
	results := make([]Result, len(w.stages))
	for i, s := range w.stages {
		results[i] = s.result
	}
	return results
}
