package scalewrite

import (
	"math/rand"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

// scene builds a Situation: a fresh decision and a generated HPA of 1 to 50.
type scene struct{ Situation }

func sceneOf(replicas, published int32) scene {
	return scene{Situation{
		Now: time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC), Fresh: true, Replicas: replicas,
		HPA: known.Of(HPA{Min: 1, Max: 50, Generated: true}),
		Scaler: &v1alpha1.Scaler{
			Spec:   v1alpha1.ScalerSpec{MaxReplicas: 50},
			Status: v1alpha1.ScalerStatus{DesiredReplicas: &published},
		},
	}}
}

func (s scene) because(reason string) scene { s.Scaler.Status.Reason = reason; return s }
func (s scene) urgent() scene               { s.Scaler.Status.Urgent = true; return s }
func (s scene) edited() scene               { s.Scaler.Generation++; return s }
func (s scene) minimum(n int32) scene       { s.Scaler.Spec.MinReplicas = n; return s }
func (s scene) dryRun() scene               { s.Scaler.Spec.DryRun = true; return s }
func (s scene) indirect() scene             { s.Scaler.Spec.DirectScaling = new(false); return s }
func (s scene) rolling() scene              { s.RollingOut = true; return s }
func (s scene) hpa(hpa HPA) scene           { s.HPA = known.Of(hpa); return s }
func (s scene) pods(n int32) scene          { s.StatusReplicas = n; return s }
func (s scene) noHPA() scene                { s.HPA = known.Value[HPA]{}; return s }

func (s scene) unapplied(seconds time.Duration) scene {
	s.UnappliedFor = seconds * time.Second
	return s
}

func (s scene) stale(seconds time.Duration) scene {
	s.Fresh, s.StaleFor = false, seconds*time.Second
	return s
}

func (s scene) paused(value string) scene {
	s.Scaler.Annotations = map[string]string{v1alpha1.PausedAnnotation: value}
	return s
}

func (s scene) fallback(n int32) scene {
	s.Scaler.Spec.Fallback = &v1alpha1.Fallback{Replicas: n}
	return s
}

func (s scene) held(at int32, shedding bool) scene {
	s.Scaler.Status.Hold = &v1alpha1.Hold{MaxReplicas: at, Shedding: shedding}
	return s
}

func (s scene) userMetric() scene {
	s.Scaler.Spec.HPA = &v1alpha1.HPA{Metrics: make([]autoscalingv2.MetricSpec, 1)}
	return s
}

func (s scene) userBehavior() scene {
	s.Scaler.Spec.HPA = &v1alpha1.HPA{Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{}}
	return s
}

func (s scene) scheduled(start string, lowest, highest int32) scene {
	s.Scaler.Spec.Schedules = []v1alpha1.Schedule{{Name: "day", Start: start, End: "0 18 * * *", MinReplicas: &lowest, MaxReplicas: &highest}}
	return s
}

const atEight = "0 8 * * *"

