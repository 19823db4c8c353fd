package simulate

import (
	"time"

	"github.com/weir-autoscaler/weir/internal/scalewrite"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/decision"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/pipeline"
)

// weir plays the adapter, the controller and the generated HPA, with the product's own
// code for all that the first two decide.
type weir struct {
	stage   *stage
	broker  brokerView
	scaler  *v1alpha1.Scaler
	decider *decision.Decider
	sync    syncClock
	hpa     hpa

	lastWrite time.Time
	// unappliedSince is when the replica count last moved or matched the published one.
	unappliedSince time.Time
}

func newWeir(s *stage, scaler *v1alpha1.Scaler, sync syncClock) *weir {
	scaler = scaler.DeepCopy()
	return &weir{
		stage: s, broker: brokerView{stage: s}, scaler: scaler, decider: decision.NewDecider(scaler),
		sync: sync, unappliedSince: epoch,
	}
}

func (w *weir) tick(second int, pressure pipeline.Pressure) {
	now := clockAt(float64(second))
	w.broker.update(second)
	w.decide(second, now, pressure)

	situation := scalewrite.Situation{Now: now, Scaler: w.scaler, Fresh: true, Replicas: w.stage.replicas, StatusReplicas: w.stage.replicas}
	published, ok := situation.Published()
	if !ok || published == w.stage.replicas {
		w.unappliedSince = now
	}
	w.hpa.lowest, w.hpa.highest = scalewrite.HPABounds(situation)
	situation.HPA = known.Of(scalewrite.HPA{Min: w.hpa.lowest, Max: w.hpa.highest, Generated: true})
	situation.UnappliedFor = now.Sub(w.unappliedSince)
	if write, should := scalewrite.ShouldWrite(situation); should {
		w.scale(write.Replicas, second)
	}
	if ok && w.sync.due(second) {
		w.scale(w.hpa.sync(second, w.stage.replicas, float64(published)), second)
	}
}

func (w *weir) decide(second int, now time.Time, pressure pipeline.Pressure) {
	in := decision.Input{
		Scaler: w.scaler, Pressure: pressure,
		Target: known.Of(decision.Target{Replicas: w.stage.replicas, Pods: w.stage.fleet(), GracePeriod: w.gracePeriod()}),
	}
	for _, source := range w.scaler.Spec.Sources {
		if every(decision.PollInterval(source), second) {
			w.decider.Observe(now, in, source.Name, seenBy(source, w.broker.reading), nil)
		}
	}
	if next := w.decider.Decide(now, in); decision.Due(&w.scaler.Status, &next, now.Sub(w.lastWrite)) {
		w.scaler.Status, w.lastWrite = next, now
		w.stage.result.Status = next
		w.stage.result.StatusWrites++
	}
}

func (w *weir) scale(replicas int32, second int) {
	if replicas != w.stage.replicas {
		w.stage.scale(replicas, float64(second))
		w.unappliedSince = clockAt(float64(second))
	}
}

func (w *weir) gracePeriod() (grace known.Value[time.Duration]) {
	if w.stage.GracePeriod > 0 {
		return known.Of(w.stage.GracePeriod)
	}
	return grace
}
