package scalewrite

import (
	"slices"
	"strings"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

type hpaRules = autoscalingv2.HPAScalingRules

func podsAMinute(pods int32) *hpaRules {
	return &hpaRules{
		StabilizationWindowSeconds: new(int32(0)),
		Policies:                   []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PodsScalingPolicy, Value: pods, PeriodSeconds: 60}},
	}
}

func podOrAll(selected autoscalingv2.ScalingPolicySelect) *hpaRules {
	rules := podsAMinute(1)
	rules.SelectPolicy, rules.Policies = &selected, append(rules.Policies, defaultDownPolicies...)
	return rules
}

func stableFor(seconds int32) *hpaRules { return &hpaRules{StabilizationWindowSeconds: &seconds} }

func (s scene) behaving(up, down *hpaRules) scene {
	if s.Scaler.Spec.HPA == nil {
		s.Scaler.Spec.HPA = &v1alpha1.HPA{}
	}
	s.Scaler.Spec.HPA.Behavior = &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleUp: up, ScaleDown: down}
	return s
}

func (s scene) ownHPA(lowest int32, up, down *hpaRules) scene {
	return s.hpa(HPA{Min: lowest, Max: 50, Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleUp: up, ScaleDown: down}})
}

func (s scene) onPending() scene { return s.hpa(HPA{Min: 2, Max: 50, Independent: true}) }

func idleAt(replicas int32) scene { return sceneOf(replicas, 0).because("Idle") }

func TestWritesKeepToTheHPAsBehaviorOrSayThatTheyDoNot(t *testing.T) {
	const nothing, overridden = -1, "does not limit this change"
	disabled := podOrAll(autoscalingv2.DisabledPolicySelect)
	noWindow := podsAMinute(1)
	noWindow.StabilizationWindowSeconds = nil
	for name, c := range map[string]struct {
		scene
		write int32
		note  string
	}{
		"sleep leaves the steps to the HPA":       {idleAt(8).behaving(nil, podsAMinute(1)).unapplied(79), nothing, ""},
		"and takes one that the HPA does not":     {idleAt(8).behaving(nil, podsAMinute(1)).unapplied(80), 7, "no larger step"},
		"the last step waits for its period":      {idleAt(1).behaving(nil, podsAMinute(1)).unapplied(59), nothing, ""},
		"the last step":                           {idleAt(1).behaving(nil, podsAMinute(1)).unapplied(60), 0, ""},
		"the loosest policy":                      {idleAt(8).behaving(nil, podOrAll(autoscalingv2.MaxChangePolicySelect)), 0, ""},
		"the strictest policy":                    {idleAt(8).behaving(nil, podOrAll(autoscalingv2.MinChangePolicySelect)), nothing, ""},
		"disabled":                                {idleAt(1).behaving(nil, disabled).unapplied(9999), nothing, ""},
		"within the window":                       {idleAt(8).behaving(nil, stableFor(300)).unapplied(299), nothing, ""},
		"past the window":                         {idleAt(8).behaving(nil, stableFor(300)).unapplied(300), 0, ""},
		"idle time counts at the minimum":         {idleAt(1).behaving(nil, stableFor(300)).unapplied(240), 0, ""},
		"policies bring the default window":       {idleAt(8).behaving(nil, noWindow).unapplied(200), nothing, ""},
		"a limit on the other direction":          {idleAt(8).behaving(podsAMinute(1), nil), 0, ""},
		"the user's own HPA":                      {idleAt(8).ownHPA(1, nil, podsAMinute(1)), nothing, ""},
		"which goes no lower":                     {idleAt(3).ownHPA(3, nil, podsAMinute(1)).unapplied(60), 0, overridden},
		"the server's defaults delay no sleep":    {idleAt(8).ownHPA(1, nil, &hpaRules{Policies: defaultDownPolicies}), 0, ""},
		"the server's defaults cut no wake":       {sceneOf(0, 22).ownHPA(1, &hpaRules{Policies: defaultUpPolicies}, nil), 22, ""},
		"a wake within a policy":                  {sceneOf(0, 22).ownHPA(1, podsAMinute(50), nil), 22, ""},
		"a wake beyond it":                        {sceneOf(0, 22).behaving(podsAMinute(4), nil), 1, "left to the HPA"},
		"a wake to the minimum of the user's HPA": {sceneOf(0, 22).ownHPA(2, podsAMinute(4), nil), 2, "left to the HPA"},
		"a wake with a window":                    {sceneOf(0, 22).behaving(stableFor(60), nil).minimum(3), 3, "left to the HPA"},
		"a wake with growth disabled":             {sceneOf(0, 1).behaving(disabled, nil), 1, overridden},
		"a shed":                                  {sceneOf(8, 7).held(7, true).behaving(nil, stableFor(60)), 7, overridden},
		"a take-back":                             {sceneOf(8, 4).granted(4, "PoolFull").behaving(nil, podsAMinute(1)), 4, overridden},
		"a pause":                                 {sceneOf(8, 8).paused("0").behaving(nil, disabled), 0, overridden},
		"a schedule's zero":                       {sceneOf(8, 0).because("Schedule").scheduled(atEight, 0, 0).behaving(nil, podsAMinute(1)), 0, overridden},
		"a minimum":                               {sceneOf(0, 0).minimum(5).stale(0).behaving(podsAMinute(1), nil), 5, overridden},
		"a fallback":                              {sceneOf(1, 1).fallback(5).stale(60).ownHPA(1, podsAMinute(1), nil), 5, overridden},
	} {
		write, ok := ShouldWrite(c.Situation)
		if !ok {
			write = Write{Replicas: nothing}
		}
		if write.Replicas != c.write || !strings.Contains(write.Message, c.note) || strings.Contains(write.Message, "behavior") != (c.note != "") {
			t.Errorf("%s: got %+v, want %d and the note %q", name, write, c.write, c.note)
		}
		if _, delayed := c.SleepDelay(); delayed != (c.Scaler.Status.Reason == "Idle" && c.write != 0) {
			t.Errorf("%s: delayed is %t", name, delayed)
		}
	}
}

