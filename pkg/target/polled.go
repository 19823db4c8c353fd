package target

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

const (
	pollInterval = 2 * time.Second
	// keepStateFor is how long the last state is still used while the API server fails.
	keepStateFor = 10 * time.Second
)

// poller follows one workload through its /scale, which cannot be watched.
type poller struct {
	tracker *Tracker
	kind    schema.GroupVersionKind
	ref     Ref
	stop    context.CancelFunc
	// polled is closed after the first poll.
	polled chan struct{}

	// pollMu keeps an older reply from replacing a newer one.
	pollMu   sync.Mutex
	resource schema.GroupVersionResource
	answered time.Time

	mu    sync.Mutex
	state State
	err   error
}

func (t *Tracker) startPoller(kind schema.GroupVersionKind, ref Ref) *poller {
	ctx, stop := context.WithCancel(t.lifetime)
	p := &poller{tracker: t, kind: kind, ref: ref, stop: stop, polled: make(chan struct{})}
	go func() {
		first := sync.OnceFunc(func() { close(p.polled) })
		defer first()
		wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
			p.poll(ctx)
			first()
		}, pollInterval, 0.2, true)
	}()
	return p
}

func (p *poller) get(ctx context.Context) (State, error) {
	select {
	case <-p.polled:
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil && p.state.Selector == "" {
		return State{}, unreadable(p.ref)
	}
	return p.state, p.err
}

func (p *poller) poll(ctx context.Context) {
	p.pollMu.Lock()
	defer p.pollMu.Unlock()
	state, err := p.read(ctx)
	var explained *Error
	switch {
	case err == nil || errors.As(err, &explained):
		p.answered = time.Now()
	case ctx.Err() != nil || time.Since(p.answered) < keepStateFor:
		return
	default:
		klog.V(1).InfoS("Cannot read a target's scale", "kind", p.kind, "target", p.ref.NamespacedName, "err", err)
		err = unreadable(p.ref)
	}

	p.mu.Lock()
	changed := !reflect.DeepEqual(state, p.state) || !reflect.DeepEqual(err, p.err)
	p.state, p.err = state, err
	p.mu.Unlock()
	if changed {
		p.tracker.notifyFollowers(p.ref)
	}
}

func (p *poller) read(ctx context.Context) (State, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if p.resource.Empty() {
		resource, err := p.tracker.kinds.resourceOf(ctx, p.kind)
		if err != nil {
			return State{}, err
		}
		p.resource = resource
	}
	object, err := p.tracker.scales.Resource(p.resource).Namespace(p.ref.Namespace).Get(ctx, p.ref.Name, metav1.GetOptions{}, "scale")
	switch {
	case apierrors.IsNotFound(err):
		p.resource = schema.GroupVersionResource{} // It may be the kind that is gone.
		return State{}, notFound(p.ref)
	case apierrors.IsForbidden(err):
		return State{}, errorf(ReasonUnreadable, "Weir may not read the scale of %s; grant its ServiceAccounts %s/scale", p.ref, p.resource.Resource)
	case err != nil:
		return State{}, err
	}
	var scale autoscalingv1.Scale
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &scale); err != nil {
		return State{}, err
	}
	if selector, err := labels.Parse(scale.Status.Selector); err != nil || selector.Empty() {
		return State{}, noSelector(p.ref)
	}
	writer := replicasWriter(scale.ManagedFields)
	return State{
		UID:                 scale.UID,
		ResourceVersion:     scale.ResourceVersion,
		Replicas:            scale.Spec.Replicas,
		StatusReplicas:      scale.Status.Replicas,
		Selector:            scale.Status.Selector,
		Writer:              writer.Manager,
		WrittenThroughScale: writer.Subresource == "scale",
		resource:            p.resource,
	}, nil
}
