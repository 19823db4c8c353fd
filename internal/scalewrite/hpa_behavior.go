package scalewrite

import (
	"fmt"
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/internal/controls"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// defaultDownWindow is the HPA controller's, for a scaleDown that names no window.
const defaultDownWindow = 5 * time.Minute

// The policies that the API server gives a direction that has none. They are no limit of the user's.
var (
	defaultUpPolicies = []autoscalingv2.HPAScalingPolicy{
		{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15},
		{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15},
	}
	defaultDownPolicies = []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}}
)

// scalingLimits are what the user has limited in one direction of an HPA's behavior.
type scalingLimits struct {
	up, disabled bool
	window       time.Duration
	policies     []autoscalingv2.HPAScalingPolicy
	// strictest picks the policy that allows least, as selectPolicy Min does.
	strictest bool
}

func (s Situation) scalingLimits(up bool) scalingLimits {
	hpa, attached := s.HPA.Get()
	behavior := hpa.Behavior
	if own := s.Scaler.Spec.HPA; hpa.Generated && own != nil {
		behavior = own.Behavior
	}
	if !attached || behavior == nil {
		return scalingLimits{up: up}
	}
	rules, defaults := behavior.ScaleDown, defaultDownPolicies
	if up {
		rules, defaults = behavior.ScaleUp, defaultUpPolicies
	}
	if rules == nil {
		return scalingLimits{up: up}
	}
	selected := ptr.Deref(rules.SelectPolicy, autoscalingv2.MaxChangePolicySelect)
	limits := scalingLimits{
		up: up, disabled: selected == autoscalingv2.DisabledPolicySelect, strictest: selected == autoscalingv2.MinChangePolicySelect,
		window: time.Duration(ptr.Deref(rules.StabilizationWindowSeconds, 0)) * time.Second,
	}
	if hpa.Generated || limits.strictest || !slices.Equal(rules.Policies, defaults) {
		limits.policies = rules.Policies
	}
	if !up && rules.StabilizationWindowSeconds == nil && len(limits.policies) > 0 {
		limits.window = defaultDownWindow
	}
	return limits
}

// step is the most replicas that one period may add to, or take from, a count.
func (l scalingLimits) step(from int32) int64 {
	if len(l.policies) == 0 {
		return math.MaxInt32
	}
	steps := make([]int64, len(l.policies))
	for i, policy := range l.policies {
		steps[i] = int64(policy.Value)
		if policy.Type == autoscalingv2.PercentScalingPolicy {
			// The HPA rounds the change up in both directions.
			steps[i] = (int64(from)*int64(policy.Value) + 99) / 100
		}
	}
	if l.strictest {
		return slices.Min(steps)
	}
	return slices.Max(steps)
}

// period is how long a count must stand still before a whole step is sure to be allowed.
func (l scalingLimits) period() time.Duration {
	var longest int32
	for _, policy := range l.policies {
		longest = max(longest, policy.PeriodSeconds)
	}
	return time.Duration(longest) * time.Second
}

// allowAtOnce reports whether a change needs no waiting.
func (l scalingLimits) allowAtOnce(from, to int32) bool {
	return !l.disabled && l.window == 0 && int64(max(to-from, from-to)) <= l.step(from)
}

// limitsName says where the user finds the limits.
func (s Situation) limitsName(up bool) string {
	direction := "scaleDown"
	if up {
		direction = "scaleUp"
	}
	if hpa, _ := s.HPA.Get(); hpa.Generated {
		return "spec.hpa.behavior." + direction
	}
	return "your HPA's behavior." + direction
}

// BehaviorOverridden returns a note if going to a count at once is more than the HPA's
// behavior allows, and otherwise nothing.
func (s Situation) BehaviorOverridden(count int32) string {
	up := count > s.Replicas
	if count == s.Replicas || s.scalingLimits(up).allowAtOnce(s.Replicas, count) {
		return ""
	}
	return s.limitsName(up) + " does not limit this change"
}

