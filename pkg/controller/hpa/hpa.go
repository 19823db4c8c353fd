// Package hpa keeps each Scaler's generated HorizontalPodAutoscaler, or checks the
// user's own, which it never edits. It may import controller-runtime.
package hpa

import (
	"context"
	"errors"
	"fmt"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/weir-autoscaler/weir/internal/decode"
	"github.com/weir-autoscaler/weir/internal/hpamatch"
	"github.com/weir-autoscaler/weir/internal/reconciling"
	"github.com/weir-autoscaler/weir/internal/scalewrite"
	"github.com/weir-autoscaler/weir/internal/targetstatus"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/controller/registration"
	"github.com/weir-autoscaler/weir/pkg/controller/view"
	"github.com/weir-autoscaler/weir/pkg/shard"
	"github.com/weir-autoscaler/weir/pkg/target"
)

const (
	workers = 4
	// recheckDetached catches what no watch announces: a quota that was raised, or a
	// named HPA that is on some other target.
	recheckDetached = 15 * time.Second
	// writeTimeout leaves time to report a write that hangs.
	writeTimeout = reconciling.Timeout - 5*time.Second
)

type reconciler struct {
	view         *view.View
	client       client.Client
	registration registration.Options
}

// Add runs the controller in mgr.
func Add(mgr manager.Manager, scalers *view.View, options registration.Options) error {
	everyScaler := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request {
		return scalers.All(ctx)
	})
	changedHands := predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
		return !equality.Semantic.DeepEqual(update.ObjectOld.(*apiregistrationv1.APIService).Spec.Service,
			update.ObjectNew.(*apiregistrationv1.APIService).Spec.Service)
	}}
	b := scalers.Controller(mgr, "hpa", workers).
		Watches(&apiregistrationv1.APIService{}, everyScaler, builder.WithPredicates(predicate.NewPredicateFuncs(registration.IsMetricsAPIService), changedHands))
	return reconciling.Complete(b, &reconciler{view: scalers, client: mgr.GetClient(), registration: options}, reconciling.Timeout)
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	scaler, err := r.view.Scaler(ctx, request.NamespacedName)
	if scaler == nil {
		// The garbage collector removes a generated HPA with its Scaler.
		return reconcile.Result{}, err
	}
	var result attachment
	var unusable *target.Error
	snapshot, err := r.view.Look(ctx, scaler)
	writing, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	switch {
	case errors.As(err, &unusable):
		result = detached(unusable.Reason, "%s", unusable.Message)
		// The target may only be out of sight for a moment, so its HPA stays.
		if err = nil; unusable.Reason != decode.Reason && unusable.Reason != shard.ReasonForbidden {
			err = r.removeGenerated(writing, scaler, unusable.Reason != target.ReasonTaken && wantsGenerated(scaler))
		}
	case err == nil:
		result, err = r.attach(writing, &snapshot)
	}
	switch {
	case reconciling.Refused(err):
		result = detached(reasonHPARefused, "the API server refuses a change to an HPA; check the admission policies and Weir's RBAC: %v", err)
	case apierrors.IsInternalError(err) || apierrors.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded):
		// This is how a webhook that is down or slow shows. It may pass, so it is tried again soon.
		result = detached(reasonHPAWriteFailed, "the generated HPA cannot be written; check the API server and its admission webhooks: %v", err)
		last := ptr.Deref(scaler.Status.Target, v1alpha1.TargetStatus{})
		if said := meta.FindStatusCondition(last.Conditions, v1alpha1.ConditionAttached); said != nil && said.Reason == result.reason {
			// A network error differs each time, and each new message would bring a try at once.
			result.message = said.Message
		}
		result.hpa = last.HPA
		return reconciling.Outcome(0, errors.Join(err, r.report(ctx, scaler, result)))
	case err != nil:
		return reconciling.Outcome(0, err)
	}
	var wait time.Duration
	if unusable == nil {
		wait = snapshot.RequeueAfter()
	}
	if result.status != metav1.ConditionTrue && (wait == 0 || wait > recheckDetached) {
		wait = recheckDetached
	}
	return reconciling.Outcome(wait, r.report(ctx, scaler, result))
}

