// Package targetstatus writes status.target, the controller's part of a Scaler's status, and records
// the Events for its conditions. It may import the API and controller-runtime.
package targetstatus

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// Update lets edit change status.target, writes it if it did, and records an Event
// for each condition that changed.
func Update(ctx context.Context, api client.StatusClient, recorder events.EventRecorder, scaler *v1alpha1.Scaler, edit func(*v1alpha1.TargetStatus)) error {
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
	if err := api.Status().Patch(ctx, edited, patch); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, condition := range edited.Status.Target.Conditions {
		old := meta.FindStatusCondition(before.Conditions, condition.Type)
		if old == nil || old.Status != condition.Status || old.Message != condition.Message {
			recordEvent(ctx, recorder, edited, condition)
		}
	}
	return nil
}

func recordEvent(ctx context.Context, recorder events.EventRecorder, scaler *v1alpha1.Scaler, condition metav1.Condition) {
	severity := corev1.EventTypeWarning
	if condition.Type == v1alpha1.ConditionAttached && condition.Status == metav1.ConditionTrue || condition.Type == v1alpha1.ConditionSleepDelayed {
		severity = corev1.EventTypeNormal
	}
	klog.FromContext(ctx).V(1).Info("Condition changed", "type", condition.Type, "status", condition.Status, "message", condition.Message)
	recorder.Eventf(scaler, nil, severity, condition.Reason, condition.Type, "%s", Clip(condition.Message))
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

// SetProblem sets a condition that is present only while it is true; an empty reason removes it.
func SetProblem(status *v1alpha1.TargetStatus, scaler *v1alpha1.Scaler, conditionType string, why cause.Cause) {
	if why.Reason == "" {
		meta.RemoveStatusCondition(&status.Conditions, conditionType)
		return
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: conditionType, Status: metav1.ConditionTrue, ObservedGeneration: scaler.Generation, Reason: why.Reason, Message: why.Message,
	})
}
