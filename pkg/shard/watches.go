package shard

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// reopenGrace covers the moment between a watch's routine end and its successor.
const reopenGrace = 3 * time.Second

// Watches knows whether a cache's watches are open. An informer that has lost its
// watch serves old objects without a word, long after Leases work again. The zero
// value is ready to use.
type Watches struct {
	mu sync.RWMutex
	// closed holds when each informer that is without a watch lost it.
	closed map[*trackedWatcher]time.Time
	// forbidden holds the informers that were refused in one namespace. They are not in closed.
	forbidden map[*trackedWatcher]scope
	// started is set from the first request of any informer.
	started atomic.Bool
}

// NewInformer is for the option of that name in controller-runtime's cache.
func (w *Watches) NewInformer(source toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	tracked := &trackedWatcher{source: toolscache.ToListerWatcherWithContext(source), watches: w, essential: !w.started.Load()}
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc:  tracked.list,
		WatchFuncWithContext: tracked.watch,
	}, object, resync, indexers)
	tracked.store = informer.GetStore()
	return informer
}

// Stale reports whether some informer has lost its watch and not got it back.
func (w *Watches) Stale() bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for _, since := range w.closed {
		if time.Since(since) > reopenGrace {
			return true
		}
	}
	return false
}

// set records when an informer lost its watch. The zero time means that it has one again.
func (w *Watches) set(informer *trackedWatcher, lost time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if lost.IsZero() {
		delete(w.closed, informer)
		return
	}
	if w.closed == nil {
		w.closed = map[*trackedWatcher]time.Time{}
	}
	w.closed[informer] = lost
}

// trackedWatcher serves one informer, which has one watch at a time.
type trackedWatcher struct {
	source  toolscache.ListerWatcherWithContext
	store   toolscache.Store
	watches *Watches
	// lost is when the last watch that lasted came to an end.
	lost time.Time
	// essential is set for an informer that the cache waits for as it starts.
	essential bool
	// scope is nil unless PerNamespace has seen a request.
	scope atomic.Pointer[scope]
}

func (t *trackedWatcher) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	ctx = t.tag(ctx)
	list, err := retryDuringOutage(ctx, func() (runtime.Object, error) { return t.source.ListWithContext(ctx, options) })
	if t.confine(err) && len(t.store.ListKeys()) == 0 {
		// The cache must sync for the other namespaces. Objects that it does hold must not seem deleted.
		return &metav1.List{}, nil
	}
	return list, err
}

func (t *trackedWatcher) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx = t.tag(ctx)
	opened, err := retryDuringOutage(ctx, func() (watch.Interface, error) { return t.source.WatchWithContext(ctx, options) })
	if !t.confine(err) && apierrors.IsForbidden(err) && len(t.store.ListKeys()) == 0 {
		// One of --namespaces was deleted, and Weir's rights there with it. Nothing is left that could
		// be out of date, and the other namespaces must go on.
		t.watches.set(t, time.Time{})
	}
	if err != nil {
		return nil, err
	}
	began := time.Now()
	t.watches.set(t, time.Time{})
	t.watches.allow(t)
	return &trackedWatch{Interface: opened, closed: sync.OnceFunc(func() {
		// A watch that the server ends at once, as too old, has brought nothing up to date.
		if t.lost.IsZero() || time.Since(began) >= time.Second {
			t.lost = time.Now()
		}
		t.watches.set(t, t.lost)
	})}, nil
}

// retryDuringOutage repeats a request while the API server is unreachable. The informer would back off for
// up to a minute, and no workload could wake in that time.
func retryDuringOutage[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for {
		result, err := request()
		_, unreachable := errors.AsType[*url.Error](err)
		away := unreachable || utilnet.IsConnectionRefused(err) || apierrors.IsServiceUnavailable(err)
		if !away || ctx.Err() != nil {
			return result, err
		}
		sleep(ctx, 2*standardTiming.retry)
	}
}

// trackedWatch relies on the informer stopping every watch that it is done with.
type trackedWatch struct {
	watch.Interface
	closed func()
}

func (t *trackedWatch) Stop() {
	t.closed()
	t.Interface.Stop()
}
