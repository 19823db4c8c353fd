// Package replay sends a load through a broker to a workload that Weir scales on the real control
// plane, from zero and with nothing learned, and measures how punctual and how costly that was.
//
// It may import Weir's API types, pkg/trace and the other packages under test.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/cluster"
	"github.com/weir-autoscaler/weir/test/kubelet"
	"github.com/weir-autoscaler/weir/test/worker"
)

// Where the workload, its queue and its Scaler are.
const (
	Namespace = "default"
	Name      = "resize"
)

// MaxPerSecond is the most messages a second that a replay takes on.
const MaxPerSecond = 10_000

// Options describes a replay. Only Trace is required.
type Options struct {
	Trace trace.Trace
	// Length is how much of the trace to send; all of it by default.
	Length time.Duration
	// Scale is the messages for each arrival; 1 by default.
	Scale float64
	// ServiceTime is how long a replica takes for one message; 200ms by default.
	ServiceTime time.Duration
	// Startup is the time from a pod's creation to Ready; 10s by default.
	Startup time.Duration
	// HPAPeriod is the HPA controller's sync period; 15s by default.
	HPAPeriod time.Duration
	// MaxReplicas is 100 by default, and MaxWait 30s.
	MaxReplicas int32
	MaxWait     time.Duration
	// WarmUp is the time at the start that is left out of the result.
	WarmUp time.Duration
	// OnList uses a plain Redis list, of which Weir sees only the length, in place of JetStream.
	OnList bool
	// Name is that of the workload, its queue and its Scaler; Name by default.
	Name string
	// IdleAfter is Weir's default unless given.
	IdleAfter time.Duration
	// UntilAsleep goes on after the last message, until the workload has no pods.
	UntilAsleep bool

	// Dir keeps the cluster's logs, as in cluster.Options.
	Dir string
	// OnStart is called just before the first message, and OnSample once a second from then on.
	OnStart  func(*cluster.Cluster)
	OnSample func(Sample)
}

// replay is a workload that is ready for its load.
type replay struct {
	options Options
	load    trace.Trace
	cluster *cluster.Cluster
	queue   queue
}

// Run starts a cluster of its own, replays the load in real time, and stops the cluster.
func Run(ctx context.Context, options Options) (Result, error) {
	if _, err := options.Load(); err != nil {
		return Result{}, err
	}
	c, err := cluster.StartWithWeir(ctx, cluster.Options{Dir: options.Dir, HPAPeriod: options.HPAPeriod}, cluster.WeirOptions{})
	if err != nil {
		return Result{}, err
	}
	defer c.Stop()
	return RunOn(ctx, c, options)
}

// RunOn replays the load on a cluster, which replays of other names may share.
func RunOn(ctx context.Context, c *cluster.Cluster, options Options) (Result, error) {
	load, err := options.Load()
	if err != nil {
		return Result{}, err
	}
	r := replay{options: options.withDefaults(), load: load, cluster: c}
	if err := r.deploy(ctx); err != nil {
		return Result{}, err
	}
	if options.OnStart != nil {
		options.OnStart(r.cluster)
	}
	return r.measure(ctx)
}

func (o Options) withDefaults() Options {
	o.ServiceTime = cmp.Or(o.ServiceTime, 200*time.Millisecond)
	o.Startup = cmp.Or(o.Startup, 10*time.Second)
	o.Name = cmp.Or(o.Name, Name)
	o.MaxReplicas = cmp.Or(o.MaxReplicas, 100)
	o.MaxWait = cmp.Or(o.MaxWait, 30*time.Second)
	return o
}

// Load is the messages that a replay sends in each second, or the reason why it cannot.
func (o Options) Load() (trace.Trace, error) {
	scale := cmp.Or(o.Scale, 1)
	if scale < 0 || math.IsNaN(scale) || math.IsInf(scale, 0) {
		return nil, fmt.Errorf("the scale is %v: give a number above 0", o.Scale)
	}
	load := o.Trace.First(cmp.Or(o.Length, o.Trace.Length()))
	for second, arrivals := range load {
		if messages := float64(arrivals) * scale; messages > MaxPerSecond {
			return nil, fmt.Errorf("second %d would have %g messages, and the limit is %d: lower the scale", second, messages, MaxPerSecond)
		}
	}
	if load = load.Scale(scale); load.Total() == 0 {
		return nil, errors.New("the load has no messages: give a longer length or a larger scale")
	}
	return load, nil
}

// deploy makes the queue, the workload and its Scaler, and waits until Weir has taken them on.
func (r *replay) deploy(ctx context.Context) error {
	store, err := os.MkdirTemp(r.cluster.Dir, "broker")
	if err != nil {
		return err
	}
	r.cluster.OnStop(func() { _ = os.RemoveAll(store) })
	start := r.startJetStream
	if r.options.OnList {
		start = r.startList
	}
	broker, err := start(ctx, store)
	if err != nil {
		return err
	}

	name := r.options.Name
	r.queue, broker.env[worker.EnvServiceTime] = broker.queue, r.options.ServiceTime.String()
	broker.source.Policy.Deadline = &v1alpha1.DeadlinePolicy{MaxWait: v1alpha1.NewDuration(r.options.MaxWait)}
	scaler := &v1alpha1.Scaler{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name},
		Spec:       v1alpha1.ScalerSpec{ScaleTargetRef: v1alpha1.TargetRef{Name: name}, MaxReplicas: r.options.MaxReplicas, Sources: []v1alpha1.Source{broker.source}},
	}
	if r.options.IdleAfter > 0 {
		scaler.Spec.IdleAfter = v1alpha1.NewDuration(r.options.IdleAfter)
	}
	for _, object := range []client.Object{kubelet.Deployment(Namespace, name, broker.image, broker.env, r.options.Startup), scaler} {
		if err := r.cluster.Client.Create(ctx, object); err != nil {
			return err
		}
	}

	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		err := r.cluster.Client.Get(ctx, client.ObjectKeyFromObject(scaler), scaler)
		return meta.IsStatusConditionTrue(scaler.Status.Conditions, v1alpha1.ConditionReady), err
	})
	if err != nil {
		return fmt.Errorf("the Scaler did not become Ready: %w; its conditions are %+v%s", err, scaler.Status.Conditions, r.cluster.Weir.Logs(20))
	}
	return nil
}
