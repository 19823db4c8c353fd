package view

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// CacheLag is how long to wait for the cache after a write. Its event usually comes first.
const CacheLag = 200 * time.Millisecond

// Report lets edit change status.target, writes it if it did, and records an Event
// for each condition that changed.
func (v *View) Report(ctx context.Context, scaler *v1alpha1.Scaler, edit func(*v1alpha1.TargetStatus)) error {
	before := ptr.Deref(scaler.Status.Target, v1alpha1.TargetStatus{})
	after := before.DeepCopy()
	edit(after)
	if equality.Semantic.DeepEqual(&before, after) {
		return nil
	}
	edited := scaler.DeepCopy()
	edited.Status.Target = after
	// A merge patch replaces the conditions whole, and two controllers share them.
	patch := client.MergeFromWithOptions(scaler, client.MergeFromWithOptimisticLock{})
	if err := v.client.Status().Patch(ctx, edited, patch); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, condition := range edited.Status.Target.Conditions {
		old := meta.FindStatusCondition(before.Conditions, condition.Type)
		if old == nil || old.Status != condition.Status || old.Message != condition.Message {
			v.announce(ctx, edited, condition)
		}
	}
	return nil
}

func (v *View) announce(ctx context.Context, scaler *v1alpha1.Scaler, condition metav1.Condition) {
	severity := corev1.EventTypeWarning
	if condition.Type == v1alpha1.ConditionAttached && condition.Status == metav1.ConditionTrue || condition.Type == v1alpha1.ConditionSleepDelayed {
		severity = corev1.EventTypeNormal
	}
	klog.FromContext(ctx).V(1).Info("Condition changed", "type", condition.Type, "status", condition.Status, "message", condition.Message)
	v.Events.Eventf(scaler, nil, severity, condition.Reason, condition.Type, "%s", Clip(condition.Message))
}

// Clip cuts text to what an Event may hold, which is 1,024 bytes.
func Clip(text string) string {
	const longest = 1000
	for at := range text {
		if at > longest {
			return text[:at] + "…"
		}
	}
	return text
}

// SetTrouble sets a condition that is present only while it is true; an empty reason removes it.
func SetTrouble(status *v1alpha1.TargetStatus, scaler *v1alpha1.Scaler, conditionType, reason, message string) {
	if reason == "" {
		meta.RemoveStatusCondition(&status.Conditions, conditionType)
		return
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: conditionType, Status: metav1.ConditionTrue, ObservedGeneration: scaler.Generation, Reason: reason, Message: message,
	})
}

// Refused reports whether the API server has turned a write down, as it will again. An
// admission webhook or policy may choose any of these codes.
func Refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// Outcome ends a reconcile. Losing a race with another writer is routine, not an error.
func Outcome(requeueAfter time.Duration, err error) (reconcile.Result, error) {
	switch {
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return reconcile.Result{RequeueAfter: CacheLag}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: requeueAfter}, nil
}