func TestAnotherMetricDoesNotKeepASlowSleepFromEnding(t *testing.T) {
	s := idleAt(3).userMetric().behaving(nil, podsAMinute(1))
	s.Scaler.Status.LastChangeTime = new(metav1.NewTime(s.Now))
	var counts []int32
	for range 10 {
		if write, ok := ShouldWrite(s.Situation); ok {
			s.Replicas, s.UnappliedFor, counts = write.Replicas, 0, append(counts, write.Replicas)
		}
		if _, highest := HPABounds(s.Situation); s.Replicas > 0 && highest != s.Replicas {
			t.Errorf("at %d the HPA may go back to %d", s.Replicas, highest)
		}
		wait := s.RecheckAfter().Or(0)
		s.Now, s.UnappliedFor = s.Now.Add(wait), s.UnappliedFor+wait
	}
	if took := s.Now.Sub(s.Scaler.Status.LastChangeTime.Time); !slices.Equal(counts, []int32{2, 1, 0}) || took != 220*time.Second {
		t.Errorf("the counts were %v, over %s", counts, took)
	}
}

func TestAPoolDoesNotPromiseTheRoomOfAMemberThatSleepsSlowly(t *testing.T) {
	if got := idleAt(4).wanting(0).granted(4, "").behaving(nil, podsAMinute(1)).PoolClaim(4, 12); got != (Claim{0, 4, 50}) {
		t.Errorf("got %+v", got)
	}
}

func TestAnHPAOnAnotherFigureIsOnlyWokenAndPutToSleep(t *testing.T) {
	const nothing = -1
	failing := sceneOf(2, 5).onPending()
	failing.Scaler.Status.Steps = []v1alpha1.Step{{Rule: v1alpha1.RuleFallback}}
	for name, c := range map[string]struct {
		scene
		write int32
	}{
		"a wake, to its minimum":     {sceneOf(0, 22).onPending(), 2},
		"a sleep":                    {idleAt(5).onPending(), 0},
		"a pause at zero":            {sceneOf(5, 5).onPending().paused("0"), 0},
		"a fallback":                 {failing, 5},
		"a fallback with no adapter": {sceneOf(2, 2).onPending().fallback(5).stale(60), 5},
		"Weir's count":               {sceneOf(5, 22).onPending().urgent().unapplied(600), nothing},
		"a shed":                     {sceneOf(8, 7).onPending().held(7, true), nothing},
		"a pause at a count":         {sceneOf(8, 3).onPending().paused("3"), nothing},
		"a take-back":                {sceneOf(8, 4).onPending().granted(4, "PoolFull"), nothing},
	} {
		write, ok := ShouldWrite(c.Situation)
		if !ok {
			write.Replicas = nothing
		}
		if write.Replicas != c.write {
			t.Errorf("%s: got %+v, want %d", name, write, c.write)
		}
	}
	if got := sceneOf(6, 3).wanting(3).onPending().PoolClaim(5, 0); got != (Claim{5, 6, 50}) {
		t.Errorf("in a pool it claims %+v", got)
	}
}

func TestTheBandGuardOutlastsASyncThatUndidTheCount(t *testing.T) {
	wrote := func(s scene, count int32) scene {
		s.Scaler.Status.Target = &v1alpha1.TargetStatus{LastWrite: &v1alpha1.ScaleWrite{To: count}}
		return s
	}
	for name, c := range map[string]struct {
		scene
		lowest, highest int32
	}{
		"undone after the guard went up":  {sceneOf(11, 12).pods(11).hpa(HPA{Min: 12, Max: 50, Generated: true}), 12, 50},
		"undone before it was ever seen":  {wrote(sceneOf(11, 12).pods(11), 12), 12, 50},
		"a decrease, after":               {sceneOf(12, 11).pods(12).hpa(HPA{Min: 1, Max: 11, Generated: true}), 1, 11},
		"a decrease, before":              {wrote(sceneOf(12, 11).pods(12), 11), 1, 11},
		"the adapter's Lease is in doubt": {sceneOf(12, 12).pods(11).stale(1), 12, 50},
		"not written yet":                 {wrote(sceneOf(11, 12).pods(11), 11), 1, 50},
		"the pace is the user's":          {wrote(sceneOf(11, 12).pods(11).userBehavior(), 12), 1, 50},
		"the pods have caught up":         {wrote(sceneOf(12, 12).pods(12).hpa(HPA{Min: 12, Max: 50, Generated: true}), 12), 1, 50},
		"the decision has fallen":         {sceneOf(12, 5).pods(11).hpa(HPA{Min: 12, Max: 50, Generated: true}), 1, 50},
	} {
		if lowest, highest := HPABounds(c.Situation); lowest != c.lowest || highest != c.highest {
			t.Errorf("%s: got %d to %d, want %d to %d", name, lowest, highest, c.lowest, c.highest)
		}
	}
}
