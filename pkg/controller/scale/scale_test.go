package scale

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/weir-autoscaler/weir/internal/scalewrite"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/controller/view"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/target"
)

// fakeCluster has one Scaler, and targets by name. Its cache never lags, unless liveVersion is set.
type fakeCluster struct {
	scaler      *v1alpha1.Scaler
	targets     map[string]*target.State
	liveVersion string
	// refusals has the answer to writes of a target, and reportErr that to writes of status.
	refusals  map[string]error
	reportErr error
	attempts  int
	counts    []int32

	events     *events.FakeRecorder
	reconciler *reconciler
}

func newCluster(replicas, published int32) *fakeCluster {
	c := &fakeCluster{
		scaler: &v1alpha1.Scaler{
			Spec:   v1alpha1.ScalerSpec{MaxReplicas: 50, ScaleTargetRef: v1alpha1.TargetRef{APIVersion: "apps/v1", Kind: "Deployment", Name: "resize"}},
			Status: v1alpha1.ScalerStatus{DesiredReplicas: &published, Reason: "Idle", Target: &v1alpha1.TargetStatus{}},
		},
		targets:  map[string]*target.State{"resize": {ResourceVersion: "0", Replicas: replicas}, "next": {ResourceVersion: "0"}},
		refusals: map[string]error{}, events: events.NewFakeRecorder(1000),
	}
	c.reconciler = &reconciler{view: c, targets: c, events: c.events, live: liveReader{cluster: c}, memories: map[client.ObjectKey]*memory{}}
	return c
}

func (c *fakeCluster) Scaler(context.Context, client.ObjectKey) (*v1alpha1.Scaler, error) {
	return c.scaler.DeepCopy(), nil
}

func (c *fakeCluster) Look(ctx context.Context, scaler *v1alpha1.Scaler) (view.Snapshot, error) {
	state, err := c.Get(ctx, scaler)
	return view.Snapshot{Target: state, Situation: scalewrite.Situation{
		Now: time.Now(), Scaler: scaler, Fresh: true, Replicas: state.Replicas, HPA: known.Of(scalewrite.HPA{Min: 1, Max: 50, Generated: true}),
	}}, err
}

func (c *fakeCluster) Report(_ context.Context, _ *v1alpha1.Scaler, edit func(*v1alpha1.TargetStatus)) error {
	if c.reportErr == nil {
		edit(c.scaler.Status.Target)
	}
	return c.reportErr
}

func (c *fakeCluster) Scalers(context.Context, target.Ref) ([]v1alpha1.Scaler, error) {
	return nil, nil
}

func (c *fakeCluster) Forget(client.ObjectKey) {}

func (c *fakeCluster) Get(_ context.Context, scaler *v1alpha1.Scaler) (target.State, error) {
	return *c.targets[scaler.Spec.ScaleTargetRef.Name], nil
}

func (c *fakeCluster) SetReplicas(_ context.Context, scaler *v1alpha1.Scaler, _ target.State, replicas int32, _ string) error {
	name := scaler.Spec.ScaleTargetRef.Name
	if c.attempts++; c.refusals[name] != nil {
		return c.refusals[name]
	}
	c.targets[name].Replicas, c.targets[name].ResourceVersion, c.counts = replicas, strconv.Itoa(c.attempts), append(c.counts, replicas)
	return nil
}

type liveReader struct {
	client.Reader
	cluster *fakeCluster
}

func (r liveReader) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.SetResourceVersion(r.cluster.liveVersion)
	return nil
}

// runFor reconciles as the results ask, and returns how often that was.
func (c *fakeCluster) runFor(t *testing.T, length time.Duration) (reconciles int) {
	for end := time.Now().Add(length); time.Now().Before(end); reconciles++ {
		result, err := c.reconciler.Reconcile(t.Context(), reconcile.Request{})
		if err != nil {
			result.RequeueAfter = time.Second
		}
		time.Sleep(sooner(result.RequeueAfter, time.Until(end)))
	}
	return reconciles
}

func (c *fakeCluster) reasonOf(condition string) string {
	if found := meta.FindStatusCondition(c.scaler.Status.Target.Conditions, condition); found != nil {
		return found.Reason
	}
	return ""
}

func (c *fakeCluster) expectCounts(t *testing.T, want ...int32) {
	t.Helper()
	if !slices.Equal(c.counts, want) {
		t.Errorf("the counts written were %v, want %v", c.counts, want)
	}
}

