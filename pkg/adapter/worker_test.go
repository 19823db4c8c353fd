package adapter

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/decision"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// nextPoll is the longest wait for a healthy source's next reading.
const nextPoll = time.Second + slot

func TestAnIdleScalerIsPolledButNotWrittenAndWakesAtOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		r.add("a", 0)
		r.add("theirs", 50)
		r.wait(time.Minute)
		r.expect("a", "me", 0)
		r.takeWrites()
		r.wait(9 * time.Minute)
		if writes := r.takeWrites(); len(writes) != 0 {
			r.Errorf("an idle Scaler was written: %+v", writes)
		}
		r.locked(func() {
			if r.polls["a"] < 599 || r.polls["a"] > 602 || r.polls["theirs"] != 0 {
				r.Errorf("in 600 s the polls were %v", r.polls)
			}
		})
		r.setPending("a", 50)
		r.wait(nextPoll)
		r.expect("a", "me", 5)
	})
}

func TestAConflictDelaysNoWakeAndKeepsTheControllersReport(t *testing.T) {
	withRig(t, func(r *rig) {
		r.add("a", 0)
		r.wait(time.Minute)
		r.locked(func() { r.watchLags = true })
		r.edit("a", func(s *v1alpha1.Scaler) { s.Status.Target = &v1alpha1.TargetStatus{HPA: "weir-a"} })
		r.setPending("a", 50)
		r.wait(nextPoll)
		r.expect("a", "me", 5)
		if target := r.status("a").Target; target == nil || target.HPA != "weir-a" {
			r.Errorf("status.target is now %+v", target)
		}
	})
}

func takeOver(s *v1alpha1.Scaler) { s.Status.Owner, s.Status.DesiredReplicas = "other", new(int32(9)) }

func TestAFormerOwnerDoesNotOverwriteANewOne(t *testing.T) {
	for name, unaware := range map[string]func(*rig){
		"its Lease lapsed":              func(r *rig) { r.lapsed = true },
		"it has not seen the other yet": func(r *rig) { r.viewFrozen = time.Now() },
		"all its watches lag":           func(r *rig) { r.viewFrozen, r.watchLags = time.Now(), true },
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.add("a", 20)
				r.wait(time.Minute)
				r.locked(func() { unaware(r) })
				r.edit("a", takeOver)
				r.setPending("a", 30)
				r.wait(5 * time.Second)
				r.expect("a", "other", 9)
			})
		})
	}
}

func TestANewTermContinuesFromStatusWithOneWrite(t *testing.T) {
	withRig(t, func(r *rig) {
		r.add("a", 20)
		r.wait(time.Minute)
		r.takeWrites()
		r.locked(func() { r.term++ })
		r.edit("a", takeOver)
		r.wait(2 * time.Second)
		r.expect("a", "me", 9)
		if writes := r.takeWrites(); len(writes) != 1 || writes[0].Pending == nil {
			r.Errorf("the takeover wrote %+v, want one status with figures", writes)
		}
	})
}

func TestOneScalersTroubleDisturbsNoOther(t *testing.T) {
	withRig(t, func(r *rig) {
		unhang := make(chan struct{})
		defer close(unhang)
		//nolint:unparam // a trouble gives no reading
		troubles := map[string]func(context.Context) (source.Reading, error){
			"hangs":  func(context.Context) (source.Reading, error) { <-unhang; return source.Reading{}, nil },
			"slow":   func(ctx context.Context) (source.Reading, error) { <-ctx.Done(); return source.Reading{}, ctx.Err() },
			"fails":  func(context.Context) (source.Reading, error) { return source.Reading{}, errors.New("down") },
			"panics": func(context.Context) (source.Reading, error) { panic("bug") },
		}
		r.add("sound", 0)
		for name := range troubles {
			r.add(name, 30)
		}
		r.wait(5 * time.Second)
		for name, read := range troubles {
			r.setRead(name, read)
		}
		r.wait(time.Minute)
		r.setPending("sound", 50)
		r.wait(nextPoll)
		r.expect("sound", "me", 5)
		for name := range troubles {
			r.expect(name, "me", 3)
			if status := r.status(name); !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionSourcesAvailable) {
				r.Errorf("the Scaler whose source %s has %+v", name, status.Conditions)
			}
		}
		r.locked(func() {
			if r.polls["fails"] > 25 {
				r.Errorf("a failing source was read %d times", r.polls["fails"])
			}
		})
		r.setPending("fails", 60)
		r.wait(longestBackoff)
		r.expect("fails", "me", 6)
	})
}