func wantsGenerated(scaler *v1alpha1.Scaler) bool {
	return !scaler.Spec.DryRun && hpamatch.UserHPAName(scaler) == "" && !scaler.Spec.ScaleTargetRef.IsJob()
}

func (r *reconciler) attach(ctx context.Context, snapshot *view.Snapshot) (attachment, error) {
	scaler, ref := snapshot.Scaler, target.RefOf(snapshot.Scaler)
	// Two HPAs on the same pods block each other.
	if err := r.removeGenerated(ctx, scaler, wantsGenerated(scaler) && snapshot.Rival == "" && !snapshot.Adopted); err != nil {
		return attachment{}, err
	}
	if !scaler.Spec.DryRun {
		for _, orphan := range snapshot.Orphans {
			if err := r.remove(ctx, scaler, orphan); err != nil {
				return attachment{}, err
			}
		}
	}
	owners, err := registration.ReadAPIOwners(ctx, r.client, r.registration)
	if err != nil {
		return attachment{}, err
	}
	var result attachment
	switch {
	case scaler.Spec.DryRun:
		return attached("", "", reasonDryRun, "this is a dry run: Weir keeps no HPA for %s and writes no count", ref), nil
	case scaler.Spec.ScaleTargetRef.IsJob():
		return checkJob(snapshot), nil
	case snapshot.Rival != "":
		return detached(reasonOtherHPA, "%s is scaled by HPA %q, so Weir only wakes it; delete that HPA, make it the only one and name it in spec.hpa.name, or set dryRun",
			ref, snapshot.Rival), nil
	case snapshot.Adopted:
		result = checkUserHPA(scaler, snapshot.Own)
	case wantsGenerated(scaler):
		result, err = r.keepGenerated(ctx, snapshot, owners.Route())
	default:
		result, err = r.checkUserHPA(ctx, scaler)
	}
	if err != nil || result.status != metav1.ConditionTrue {
		return result, err
	}
	return checkMetricsAPI(result, owners), nil
}

// removeGenerated deletes a Scaler's generated HPAs, but for the current one if keep is set.
func (r *reconciler) removeGenerated(ctx context.Context, scaler *v1alpha1.Scaler, keep bool) error {
	hpas, err := r.view.Generated(ctx, scaler)
	if err != nil {
		return err
	}
	for i := range hpas {
		hpa := &hpas[i]
		if keep && hpa.Name == hpamatch.GeneratedName(scaler) && hpamatch.TargetOf(hpa) == target.RefOf(scaler) {
			continue
		}
		if err := r.remove(ctx, scaler, hpa); err != nil {
			return err
		}
	}
	return nil
}

func (r *reconciler) remove(ctx context.Context, scaler *v1alpha1.Scaler, hpa *autoscalingv2.HorizontalPodAutoscaler) error {
	switch err := r.client.Delete(ctx, hpa.DeepCopy(), client.Preconditions{UID: &hpa.UID}); {
	case err == nil:
		r.view.Events.Eventf(scaler, nil, corev1.EventTypeNormal, "HPARemoved", "Delete", "removed the generated HPA %q", hpa.Name)
	case !apierrors.IsNotFound(err):
		return fmt.Errorf("deleting HPA %s: %w", hpa.Name, err)
	}
	return nil
}