func TestShouldWrite(t *testing.T) {
	for name, c := range map[string]struct {
		scene
		replicas int32
		reason   string
	}{
		"wakes straight to size":           {sceneOf(0, 22), 22, WriteWake},
		"clamps to the spec":               {sceneOf(0, 900), 50, WriteWake},
		"wakes within the user's HPA":      {sceneOf(0, 22).hpa(HPA{Min: 2, Max: 8}), 8, WriteWake},
		"wakes ahead of the generated HPA": {sceneOf(0, 22).hpa(HPA{Min: 1, Max: 1, Generated: true}), 22, WriteWake},
		"wakes with no HPA":                {sceneOf(0, 3).noHPA(), 3, WriteWake},
		"sleeps when idle":                 {sceneOf(3, 0).because("Idle"), 0, WriteSleep},
		"sleeps below activation":          {sceneOf(3, 0).because("BelowActivation"), 0, WriteSleep},
		"sleeps on schedule":               {sceneOf(3, 0).because("Schedule").scheduled(atEight, 0, 0), 0, WriteSleep},
		"sheds":                            {sceneOf(20, 19).held(19, true).userMetric(), 19, WriteShed},
		"urgent":                           {sceneOf(2, 30).urgent().rolling(), 30, WriteUrgent},
		"up inside the band":               {sceneOf(20, 22).unapplied(20), 22, WriteUnapplied},
		"down inside the band":             {sceneOf(20, 18).unapplied(20), 18, WriteUnapplied},
		"a schedule's minimum at once":     {sceneOf(2, 2).scheduled(atEight, 6, 9), 6, WriteBounds},
		"a schedule's maximum at once":     {sceneOf(20, 20).scheduled(atEight, 6, 9), 9, WriteBounds},
		"the minimum with no adapter":      {sceneOf(0, 0).minimum(2).stale(0), 2, WriteBounds},
		"fallback with no adapter":         {sceneOf(0, 0).fallback(3).stale(60), 3, WriteFallback},
		"fallback within a schedule":       {sceneOf(0, 0).fallback(9).stale(60).scheduled(atEight, 0, 4), 4, WriteFallback},
		"pause at a count with no adapter": {sceneOf(9, 9).paused("4").stale(0), 4, WritePaused},
		"pause at 0 beats the minimum":     {sceneOf(9, 9).paused("0").minimum(2), 0, WritePaused},
		"paused up still sleeps":           {sceneOf(3, 0).because("Idle").paused("up"), 0, WriteSleep},
		"paused down still wakes":          {sceneOf(0, 3).paused("down"), 3, WriteWake},
	} {
		if got, ok := ShouldWrite(c.Situation); !ok || got.Replicas != c.replicas || got.Reason != c.reason {
			t.Errorf("%s: got %+v, %t; want %d for %s", name, got, ok, c.replicas, c.reason)
		}
	}
}

func TestShouldNotWrite(t *testing.T) {
	for name, s := range map[string]scene{
		"already there":                           sceneOf(5, 5).urgent(),
		"the HPA's turn":                          sceneOf(5, 22).unapplied(19),
		"unapplied in a rollout":                  sceneOf(20, 22).unapplied(60).rolling(),
		"urgent never lowers":                     sceneOf(30, 5).urgent(),
		"directScaling off":                       sceneOf(2, 30).urgent().unapplied(60).indirect(),
		"a metric of the user's":                  sceneOf(30, 2).unapplied(60).userMetric(),
		"a behavior of the user's":                sceneOf(2, 30).urgent().userBehavior(),
		"the user's HPA":                          sceneOf(2, 30).urgent().hpa(HPA{Min: 1, Max: 50}),
		"the generated HPA has yet to follow":     sceneOf(2, 30).urgent().hpa(HPA{Min: 1, Max: 2, Generated: true}),
		"a shed below the user's minimum":         sceneOf(3, 2).held(2, true).hpa(HPA{Min: 4, Max: 50}),
		"someone else's HPA":                      sceneOf(3, 0).because("Idle").noHPA(),
		"a stale zero":                            sceneOf(3, 0).because("Idle").stale(1),
		"a stale wake":                            sceneOf(0, 3).stale(1),
		"a zero for an older spec":                sceneOf(3, 0).because("Idle").edited(),
		"a manual wake in an outage":              sceneOf(3, 0).because("SourceUnavailable").unapplied(60),
		"the same with a minimum":                 sceneOf(3, 0).minimum(1).unapplied(60),
		"a zero that outlived its pause":          sceneOf(3, 0).because("Paused"),
		"a wake that outlived its pause":          sceneOf(0, 4).because("Paused"),
		"a zero that outlived its schedule":       sceneOf(3, 0).because("Schedule"),
		"a schedule's zero with no adapter":       sceneOf(3, 3).scheduled(atEight, 0, 0).stale(600),
		"a schedule's zero not yet published":     sceneOf(3, 3).scheduled(atEight, 0, 0),
		"fallback too soon":                       sceneOf(0, 0).fallback(3).stale(59),
		"fallback never lowers":                   sceneOf(12, 12).fallback(3).stale(600),
		"a dry run":                               sceneOf(0, 3).dryRun(),
		"a dry run with a pause":                  sceneOf(0, 3).dryRun().paused("2"),
		"paused":                                  sceneOf(3, 0).because("Idle").paused("true"),
		"paused up, against minimum and fallback": sceneOf(0, 0).paused("up").minimum(2).fallback(3).stale(600),
		"a bad pause":                             sceneOf(0, 3).paused("ture"),
		"a pause above the maximum":               sceneOf(0, 3).paused("51"),
		"a bad schedule":                          sceneOf(0, 3).scheduled("soon", 1, 5),
	} {
		if got, ok := ShouldWrite(s.Situation); ok {
			t.Errorf("%s: wrote %+v", name, got)
		}
	}
}

