package simulate

import (
	"math"
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestTheHPAModelFollowsTheRealOne(t *testing.T) {
	t.Parallel()
	type sync struct {
		metric float64
		want   int32
	}
	for name, c := range map[string]struct {
		hpa   hpa
		from  int32
		syncs []sync
	}{
		"by default 1 to 40 takes five syncs": {hpa{limited: true}, 1, []sync{{40, 4}, {40, 8}, {40, 16}, {40, 32}, {40, 40}}},
		"with its limits opened it takes one": {hpa{}, 1, []sync{{40, 40}, {3, 3}}},
		"a change within 10% is ignored":      {hpa{}, 20, []sync{{22, 20}, {18, 20}, {23, 23}}},
		"the window keeps a peak":             {hpa{window: 30 * time.Second}, 5, []sync{{9, 9}, {2, 9}, {2, 2}}},
		"zero gives the minimum":              {hpa{}, 5, []sync{{0, 1}}},
		"at zero it stops asking":             {hpa{}, 0, []sync{{40, 0}}},
		"the maximum binds":                   {hpa{}, 5, []sync{{1e18, 50}}},
	} {
		c.hpa.lowest, c.hpa.highest = 1, 50
		replicas := c.from
		for i, s := range c.syncs {
			if replicas = c.hpa.sync(15*i, replicas, s.metric); replicas != s.want {
				t.Errorf("%s: sync %d gave %d, want %d", name, i, replicas, s.want)
			}
		}
	}
}

func fixed(replicas int32) Threshold {
	return Threshold{PerReplica: 1, MinReplicas: replicas, MaxReplicas: replicas, Tuned: true}
}

func TestWaitsAndCostsAreCountedAsByHand(t *testing.T) {
	t.Parallel()
	// One pod, Ready at 10 s, starts 50 one-second messages at 10, 11, ... 59 s.
	w := Workload{ServiceTime: time.Second, StartupTime: 10 * time.Second}
	got := Run(Scenario{Arrivals: []int{50}, MaxWait: 30 * time.Second, Stages: []Stage{{Workload: w, Threshold: fixed(1)}}})[0]
	want := Result{Messages: 50, Late: 29, Completed: 50, PodSeconds: 60, WorkSeconds: 50, Starts: 1, LateSeconds: 29, OnTimeSeconds: 31}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestNoiseKeepsTheMeanAndTheSeedFixesTheRun(t *testing.T) {
	t.Parallel()
	run := func() Result { return play(steady(50, 5*minutes), workload(200*time.Millisecond), defaultScaler()) }
	first := run()
	if mean := first.WorkSeconds / float64(first.Completed); math.Abs(mean-0.2) > 0.004 {
		t.Errorf("messages took %v s on average, want 0.2", mean)
	}
	if !reflect.DeepEqual(first, run()) {
		t.Error("two runs of one scenario differ")
	}
}

func TestAFullBufferBlocksTheStageBeforeAndLosesNothing(t *testing.T) {
	t.Parallel()
	fast, slow := Workload{ServiceTime: time.Millisecond}, Workload{ServiceTime: 100 * time.Millisecond, Buffer: 20}
	results := Run(Scenario{Arrivals: []int{300}, Record: true, Stages: []Stage{{Workload: fast, Threshold: fixed(2)}, {Workload: slow, Threshold: fixed(1)}}})
	fullest := slices.MaxFunc(results[1].Samples, func(a, b Sample) int { return a.Pending - b.Pending }).Pending
	if fullest != 20 || results[1].Completed != 300 {
		t.Errorf("the buffer of 20 held up to %d, and %d of 300 came through", fullest, results[1].Completed)
	}
}

func TestGivingUpOnLosingSettingsDoesNotChangeTheBest(t *testing.T) {
	t.Parallel()
	w := workload(200 * time.Millisecond)
	scenario := Scenario{Arrivals: slices.Concat(steady(10, 2*minutes), steady(40, 3*minutes)), MaxWait: 30 * time.Second, Stages: []Stage{{Workload: w}}}
	sweep := TunedThresholds(5, 100)[:60]
	cheapest := math.Inf(1)
	for _, setting := range sweep {
		alone := scenario
		alone.Stages = []Stage{{Workload: w, Threshold: setting}}
		if result := Run(alone)[0]; result.OnTime() >= 0.99 {
			cheapest = min(cheapest, result.PodSeconds)
		}
	}
	if best, _ := BestThreshold(scenario, sweep, math.MaxInt); best.Result.PodSeconds != cheapest {
		t.Errorf("the sweep found %v pod-seconds, running every setting to the end %v", best.Result.PodSeconds, cheapest)
	}
	if _, found := BestThreshold(scenario, sweep, 0); found {
		t.Error("found a setting that starts no pod")
	}
}

func TestPrefetchedWorkWaitsInItsPodWhileOthersAreIdle(t *testing.T) {
	t.Parallel()
	// The first pod takes all 50 one-second messages before the other four are Ready.
	w := Workload{ServiceTime: time.Second, StartupTime: 10 * time.Second, Replicas: 1, Prefetch: 100}
	scenario := Scenario{Arrivals: []int{50}, MaxWait: 30 * time.Second, Stages: []Stage{{Workload: w, Threshold: fixed(5)}}}
	if got := Run(scenario)[0]; got.Late != 19 || got.Completed != 50 {
		t.Errorf("with prefetching got %+v, want 19 late", got)
	}
	scenario.Stages[0].Workload.Prefetch = 0
	if got := Run(scenario)[0]; got.Late != 0 {
		t.Errorf("without it got %+v", got)
	}
}

func TestAPodIsKilledAtTheEndOfItsGracePeriod(t *testing.T) {
	t.Parallel()
	// Four pods are cut to one, at the first poll or sync, while each has a 10-minute message and has fetched another.
	w := Workload{ServiceTime: 10 * time.Minute, Replicas: 4, Prefetch: 1, GracePeriod: 30 * time.Second}
	scenario := Scenario{Arrivals: []int{8}, Stages: []Stage{{Workload: w, Threshold: fixed(1)}}}
	if got := Run(scenario)[0]; got.Killed != 3 || got.Completed != 8 {
		t.Errorf("got %+v, want 3 killed and all 8 done in the end", got)
	}
	scenario.Stages[0].Workload.GracePeriod = time.Hour
	if got := Run(scenario)[0]; got.Killed != 0 || got.Completed != 8 {
		t.Errorf("with a long grace period got %+v", got)
	}
}

func TestTheWarmUpIsNotScored(t *testing.T) {
	t.Parallel()
	w := Workload{ServiceTime: 100 * time.Millisecond, StartupTime: time.Minute}
	got := Run(Scenario{Arrivals: steady(5, 10*minutes), MaxWait: 30 * time.Second, WarmUp: 5 * time.Minute, Stages: []Stage{{Workload: w, Threshold: fixed(1)}}})[0]
	if got.Messages != 1500 || got.Late != 0 || got.Starts != 0 || got.PodSeconds != 300 {
		t.Errorf("got %+v", got)
	}
}

func TestStartupTimesVaryAboutTheirMean(t *testing.T) {
	t.Parallel()
	w := Workload{ServiceTime: time.Second, StartupTime: time.Minute, StartupNoise: 0.3}
	samples := Run(Scenario{Arrivals: steady(1, 5*minutes), Record: true, Stages: []Stage{{Workload: w, Threshold: fixed(100)}}})[0].Samples
	if early, halfway, all := samples[45].Ready, samples[60].Ready, samples[200].Ready; early == 0 || halfway < 35 || halfway > 65 || all != 100 {
		t.Errorf("of 100 pods, %d were Ready after 45 s, %d after 60 s and %d after 200 s", early, halfway, all)
	}
}

func TestTheWideSearchIsAsGoodAsRunningEverySetting(t *testing.T) {
	t.Parallel()
	scenario := Scenario{Arrivals: slices.Concat(steady(2, 3*minutes), steady(8, 3*minutes)), MaxWait: 30 * time.Second, Stages: []Stage{{Workload: workload(time.Second)}}}
	swept, _ := BestThreshold(scenario, TunedThresholds(1, 100), math.MaxInt)
	if found := SearchThreshold(scenario, 100); found.Result.OnTime() < 0.99 || found.Result.PodSeconds > 1.02*swept.Result.PodSeconds {
		t.Errorf("the search found %+v at %v pod-seconds, the sweep %+v at %v", found.Threshold, found.Result.PodSeconds, swept.Threshold, swept.Result.PodSeconds)
	}
}
