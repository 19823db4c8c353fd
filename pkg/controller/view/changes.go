package view

import (
	"context"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/weir-autoscaler/weir/internal/hpamatch"
	"github.com/weir-autoscaler/weir/internal/reconciling"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// Queue is a controller's queue of Scalers.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Controller begins a controller that is run whenever a Scaler's Snapshot may have
// changed. Finish it with Complete.
func (v *View) Controller(mgr manager.Manager, name string, workers int) *builder.Builder {
	return builder.ControllerManagedBy(mgr).Named(name).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			ReconciliationTimeout:   reconciling.Timeout,
			// The default backs off for a quarter of an hour, in which nothing would wake.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 15*time.Second),
		}).
		For(&v1alpha1.Scaler{}).
		Watches(&autoscalingv2.HorizontalPodAutoscaler{}, handler.EnqueueRequestsFromMapFunc(v.scalersOfHPA),
			builder.WithPredicates(predicate.Funcs{UpdateFunc: hpaEdited})).
		WatchesRawSource(source.Func(v.followTargetsAndLeases))
}

func (v *View) followTargetsAndLeases(ctx context.Context, queue Queue) error {
	v.Targets.OnChange(func(scaler client.ObjectKey) {
		if !isAlias(scaler) {
			queue.Add(reconcile.Request{NamespacedName: scaler})
		}
	})
	leasesChanged := make(chan struct{}, 1)
	v.leases.OnChange(func() {
		select {
		case leasesChanged <- struct{}{}:
		default:
		}
	})
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-leasesChanged:
				for _, request := range v.All(ctx) {
					queue.Add(request)
				}
			}
		}
	}()
	return nil
}

// All returns a request for each Scaler.
func (v *View) All(ctx context.Context) []reconcile.Request {
	var list v1alpha1.ScalerList
	if err := v.client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot list Scalers")
	}
	return requestsFor(list.Items)
}

func (v *View) scalersOfHPA(ctx context.Context, object client.Object) []reconcile.Request {
	hpa := object.(*autoscalingv2.HorizontalPodAutoscaler)
	scalers, err := v.Targets.Scalers(ctx, hpamatch.TargetOf(hpa))
	if err != nil {
		klog.FromContext(ctx).Error(err, "Cannot list Scalers")
	}
	requests := requestsFor(scalers)
	if name := hpa.Labels[hpamatch.ScalerLabel]; name != "" {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: hpa.Namespace, Name: name}})
	}
	return requests
}

func requestsFor(scalers []v1alpha1.Scaler) []reconcile.Request {
	requests := make([]reconcile.Request, len(scalers))
	for i := range scalers {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&scalers[i])
	}
	return requests
}

// hpaEdited leaves out the status that the HPA controller writes at its syncs.
func hpaEdited(update event.UpdateEvent) bool {
	before, after := update.ObjectOld.(*autoscalingv2.HorizontalPodAutoscaler), update.ObjectNew.(*autoscalingv2.HorizontalPodAutoscaler)
	return before.UID != after.UID || len(before.OwnerReferences) != len(after.OwnerReferences) ||
		!equality.Semantic.DeepEqual(before.Spec, after.Spec) ||
		!labels.Equals(before.Labels, after.Labels) || !labels.Equals(before.Annotations, after.Annotations)
}