func TestRecheckAfter(t *testing.T) {
	for name, c := range map[string]struct {
		scene
		want time.Duration
	}{
		"at rest":      {sceneOf(5, 5).fallback(3), 0},
		"unapplied":    {sceneOf(20, 22).unapplied(5), 15 * time.Second},
		"fallback":     {sceneOf(0, 0).fallback(3).stale(10), 50 * time.Second},
		"a stale hold": {sceneOf(4, 4).held(4, false).stale(13), 7 * time.Second},
		"long stale":   {sceneOf(4, 4).held(4, false).fallback(3).stale(3600), 0},
		"a schedule":   {sceneOf(5, 5).scheduled(atEight, 1, 9), 6 * time.Hour},
	} {
		if got := c.RecheckAfter().Or(0); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWritesSettleAndTheGeneratedHPAAcceptsThem(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	count := func() int32 { return max(random.Int31n(60)-9, 0) }
	twists := []func(scene) scene{
		scene.urgent, scene.rolling, scene.userMetric, scene.edited,
		func(s scene) scene { return s.because("Idle") },
		func(s scene) scene { return s.unapplied(30) },
		func(s scene) scene { return s.stale(time.Duration(random.Intn(120))) },
		func(s scene) scene { return s.pods(max(s.Replicas+random.Int31n(7)-3, 0)) },
		func(s scene) scene { return s.minimum(count()) },
		func(s scene) scene { return s.fallback(count()) },
		func(s scene) scene { return s.held(*s.Scaler.Status.DesiredReplicas, true) },
		func(s scene) scene { return s.scheduled(atEight, count(), count()) },
		func(s scene) scene { return s.paused([]string{"true", "up", "down"}[random.Intn(3)]) },
	}
	for range 20_000 {
		s := sceneOf(count(), count())
		for _, twist := range twists {
			if random.Intn(4) == 0 {
				s = twist(s)
			}
		}
		lowest, highest := HPABounds(s.Situation)
		if lowest < 1 || lowest > highest {
			t.Fatalf("bounds %d to %d for %+v, %+v", lowest, highest, s, s.Scaler)
		}
		s = s.hpa(HPA{Min: lowest, Max: highest, Generated: true})
		write, ok := ShouldWrite(s.Situation)
		if !ok {
			continue
		}
		if _, fresh := s.Published(); !fresh && write.Replicas < s.Replicas {
			t.Fatalf("lowered on a stale decision: %+v for %+v, %+v", write, s, s.Scaler)
		}
		s.Replicas, s.UnappliedFor = write.Replicas, 0
		lowest, highest = HPABounds(s.Situation)
		if _, again := ShouldWrite(s.Situation); again || s.Replicas > highest || s.Replicas != 0 && s.Replicas < lowest {
			t.Fatalf("%+v does not settle within %d to %d: %+v, %+v", write, lowest, highest, s, s.Scaler)
		}
	}
}
