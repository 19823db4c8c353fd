package scalewrite

import (
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// granted has the pool answer. With no reason, it has refused nothing.
func (s scene) granted(n int32, reason string) scene {
	s.Scaler.Status.Target = &v1alpha1.TargetStatus{Grant: &v1alpha1.PoolGrant{Pool: "gpus", Replicas: &n, Reason: reason}}
	return s.ungranted()
}

func (s scene) wanting(n int32) scene { s.Scaler.Status.WantedReplicas = &n; return s }
func (s scene) ungranted() scene      { s.Scaler.Spec.Pool = &v1alpha1.PoolRef{Name: "gpus"}; return s }

func (s scene) job() scene {
	s.Scaler.Spec.ScaleTargetRef = v1alpha1.TargetRef{APIVersion: "batch/v1", Kind: "Job"}
	return s.noHPA()
}

func (s scene) alsoOnCPU() scene {
	s.Scaler.Spec.HPA = &v1alpha1.HPA{Metrics: []autoscalingv2.MetricSpec{{}}}
	return s
}

func TestTheControllerAppliesGrants(t *testing.T) {
	const nothing = -1
	for name, c := range map[string]struct {
		scene
		write, hpaMax int32
	}{
		"a take-back":                         {sceneOf(8, 4).granted(4, "PoolFull"), 4, 4},
		"without direct scaling":              {sceneOf(8, 4).granted(4, "PoolFull").indirect(), 4, 4},
		"from another metric":                 {sceneOf(8, 1).granted(4, "PoolFull").alsoOnCPU(), 4, 4},
		"to zero":                             {sceneOf(8, 0).granted(0, "PoolFull"), 0, 1},
		"not while paused":                    {sceneOf(8, 4).granted(4, "PoolFull").paused("down"), nothing, 8},
		"growth":                              {sceneOf(4, 6).granted(6, ""), 6, 6},
		"no growth into room that has gone":   {sceneOf(0, 6).granted(0, "PoolFull"), nothing, 50},
		"an HPA that will not undo a wake":    {sceneOf(0, 0).ungranted(), nothing, 50},
		"a grant that met an earlier want":    {sceneOf(3, 0).granted(0, ""), nothing, 3},
		"no grant":                            {sceneOf(3, 3).ungranted(), nothing, 3},
		"a fallback with every adapter down":  {sceneOf(1, 1).granted(4, "PoolFull").fallback(9).stale(90), 4, 4},
		"a Job, which has no HPA":             {sceneOf(8, 5).job(), 5, 50},
		"a Job whose decision has gone stale": {sceneOf(8, 5).job().stale(5), nothing, 50},
	} {
		write, ok := ShouldWrite(c.Situation)
		if !ok {
			write.Replicas = nothing
		}
		if _, highest := HPABounds(c.Situation); write.Replicas != c.write || highest != c.hpaMax {
			t.Errorf("%s: wrote %d and capped the HPA at %d, want %d and %d", name, write.Replicas, highest, c.write, c.hpaMax)
		}
	}
}

func TestWhatAMemberClaims(t *testing.T) {
	const bound, hpaAsks = 3, 12
	for name, c := range map[string]struct {
		scene
		want Claim
	}{
		"its want":                      {sceneOf(4, 4).wanting(9).minimum(1), Claim{1, 9, 50}},
		"within its bounds":             {sceneOf(4, 4).wanting(90), Claim{0, 50, 50}},
		"or another metric's":           {sceneOf(4, 4).wanting(2).alsoOnCPU(), Claim{0, 12, 50}},
		"unless it is held":             {sceneOf(4, 4).wanting(2).alsoOnCPU().held(4, false), Claim{0, 4, 50}},
		"or is going to sleep":          {sceneOf(4, 0).wanting(0).alsoOnCPU(), Claim{0, 0, 50}},
		"the minimum of the user's HPA": {sceneOf(4, 4).wanting(1).hpa(HPA{Min: 2, Max: 9}), Claim{2, 2, 50}},
		"paused at a count":             {sceneOf(4, 4).wanting(9).paused("2"), Claim{2, 2, 2}},
		"paused":                        {sceneOf(4, 4).wanting(9).paused("true"), Claim{3, 4, 50}},
		"during a handover":             {sceneOf(4, 4).wanting(9).stale(5), Claim{3, 9, 50}},
		"with no adapter":               {sceneOf(4, 4).wanting(9).stale(90), Claim{3, 4, 50}},
		"and a fallback":                {sceneOf(4, 4).wanting(9).stale(90).fallback(6).granted(4, ""), Claim{3, 6, 50}},
	} {
		if got := c.PoolClaim(bound, hpaAsks); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAMemberWithAnotherMetricWakesOnlyUnderItsGrant(t *testing.T) {
	asleep := sceneOf(0, 3).granted(3, "").userMetric()
	if _, highest := HPABounds(asleep.Situation); highest != 3 {
		t.Errorf("the HPA may go to %d, past the grant of 3", highest)
	}
	if write, ok := ShouldWrite(asleep.hpa(HPA{Min: 1, Max: 1, Generated: true}).Situation); ok {
		t.Errorf("wrote %+v, which the HPA's old maximum would undo", write)
	}
	if write, ok := ShouldWrite(asleep.hpa(HPA{Min: 1, Max: 3, Generated: true}).Situation); !ok || write.Replicas != 3 {
		t.Errorf("want a wake to 3 once the HPA allows it, got %+v", write)
	}
}
