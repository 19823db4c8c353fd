package pool

import (
	"strings"
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

func memberOf(kind string) *member {
	m := &member{}
	m.Scaler = &v1alpha1.Scaler{Spec: v1alpha1.ScalerSpec{ScaleTargetRef: v1alpha1.TargetRef{APIVersion: "apps/v1", Kind: kind, Name: "train"}}}
	return m
}

func TestAQuotaCapsAMemberUntilOneMorePodAppears(t *testing.T) {
	const refusal = `pods "train-x7" is forbidden: exceeded quota: gpus, requested: requests.nvidia.com/gpu=1, used: requests.nvidia.com/gpu=1, limited: requests.nvidia.com/gpu=1`
	const none = -1
	m, c := memberOf("Deployment"), podCap{}
	for _, step := range []struct {
		second               time.Duration
		replicas, pods, want int32
		trying               bool
	}{
		{0, 4, 0, none, false}, {1, 4, 1, none, false}, {3, 4, 1, 1, false}, {4, 4, 1, 1, false}, {5, 1, 1, 1, false},
		{62, 1, 1, 1, false}, {63, 1, 1, 1, true}, {64, 2, 1, 1, true}, {66, 2, 1, 1, false},
		{100, 0, 0, 1, false}, {185, 1, 1, 1, false}, {186, 1, 1, 1, true}, {187, 2, 2, none, false},
	} {
		now := noon.Add(step.second * time.Second)
		m.Replicas, m.existing, m.Target.CreateFailure = step.replicas, step.pods, ""
		if step.pods < step.replicas {
			m.Target.CreateFailure = refusal
		}
		if c.observe(now, m); c.pods.Or(none) != step.want || c.trying(now, 1) != step.trying {
			t.Fatalf("at second %d: %+v", step.second, c)
		}
		if step.want == 1 && (c.why.Reason != reasonQuota || !strings.HasPrefix(c.why.Message, `ResourceQuota "gpus"`)) {
			t.Fatalf("at second %d the cause is %+v", step.second, c.why)
		}
	}
	if c = capOf(v1alpha1.PoolGrant{Replicas: new(int32(2)), Overflow: 1, Reason: reasonQuota}, noon); c.pods != known.Of[int32](1) {
		t.Errorf("a new leader finds %+v", c)
	}
}

func TestPodsThatNeverAppearCapAKindThatGivesNoCause(t *testing.T) {
	for name, c := range map[string]struct {
		kind    string
		unready bool
		leaving int32
		capped  bool
	}{
		"a StatefulSet":              {"StatefulSet", false, 0, true},
		"that starts pods in order":  {"StatefulSet", true, 0, false},
		"whose old pod is stopping":  {"StatefulSet", false, 1, false},
		"a Deployment that is quiet": {"Deployment", false, 0, false},
	} {
		m, limit := memberOf(c.kind), podCap{}
		m.Replicas, m.existing, m.unready, m.leaving = 4, 1, c.unready, c.leaving
		limit.observe(noon, m)
		if limit.observe(noon.Add(reserveFor-time.Second), m); limit.pods.Known() {
			t.Errorf("%s: capped too soon", name)
		}
		if limit.observe(noon.Add(reserveFor), m); limit.pods.Known() != c.capped {
			t.Errorf("%s: got %+v", name, limit)
		}
	}
}
