package scale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/internal/reconciling"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/target"
)

// reasonReleased is the reason for waking a target that no Scaler will wake again.
const reasonReleased = "Released"

// abandoned reports whether the Scaler, which is nil if deleted, has left the target that it held.
func (m *memory) abandoned(scaler *v1alpha1.Scaler) bool {
	return m.held != nil && (scaler == nil || scaler.UID != m.held.UID || target.RefOf(scaler) != target.RefOf(m.held))
}

// leftTarget is a target that its Scaler has left.
type leftTarget struct {
	alias *v1alpha1.Scaler
	// overwritten is its resourceVersion from before the last write.
	overwritten string
	failed      failures
}

// release works on the target that the Scaler has left, if any, and returns when to try
// again. A target that cannot be woken must not hold up the Scaler's new one.
func (r *reconciler) release(ctx context.Context, m *memory) (retryAfter time.Duration) {
	left := m.left
	if left == nil {
		return 0
	}
	if wait := left.failed.retryAfter(time.Now(), true); wait > 0 {
		return wait
	}
	switch done, err := r.leaveAwake(ctx, left); {
	case done:
		m.left = nil
		return 0
	case err != nil:
		left.failed.add(time.Now(), err)
		klog.FromContext(ctx).Error(err, "Cannot release a target that its Scaler has left")
	}
	return reconciling.CacheLag
}

// leaveAwake leaves a target at its count, or at 1 if it slept. It is not done until the
// cache shows the last write, which may have been the one that put it to sleep.
func (r *reconciler) leaveAwake(ctx context.Context, left *leftTarget) (done bool, err error) {
	ref := target.RefOf(left.alias)
	heirs, err := r.targets.Scalers(ctx, ref)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(heirs, func(heir v1alpha1.Scaler) bool { return !heir.Spec.DryRun && heir.DeletionTimestamp == nil }) {
		return true, nil
	}
	defer r.targets.Forget(client.ObjectKeyFromObject(left.alias))
	state, err := r.targets.Get(ctx, left.alias)
	var unusable *target.Error
	switch {
	case errors.As(err, &unusable) && unusable.Reason != target.ReasonUnreadable:
		return true, nil
	case err != nil || state.ResourceVersion == left.overwritten:
		return false, err
	case state.Replicas > 0:
		return true, nil
	}
	if err := r.targets.SetReplicas(ctx, left.alias, state, 1, v1alpha1.ControllerName); err != nil {
		return false, fmt.Errorf("waking %s, which its Scaler has left: %w", ref, err)
	}
	writes.WithLabelValues(reasonReleased).Inc()
	klog.FromContext(ctx).Info("Woke a target that its Scaler has left", "target", ref.String())
	return true, nil
}
