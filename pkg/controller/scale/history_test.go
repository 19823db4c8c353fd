package scale

import (
	"strings"
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/internal/scalewrite"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/target"
)

var hpaWriter = writer{manager: "k3s", throughScale: true, isHPA: true}

// timeline drives a history as the reconciler does.
type timeline struct {
	history
	scalewrite.Situation
	lastWriter writer
	writes     int
}

func newTimeline(replicas, published int32) *timeline {
	l := &timeline{Situation: scalewrite.Situation{
		Now: time.Unix(1_800_000_000, 0), Fresh: true, Replicas: replicas,
		HPA:    known.Of(scalewrite.HPA{Min: 1, Max: 50, Generated: true}),
		Scaler: &v1alpha1.Scaler{Spec: v1alpha1.ScalerSpec{MaxReplicas: 50}, Status: v1alpha1.ScalerStatus{Reason: "Idle"}},
	}}
	l.publish(published)
	return l
}

func (l *timeline) publish(count int32) {
	l.Scaler.Status.DesiredReplicas = &count
	l.pass(0)
}

func (l *timeline) set(writer writer, replicas int32) {
	l.Replicas, l.lastWriter = replicas, writer
	l.pass(0)
}

func (l *timeline) pass(d time.Duration) {
	l.Now = l.Now.Add(d)
	situation := l.Situation
	if write, ok := l.observe(&situation, l.lastWriter); ok && l.backoff(l.Now, write.Replicas > l.Replicas) == 0 {
		l.wrote(write.Replicas)
		l.Replicas, l.lastWriter = write.Replicas, writer{manager: v1alpha1.ControllerName, throughScale: true}
		l.writes++
	}
}

func (l *timeline) contested() string {
	return l.contest(target.NewRef("shop", "apps/v1", "Deployment", "resize")).Message
}

func TestAFightIsSlowAndEndsWhenTheToolStops(t *testing.T) {
	for _, c := range []struct {
		published, theirs int32
		mostWrites        int
	}{{0, 3, 40}, {5, 0, 245}} {
		l := newTimeline(c.published, c.published)
		for range time.Hour / time.Second {
			if l.Replicas != c.theirs {
				l.set(writer{manager: "argocd-controller"}, c.theirs)
			}
			l.pass(time.Second)
		}
		if l.writes > c.mostWrites || !strings.Contains(l.contested(), `"argocd-controller"`) {
			t.Errorf("%+v: %d writes in an hour; the condition says %q", c, l.writes, l.contested())
		}
		if l.pass(longestBackoffDown); l.Replicas != c.published {
			t.Errorf("%+v: left at %d", c, l.Replicas)
		}
		if l.pass(strikeMemory); l.contested() != "" {
			t.Errorf("%+v: still contested", c)
		}
	}
}

func TestAToolThatFightsOnlyTheHPAIsNamed(t *testing.T) {
	for manager, want := range map[string]string{"kustomize-controller": `"kustomize-controller"`, "": "something keeps"} {
		l := newTimeline(10, 10)
		for range strikesToContest {
			l.pass(10 * time.Minute)
			l.set(writer{manager: manager}, 2)
			l.set(hpaWriter, 10)
		}
		if !strings.Contains(l.contested(), want) {
			t.Errorf("writer %q: the condition says %q", manager, l.contested())
		}
	}
}

func TestOrdinaryScalingIsNoContest(t *testing.T) {
	for name, cycle := range map[string]func(*timeline){
		"waking and sleeping": func(l *timeline) { l.publish(0); l.publish(10) },
		"urgent up and the HPA down": func(l *timeline) {
			l.Scaler.Status.Urgent = true
			l.publish(20)
			l.publish(10)
			l.set(hpaWriter, 10)
		},
		"the HPA's other metric": func(l *timeline) { l.set(hpaWriter, 30); l.set(hpaWriter, 10) },
		"an HPA of the user's, under a name not on record": func(l *timeline) {
			l.HPA = known.Of(scalewrite.HPA{Min: 1, Max: 50})
			l.set(writer{manager: "vpa-recommender", throughScale: true}, 30)
			l.set(writer{manager: "vpa-recommender", throughScale: true}, 10)
		},
		"by hand while paused": func(l *timeline) {
			l.Scaler.Annotations = map[string]string{v1alpha1.PausedAnnotation: "true"}
			l.set(writer{manager: "kubectl"}, l.Replicas+1)
			l.publish(l.Replicas)
		},
	} {
		l := newTimeline(10, 10)
		for range 10 {
			cycle(l)
			l.pass(time.Second)
		}
		if l.strikes != 0 {
			t.Errorf("%s: %d strikes", name, l.strikes)
		}
	}
}

func TestOnlyACountThatStandsStillIsUnapplied(t *testing.T) {
	l := newTimeline(20, 30)
	l.pass(15 * time.Second)
	l.publish(32)
	l.set(hpaWriter, 30)
	if l.pass(19 * time.Second); l.writes != 0 {
		t.Fatal("wrote while the HPA was keeping up")
	}
	l.publish(31)
	if l.pass(time.Second); l.Replicas != 31 {
		t.Errorf("the count is %d after 20 s inside the band, want 31", l.Replicas)
	}
}