var errDenied = apierrors.NewForbidden(schema.GroupResource{Resource: "deployments"}, "resize", errors.New("a freeze is on"))

func TestAWakeIsWrittenAndReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(0, 3)
		c.runFor(t, time.Hour)
		c.expectCounts(t, 3)
		if last := c.scaler.Status.Target.LastWrite; last == nil || last.Reason != scalewrite.WriteWake || len(c.events.Events) != 1 {
			t.Errorf("the last write is %+v, with %d Events", last, len(c.events.Events))
		}
	})
}

func TestAWriteThatFailsIsReportedAndBacksOff(t *testing.T) {
	for reason, refusal := range map[string]error{
		target.ReasonCountOverridden: &target.Error{Reason: target.ReasonCountOverridden, Message: "pinned"},
		"ScaleRefused":               errDenied,
		"ScaleError":                 apierrors.NewInternalError(errors.New("the webhook is down")),
	} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(0, 3)
			c.refusals["resize"] = refusal
			reconciles := c.runFor(t, 10*time.Minute)
			for range 100 {
				c.runFor(t, time.Millisecond) // Each change to the Scaler brings a reconcile.
			}
			if got := c.reasonOf(v1alpha1.ConditionScaleFailed); got != reason || c.attempts > 50 || reconciles > 100 {
				t.Errorf("%s: the reason is %q after %d writes and %d reconciles", reason, got, c.attempts, reconciles)
			}
			clear(c.refusals)
			c.runFor(t, longestBackoffUp+time.Second)
			if c.expectCounts(t, 3); c.reasonOf(v1alpha1.ConditionScaleFailed) != "" {
				t.Errorf("%s: the condition stays", reason)
			}
		})
	}
}

func TestADeniedStatusStopsNoWakeOrSleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(0, 3)
		c.reportErr = errDenied
		c.runFor(t, time.Minute)
		c.scaler.Status.DesiredReplicas = new(int32(0))
		c.runFor(t, time.Minute)
		c.expectCounts(t, 3, 0)
	})
}

func TestACacheThatLagsLowersNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(3, 0)
		c.liveVersion = "newer"
		c.runFor(t, time.Second)
		c.expectCounts(t)
	})
}

func TestASlowSleepIsReportedUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(3, 0)
		c.scaler.Spec.HPA = &v1alpha1.HPA{Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{
			StabilizationWindowSeconds: new(int32(0)),
			Policies:                   []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PodsScalingPolicy, Value: 1, PeriodSeconds: 60}},
		}}}
		c.runFor(t, time.Minute)
		if c.expectCounts(t); c.reasonOf(v1alpha1.ConditionSleepDelayed) != "ScaleDownLimited" {
			t.Errorf("the conditions are %+v", c.scaler.Status.Target.Conditions)
		}
		c.runFor(t, 3*time.Minute)
		if c.expectCounts(t, 2, 1, 0); len(c.scaler.Status.Target.Conditions) > 0 {
			t.Errorf("the conditions are %+v", c.scaler.Status.Target.Conditions)
		}
		if event := <-c.events.Events; !strings.Contains(event, "spec.hpa.behavior.scaleDown") {
			t.Errorf("the first Event is %q", event)
		}
	})
}

func TestAJobThatIsOverIsNotWoken(t *testing.T) {
	for reason, want := range map[string][]int32{target.ReasonJobSucceeded: nil, target.ReasonJobSuspended: {3}} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(0, 3)
			c.targets["resize"].Stopped = &target.Error{Reason: reason}
			c.runFor(t, time.Minute)
			c.expectCounts(t, want...)
		})
	}
}

func TestATargetThatCannotBeReleasedDoesNotHoldUpTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(0, 0)
		c.runFor(t, time.Second)
		c.refusals["resize"] = errDenied
		c.scaler.Spec.ScaleTargetRef.Name, c.scaler.Status.DesiredReplicas = "next", new(int32(3))
		c.runFor(t, time.Second)
		c.expectCounts(t, 3)

		clear(c.refusals)
		c.runFor(t, time.Minute)
		c.scaler = nil
		c.runFor(t, time.Second)
		if c.expectCounts(t, 3, 1); len(c.reconciler.memories) > 0 {
			t.Error("a deleted Scaler is remembered")
		}
	})
}