func (r *reconciler) keepGenerated(ctx context.Context, snapshot *view.Snapshot, api registration.API) (attachment, error) {
	scaler := snapshot.Scaler
	lowest, highest := scalewrite.HPABounds(snapshot.Situation)
	wanted, err := generate(scaler, api, lowest, highest)
	if err != nil {
		return attachment{}, err
	}
	stored, err := r.store(ctx, snapshot.Own, wanted.DeepCopy())
	if err == nil {
		r.announceOverride(snapshot, stored)
		return checkGenerated(scaler, api, stored, wanted), nil
	}
	if !reconciling.Refused(err) {
		return attachment{}, err
	}
	result := detached(reasonHPARefused, "the API server refuses the generated HPA; check spec.hpa, the namespace's quota and the admission policies: %v", err)
	if snapshot.Own == nil {
		return result, nil
	}
	// The last HPA that was accepted goes on scaling, and a pause must still bind it.
	result.hpa = wanted.Name
	if stored := snapshot.Own.DeepCopy(); *stored.Spec.MinReplicas != lowest || stored.Spec.MaxReplicas != highest {
		stored.ManagedFields, stored.Spec.MinReplicas, stored.Spec.MaxReplicas = nil, &lowest, highest
		if err := r.client.Update(ctx, stored); !reconciling.Refused(err) {
			return result, err
		}
	}
	return result, nil
}

// announceOverride says so when new bounds move the count, which an HPA does whatever its behavior.
func (r *reconciler) announceOverride(snapshot *view.Snapshot, stored *autoscalingv2.HorizontalPodAutoscaler) {
	before, attached := snapshot.HPA.Get()
	lowest, highest := *stored.Spec.MinReplicas, stored.Spec.MaxReplicas
	if !attached || snapshot.Replicas == 0 || before.Min == lowest && before.Max == highest {
		return
	}
	count := min(max(snapshot.Replicas, lowest), highest)
	if note := snapshot.BehaviorOverridden(count); note != "" {
		r.view.Events.Eventf(snapshot.Scaler, nil, corev1.EventTypeNormal, "BehaviorOverridden", "Update",
			"the HPA's bounds are now %d to %d, which takes %s from %d to %d; %s", lowest, highest, target.RefOf(snapshot.Scaler), snapshot.Replicas, count, note)
	}
}

// store returns the HPA as the API server has it.
func (r *reconciler) store(ctx context.Context, stored, wanted *autoscalingv2.HorizontalPodAutoscaler) (*autoscalingv2.HorizontalPodAutoscaler, error) {
	if stored == nil {
		return wanted, r.client.Create(ctx, wanted)
	}
	if upToDate(stored, wanted) {
		return stored, nil
	}
	hpa := stored.DeepCopy()
	hpa.ManagedFields, hpa.Spec = nil, wanted.Spec
	hpa.Labels, hpa.Annotations = labels.Merge(hpa.Labels, wanted.Labels), labels.Merge(hpa.Annotations, wanted.Annotations)
	klog.FromContext(ctx).V(1).Info("Updating the HPA", "min", *hpa.Spec.MinReplicas, "max", hpa.Spec.MaxReplicas)
	return hpa, r.client.Update(ctx, hpa)
}

func (r *reconciler) checkUserHPA(ctx context.Context, scaler *v1alpha1.Scaler) (attachment, error) {
	var hpa autoscalingv2.HorizontalPodAutoscaler
	err := r.client.Get(ctx, client.ObjectKey{Namespace: scaler.Namespace, Name: hpamatch.UserHPAName(scaler)}, &hpa)
	if err != nil {
		return checkUserHPA(scaler, nil), client.IgnoreNotFound(err)
	}
	return checkUserHPA(scaler, &hpa), nil
}

func (r *reconciler) report(ctx context.Context, scaler *v1alpha1.Scaler, result attachment) error {
	result = checkWrites(result, scaler)
	return r.view.Report(ctx, scaler, func(status *v1alpha1.TargetStatus) {
		status.ObservedGeneration, status.HPA = scaler.Generation, result.hpa
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: v1alpha1.ConditionAttached, Status: result.status, ObservedGeneration: scaler.Generation,
			Reason: result.reason, Message: result.message,
		})
		targetstatus.SetProblem(status, scaler, v1alpha1.ConditionHPAMayOverride, result.override)
	})
}
