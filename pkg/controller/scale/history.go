package scale

import (
	"fmt"
	"time"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/internal/controls"
	"github.com/weir-autoscaler/weir/internal/scalewrite"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

const (
	// strikesToContest is how many outside changes of the count set Contested. Fewer may be one deployment or
	// a person's edit, not a tool that keeps resetting it.
	strikesToContest = 3
	// strikeMemory outlasts the ten minutes at which deploy tools commonly sync.
	strikeMemory = 15 * time.Minute

	firstBackoff = 2 * time.Second
	// Work waits while an increase does, but a late decrease costs only money.
	longestBackoffUp   = 15 * time.Second
	longestBackoffDown = 2 * time.Minute
)

func longestBackoff(grows bool) time.Duration {
	if grows {
		return longestBackoffUp
	}
	return longestBackoffDown
}

// writer is who last set a target's count.
type writer struct {
	// manager is its name in managedFields, or empty if that is not on record.
	manager string
	// throughScale says that it used /scale, and isHPA that it is known to be the HPA controller.
	throughScale, isHPA bool
}

// history is what has happened to one target's count. It takes time as an argument.
type history struct {
	replicas known.Value[int32]
	goal     known.Value[int32]
	// ours says that the controller made the last change.
	ours           bool
	unappliedSince time.Time

	// strikes counts the times that something moved the count from where it belonged.
	strikes    int
	lastStrike time.Time
	writer     writer
}

// observe takes in the target's state, fills in s.UnappliedFor, and returns what
// ShouldWrite makes of it.
func (h *history) observe(s *scalewrite.Situation, writer writer) (scalewrite.Write, bool) {
	before, seen := h.replicas.Get()
	moved := seen && before != s.Replicas
	switch published, ok := s.Published(); {
	case !ok || published == s.Replicas:
		h.unappliedSince = time.Time{}
	case moved || h.unappliedSince.IsZero():
		h.unappliedSince = s.Now
	default:
		s.UnappliedFor = s.Now.Sub(h.unappliedSince)
	}
	write, wanted := scalewrite.ShouldWrite(*s)

	if s.Now.Sub(h.lastStrike) >= strikeMemory {
		h.strikes = 0
	}
	goal := goalOf(s)
	if moved {
		undone := h.ours && wanted && write.Replicas == before
		displaced := goal == known.Of(before) && h.goal == goal && isOtherWriter(writer, s)
		if undone || displaced {
			h.strikes, h.lastStrike, h.writer = h.strikes+1, s.Now, writer
		}
		h.ours = false
	}
	h.replicas, h.goal = known.Of(s.Replicas), goal
	return write, wanted
}

func (h *history) wrote(replicas int32) {
	h.replicas, h.ours, h.unappliedSince = known.Of(replicas), true, time.Time{}
}

// goalOf is where the count belongs. While a Scaler is paused, it is the operator's to set.
func goalOf(s *scalewrite.Situation) known.Value[int32] {
	pause, err := controls.PauseOf(s.Scaler)
	if err != nil || pause != (controls.Pause{}) {
		return pause.At
	}
	hpa, attached := s.HPA.Get()
	if published, ok := s.Published(); ok && (published == 0 || attached && !hpa.Independent || s.Scaler.Spec.ScaleTargetRef.IsJob()) {
		return known.Of(published)
	}
	return known.Value[int32]{}
}

// isOtherWriter reports whether a writer is neither Weir nor the HPA. An HPA with the user's own settings
// may choose other counts, so a writer that could be that HPA is assumed to be it.
func isOtherWriter(w writer, s *scalewrite.Situation) bool {
	if w.isHPA || w.manager == v1alpha1.ControllerName {
		return false
	}
	hpa, _ := s.HPA.Get()
	plain := s.Scaler.Spec.HPA == nil && hpa.Generated || s.Scaler.Spec.ScaleTargetRef.IsJob()
	return plain || w.manager != "" && !w.throughScale
}

// backoff is how much longer a write must wait, so that a fight is not a tight loop.
func (h *history) backoff(now time.Time, grows bool) time.Duration {
	if h.strikes < strikesToContest {
		return 0
	}
	delay := min(firstBackoff<<min(h.strikes-strikesToContest, 10), longestBackoff(grows))
	return max(h.lastStrike.Add(delay).Sub(now), 0)
}

// contest returns the cause of the Contested condition, or the zero Cause.
func (h *history) contest(workload fmt.Stringer) cause.Cause {
	const remedy = "remove the replica count from the manifest that it applies, or have it ignore that field"
	switch {
	case h.strikes < strikesToContest:
		return cause.Cause{}
	case h.writer.isHPA:
		return cause.New("HPAOverrides", fmt.Sprintf("an HPA keeps undoing the count that Weir writes to %s, so Weir is backing off; check that HPA's other metrics and behavior", workload))
	case h.writer.manager == "":
		return cause.New("OtherWriter", fmt.Sprintf("something keeps setting the replica count of %s, so Weir is backing off; find it with kubectl get --show-managed-fields, and %s", workload, remedy))
	}
	return cause.New("OtherWriter", fmt.Sprintf("%q keeps setting the replica count of %s, so Weir is backing off; %s", h.writer.manager, workload, remedy))
}
