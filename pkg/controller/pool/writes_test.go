package pool

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/weir-autoscaler/weir/internal/reconciling"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

func regrant(uid types.UID, from, to int32) notice {
	return notice{grant: v1alpha1.PoolGrant{Replicas: &to}, scaler: &v1alpha1.Scaler{
		ObjectMeta: metav1.ObjectMeta{UID: uid},
		Spec:       v1alpha1.ScalerSpec{Pool: &v1alpha1.PoolRef{Name: "gpus"}},
		Status:     v1alpha1.ScalerStatus{Target: &v1alpha1.TargetStatus{Grant: &v1alpha1.PoolGrant{Pool: "gpus", Replicas: &from}}},
	}}
}

func TestAWriteThatIsDeniedOrHangsCostsTheOthersOnePlan(t *testing.T) {
	for name, takes := range map[string]time.Duration{"denied": 0, "hanging": 20 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var mended, replanned atomic.Bool
			var rises, tries atomic.Int32
			w := &grantWriter{unsettled: map[types.UID]*statusWrite{}, replan: func() { replanned.Store(true) }}
			w.write = func(_ context.Context, n notice) error {
				switch {
				case n.scaler.UID == "good":
					rises.Add(1)
				case !mended.Load():
					tries.Add(1)
					time.Sleep(takes)
					return errors.New(name)
				}
				return nil
			}
			began := time.Now()
			if again := w.notify(t.Context(), []notice{regrant("good", 0, 4), regrant("bad", 8, 4)}); again != reconciling.CacheLag || rises.Load() != 0 {
				t.Errorf("%s: a grant rose into room that was not given up, or the next plan is in %s", name, again)
			}
			frozen := []notice{regrant("good", 0, 2), regrant("bad", 8, 8)}
			if w.notify(t.Context(), frozen); rises.Load() != 1 || tries.Load() != 1 || time.Since(began) > writeWait {
				t.Errorf("%s: %d rises and %d tries after %s", name, rises.Load(), tries.Load(), time.Since(began))
			}
			time.Sleep(writeOverdue)
			if why, blocked := w.blocked("bad", time.Now()); !blocked || why.err == nil {
				t.Errorf("%s: it is not reported", name)
			}

			mended.Store(true)
			time.Sleep(takes)
			w.notify(t.Context(), frozen)
			synctest.Wait()
			if _, blocked := w.blocked("bad", time.Now()); blocked || !replanned.Load() {
				t.Errorf("%s: it stays frozen", name)
			}
		})
	}
}
