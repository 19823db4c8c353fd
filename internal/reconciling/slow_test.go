package reconciling

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestASlowReconcileGivesUpItsWorkerAndNeverOverlaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
		defer queue.ShutDown()
		var runs atomic.Int32
		guard := &slowGuard{timeout: Timeout, lifetime: t.Context(), queue: queue, slow: map[reconcile.Request]*slowObject{}}
		guard.inner = reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			if runs.Add(1) > 2 {
				return reconcile.Result{}, nil
			}
			<-ctx.Done()
			return reconcile.Result{}, errors.New("the webhook hangs")
		})
		keptWorker := func() time.Duration {
			began := time.Now()
			if _, err := guard.Reconcile(t.Context(), reconcile.Request{}); err != nil {
				t.Error(err)
			}
			synctest.Wait()
			return time.Since(began)
		}
		if first, second := keptWorker(), keptWorker(); first != slowAfter || second != 0 || runs.Load() != 1 {
			t.Errorf("it kept a worker for %s and %s, in %d runs", first, second, runs.Load())
		}
		// It comes back for the change that it missed, and then for its failure.
		for want := int32(2); want <= 3; want++ {
			request, _ := queue.Get()
			if kept := keptWorker(); kept != 0 || runs.Load() != want {
				t.Errorf("it kept a worker for %s, in run %d", kept, runs.Load())
			}
			queue.Done(request)
		}
		if len(guard.slow) > 0 {
			t.Error("it is still taken for slow")
		}
	})
}

func TestAPanicInAReconcileIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := &slowGuard{timeout: Timeout, lifetime: t.Context()}
		guard.inner = reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) { panic("a bug") })
		if _, err := guard.Reconcile(t.Context(), reconcile.Request{}); err == nil {
			t.Error("got no error")
		}
	})
}