// followBehavior holds a wake or a sleep to the HPA's behavior. Any other write applies a
// limit that cannot wait, so it is only given a note.
func (s Situation) followBehavior(write Write, bounds controls.Bounds) (Write, bool) {
	switch write.Reason {
	case WriteSleep:
		plan := s.planSleep()
		if plan.note != "" {
			write.Message += "; " + plan.note
		}
		write.Replicas = plan.replicas
		return write, plan.replicas < s.Replicas
	case WriteWake:
		// The HPA does not count the wake against its policies, and so may add a whole step at once.
		hpa, _ := s.HPA.Get()
		least := max(bounds.Min, 1)
		if !hpa.Generated {
			least = max(least, hpa.Min)
		}
		if write.Replicas > least && !s.scalingLimits(true).allowAtOnce(0, write.Replicas) {
			write.Replicas = least
			write.Message += fmt.Sprintf("; %s allows no more at once, so the wake is to the minimum and the rest is left to the HPA", s.limitsName(true))
			return write, true
		}
	}
	return s.noteOverride(write), true
}

func (s Situation) noteOverride(write Write) Write {
	if note := s.BehaviorOverridden(write.Replicas); note != "" {
		write.Message += "; " + note
	}
	return write
}

// sleepPlan is the next move towards zero.
type sleepPlan struct {
	// replicas is the count to write now. It is the present one if there is nothing to write.
	replicas int32
	note     string
	// wait is how soon time alone allows more; 0 for never.
	wait time.Duration
}

// planSleep lets the HPA take the count down at the pace that the user has set, and
// takes only the steps that the HPA cannot.
func (s Situation) planSleep() sleepPlan {
	limits := s.scalingLimits(false)
	if limits.disabled {
		return sleepPlan{replicas: s.Replicas}
	}
	hpa, _ := s.HPA.Get()
	lowest := int32(max(int64(s.Replicas)-limits.step(s.Replicas), 0))
	atMinimum := s.Replicas <= hpa.Min
	windowLeft, periodLeft := limits.window-s.unneededFor(atMinimum), limits.period()-s.UnappliedFor
	if lowest > 0 && !atMinimum {
		// The step is the HPA's, unless another of its metrics keeps it from coming down.
		windowLeft, periodLeft = windowLeft+hpaSyncTimeout, periodLeft+hpaSyncTimeout
	}
	if limits.step(math.MaxInt32) >= math.MaxInt32 {
		periodLeft = 0 // However many pods went lately, all may go.
	}
	switch wait := max(windowLeft, periodLeft); {
	case wait > 0:
		return sleepPlan{replicas: s.Replicas, wait: wait}
	case lowest == 0:
		return sleepPlan{}
	case hpa.Generated:
		return sleepPlan{replicas: lowest, note: s.limitsName(false) + " allows no larger step"}
	}
	return sleepPlan{note: "your HPA goes no lower and would undo a smaller step, so " + s.limitsName(false) + " does not limit this change"}
}

// unneededFor is how long no replica has been needed. Once the HPA has let go of every
// peak, the idle time that came before the decision to sleep counts too.
func (s Situation) unneededFor(atMinimum bool) time.Duration {
	status, since := &s.Scaler.Status, s.UnappliedFor
	if status.LastChangeTime != nil {
		since = max(since, s.Now.Sub(status.LastChangeTime.Time))
	}
	if atMinimum && status.Reason == v1alpha1.ReasonIdle {
		since += controls.IdleAfter(&s.Scaler.Spec)
	}
	return since
}

// fallingAsleep reports whether the decision is to sleep, and the target still runs.
func (s Situation) fallingAsleep() bool {
	if published, ok := s.Published(); !ok || published > 0 || s.Replicas == 0 || s.Scaler.Spec.DryRun {
		return false
	}
	bounds, pause, err := controls.At(s.Scaler, s.Now)
	if err != nil || pause.Down {
		return false
	}
	write, ok := s.proposeWrite(bounds, pause)
	return ok && write.Reason == WriteSleep && bounds.Max > 0
}

// sleepsSlowly reports whether the HPA's behavior keeps a target from going to zero now.
func (s Situation) sleepsSlowly() bool { return s.fallingAsleep() && s.planSleep().replicas > 0 }

// SleepDelay says why a target that is decided to sleep still runs, if the HPA's behavior is the cause.
func (s Situation) SleepDelay() (why cause.Cause, delayed bool) {
	switch {
	case !s.sleepsSlowly():
		return cause.Cause{}, false
	case s.scalingLimits(false).disabled:
		return cause.New("ScaleDownDisabled", fmt.Sprintf("no replica is needed, but the selectPolicy of %s is Disabled; change that to let the workload sleep", s.limitsName(false))), true
	}
	return cause.New("ScaleDownLimited", fmt.Sprintf("no replica is needed, and the count falls to 0 as fast as %s allows; loosen that to sleep sooner", s.limitsName(false))), true
}