func TestARefusedWriteIsRetriedSlowly(t *testing.T) {
	withRig(t, func(r *rig) {
		r.locked(func() { r.refusal = apierrors.NewInternalError(errors.New("etcd")) })
		r.add("a", 50)
		r.wait(time.Minute)
		r.locked(func() {
			if r.refusal = nil; r.attempts > 20 {
				r.Errorf("%d attempts in a minute", r.attempts)
			}
		})
		r.wait(longestWriteRetry + nextPoll)
		r.expect("a", "me", 5)
	})
}

func TestAStatusThatIsInvalidWithdrawsTheCountForAWhile(t *testing.T) {
	withRig(t, func(r *rig) {
		r.add("a", 20)
		r.wait(time.Minute)
		r.locked(func() { r.refusal = apierrors.NewInvalid(schema.GroupKind{}, "a", nil) })
		r.setPending("a", 50)
		r.wait(nextPoll)
		r.locked(func() { r.refusal = nil })
		r.wait(5 * time.Second)
		if status := r.status("a"); status.DesiredReplicas != nil || status.Reason != reasonInternalError {
			r.Errorf("got %+v, want no count", status)
		}
		r.wait(faultBackoff)
		r.expect("a", "me", 5)
	})
}

func TestAPanicInADecisionIsContained(t *testing.T) {
	var j guardedDecider
	input, now := decision.Input{Scaler: &v1alpha1.Scaler{}}, time.Now()
	j.guard(now, input, func() { panic("bug") })
	if status := j.decide(now, input); status.Reason != reasonInternalError {
		t.Errorf("got %+v", status)
	}
}

func TestPressureReachesTheStageUpstreamAndEndsWithItsEdge(t *testing.T) {
	withRig(t, func(r *rig) {
		r.add("a", 20, v1alpha1.Edge{Name: "b"})
		r.add("b", 0)
		r.wait(time.Minute)
		r.setPending("b", 1000)
		r.wait(nextPoll)
		if hold := r.status("a").Hold; hold == nil || hold.Scaler != "b" {
			r.Fatalf("the hold is %+v", hold)
		}
		r.edit("a", func(s *v1alpha1.Scaler) { s.Spec.Downstream, s.Generation = nil, 2 })
		r.wait(0)
		if hold := r.status("a").Hold; hold != nil {
			r.Errorf("with no edge the hold is %+v", hold)
		}
	})
}

func TestOnlyAChangedSourceIsOpenedAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		r.add("a", 20)
		r.wait(time.Minute)
		poller := func() *poller { return r.supervisor.currentWorkers()[0].report.Load().pollers[0] }
		before := poller()
		r.edit("a", func(s *v1alpha1.Scaler) { s.Spec.MaxReplicas, s.Generation = 40, 2 })
		r.wait(0)
		if poller() != before {
			r.Error("a change of bounds reopened the source")
		}
		r.setPending("moved", 70)
		r.edit("a", func(s *v1alpha1.Scaler) { s.Spec.Sources[0].JetStream.Stream, s.Generation = "moved", 3 })
		r.wait(nextPoll)
		r.expect("a", "me", 7)
		r.locked(func() {
			if r.open != 1 {
				r.Errorf("%d sources are open", r.open)
			}
		})
	})
}

// synctest fails this test too if a goroutine outlives it.
func TestDeletedScalersLeaveNothingBehind(t *testing.T) {
	withRig(t, func(r *rig) {
		const scalers = 1000
		for i := range scalers {
			r.add(fmt.Sprint(i), 0, v1alpha1.Edge{Name: "0"})
		}
		r.wait(time.Second)
		r.remove("1")
		r.add("1", 0)
		r.wait(time.Second)
		series := func() int { return testutil.CollectAndCount(collector{r.supervisor}, "weir_scaler_desired_replicas") }
		counted := series()
		r.locked(func() {
			if counted != scalers || len(r.followed) != scalers || r.open != scalers {
				r.Errorf("%d series, %d targets and %d sources", counted, len(r.followed), r.open)
			}
		})
		for i := range scalers {
			r.remove(fmt.Sprint(i))
		}
		r.wait(time.Second)
		s := r.supervisor
		left := []int{series(), r.open, len(r.followed), len(s.workers), len(s.stopping), len(s.scalers), len(s.pipelines.namespaces), s.writeQueue.backlog()}
		if fmt.Sprint(left) != "[0 0 0 0 0 0 0 0]" {
			r.Errorf("left behind: %v", left)
		}
	})
}

func TestMetricsFollowPrometheusConventions(t *testing.T) {
	withRig(t, func(r *rig) {
		r.add("a", 20)
		r.wait(time.Minute)
		if problems, err := testutil.CollectAndLint(collector{r.supervisor}); err != nil || len(problems) > 0 {
			r.Error(problems, err)
		}
	})
}
