package reconciling

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/weir-autoscaler/weir/internal/liveness"
)

const (
	// slowAfter is the longest that one object keeps a worker.
	slowAfter = 250 * time.Millisecond
	// retrySlowAfter follows a reconcile that failed in the background.
	retrySlowAfter = time.Second
)

// Complete finishes a controller whose workers leave a slow reconcile to end in the background.
// An admission webhook can hold each write for 30 s, and a few Scalers under one would
// otherwise take every worker. The reconciles of one object still never overlap.
func Complete(b *builder.Builder, r reconcile.Reconciler, timeout time.Duration) error {
	guard := &slowGuard{inner: r, timeout: timeout, slow: map[reconcile.Request]*slowObject{}}
	return b.WatchesRawSource(source.Func(guard.start)).Complete(guard)
}

type slowGuard struct {
	inner   reconcile.Reconciler
	timeout time.Duration
	// lifetime and queue are the controller's, and are set before its workers start.
	lifetime context.Context
	queue    workqueue.TypedRateLimitingInterface[reconcile.Request]

	mu sync.Mutex
	// slow has the objects whose last reconcile was slow. Their next keeps no worker at all.
	slow map[reconcile.Request]*slowObject
}

type slowObject struct {
	running bool
	// changed says that the object came up in the queue while it was running.
	changed bool
}

type reconciled struct {
	result reconcile.Result
	err    error
	took   time.Duration
}

func (g *slowGuard) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	g.lifetime, g.queue = ctx, queue
	return nil
}

func (g *slowGuard) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	g.mu.Lock()
	object := g.slow[request]
	if object != nil && object.running {
		object.changed = true
		g.mu.Unlock()
		return reconcile.Result{}, nil
	}
	g.mu.Unlock()

	logger, done := klog.FromContext(ctx), make(chan reconciled, 1)
	go func() { done <- g.run(logger, request) }()
	if object == nil {
		select {
		case ended := <-done:
			return ended.result, ended.err
		case <-time.After(slowAfter):
		}
	}
	g.mu.Lock()
	g.slow[request] = &slowObject{running: true}
	g.mu.Unlock()
	go func() { g.finish(logger, request, <-done) }()
	return reconcile.Result{}, nil
}

func (g *slowGuard) run(logger klog.Logger, request reconcile.Request) (ended reconciled) {
	ctx, cancel := context.WithTimeout(klog.NewContext(g.lifetime, logger), g.timeout)
	defer cancel()
	defer liveness.Time(ctx, "the reconcile of "+request.String())()
	began := time.Now()
	defer func() {
		// The controller recovers only from a panic in its own goroutine.
		if cause := recover(); cause != nil {
			ended.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		ended.took = time.Since(began)
	}()
	ended.result, ended.err = g.inner.Reconcile(ctx, request)
	return ended
}

// finish does for a background reconcile what the controller does with a result.
func (g *slowGuard) finish(logger klog.Logger, request reconcile.Request, ended reconciled) {
	if ended.err != nil && g.lifetime.Err() == nil {
		logger.Error(ended.err, "Reconciler error", "took", ended.took)
		ended.result.RequeueAfter = retrySlowAfter
	}
	g.mu.Lock()
	object := g.slow[request]
	object.running = false
	again := object.changed || ended.result.RequeueAfter > 0
	// An object that is not due again may have been deleted.
	if ended.took < slowAfter || !again {
		delete(g.slow, request)
	}
	if object.changed {
		ended.result.RequeueAfter = 0
	}
	g.mu.Unlock()
	if again {
		g.queue.AddAfter(request, ended.result.RequeueAfter)
	}
}
