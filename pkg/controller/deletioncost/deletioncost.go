// Package deletioncost gives the pods in a Scaler's status.idlePods a low deletion cost,
// so that a ReplicaSet that shrinks removes them before busy ones. It watches no pods.
// It may import controller-runtime.
package deletioncost

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/weir-autoscaler/weir/internal/reconciling"
	"github.com/weir-autoscaler/weir/internal/targetstatus"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/controller/view"
	"github.com/weir-autoscaler/weir/pkg/target"
)

type reconciler struct {
	view   *view.View
	marker marker

	mu sync.Mutex
	// selectors finds the pods that may carry a mark, even after their Scaler has gone.
	selectors map[client.ObjectKey]string
}

// Add runs the controller in mgr.
func Add(mgr manager.Manager, scalers *view.View) error {
	api, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	b := builder.ControllerManagedBy(mgr).Named("deletioncost").
		WithOptions(controller.Options{
			ReconciliationTimeout: reconciling.Timeout,
			RateLimiter:           workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, time.Minute),
		}).
		For(&v1alpha1.Scaler{}, builder.WithPredicates(predicate.Funcs{
			CreateFunc: func(e event.CreateEvent) bool { return optedIn(e.Object.(*v1alpha1.Scaler)) },
			UpdateFunc: func(e event.UpdateEvent) bool {
				return !slices.Equal(idlePods(e.ObjectOld.(*v1alpha1.Scaler)), idlePods(e.ObjectNew.(*v1alpha1.Scaler)))
			},
		}))
	return reconciling.Complete(b, &reconciler{
		view: scalers, selectors: map[client.ObjectKey]string{},
		marker: marker{pods: api.Resource(corev1.SchemeGroupVersion.WithResource("pods")), limiter: rate.NewLimiter(requestsPerSecond, requestsPerSecond)},
	}, reconciling.Timeout)
}

func optedIn(scaler *v1alpha1.Scaler) bool {
	return !scaler.Spec.DryRun && slices.ContainsFunc(scaler.Spec.Sources, func(s v1alpha1.Source) bool {
		return s.Pods != nil && s.Pods.DeletionCost || s.Supplement != nil && s.Supplement.Pods != nil && s.Supplement.Pods.DeletionCost
	})
}

// idlePods returns the pods that status lists as idle, but only if the spec allows marking them.
func idlePods(scaler *v1alpha1.Scaler) []string {
	if !optedIn(scaler) {
		return nil
	}
	return scaler.Status.IdlePods
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	scaler, err := r.view.Scaler(ctx, key)
	if err != nil {
		return reconcile.Result{}, err
	}
	var idle []string
	if scaler != nil && optedIn(scaler) {
		snapshot, err := r.view.Look(ctx, scaler)
		if err == nil {
			r.remember(key, snapshot.Target.Selector)
			idle = idlePods(scaler)
		} else if _, unusable := errors.AsType[*target.Error](err); !unusable {
			return reconcile.Result{}, err
		}
	}
	r.mu.Lock()
	selector, ok := r.selectors[key]
	r.mu.Unlock()
	if !ok {
		return reconcile.Result{}, nil
	}

	finished, err := r.marker.mark(ctx, key.Namespace, selector, idle)
	switch {
	case scaler == nil && reconciling.Refused(err):
		r.forget(key)
		return reconcile.Result{}, nil
	case apierrors.IsForbidden(err):
		r.view.Events.Eventf(scaler, nil, corev1.EventTypeWarning, "DeletionCostForbidden", "MarkIdlePods", "%s", targetstatus.Clip(
			"pods.deletionCost is set, but the controller may not list and patch pods; have Weir's operator add manifests/components/deletion-cost to the install: "+err.Error()))
	case scaler != nil && err != nil:
		r.view.Events.Eventf(scaler, nil, corev1.EventTypeWarning, "DeletionCostFailed", "MarkIdlePods", "%s", targetstatus.Clip(
			"idle pods cannot be marked, so a scale-down may stop busy ones; check the admission policies and webhooks for pods: "+err.Error()))
	}
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case !finished:
		return reconcile.Result{RequeueAfter: 100 * time.Millisecond}, nil
	case len(idle) == 0:
		r.forget(key)
	}
	return reconcile.Result{}, nil
}

func (r *reconciler) remember(key client.ObjectKey, selector string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.selectors[key] = selector
}

func (r *reconciler) forget(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.selectors, key)
}
