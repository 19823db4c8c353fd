// Package registration makes the adapter reachable: it issues and rotates the serving
// certificate, and keeps an APIService for whichever metrics API is not another
// adapter's. It may import controller-runtime.
package registration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// The gauges are vectors so that a standby, which knows neither, exports no zero.
var (
	registered = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "weir_controller_apiservice_registered",
		Help: "1 while a metrics API, external or custom, points to Weir, else 0.",
	}, []string{"api"})
	expiry = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "weir_controller_certificate_expiry_timestamp_seconds",
		Help: "When the adapter's serving certificate expires.",
	}, nil)
)

// Options say where the adapter is.
type Options struct {
	Namespace           string
	ServicePort         int32
	MetricsAPI          API
	IssueCertificate    bool
	CertificateLifetime time.Duration
}

type reconciler struct {
	Options
	rotation rotation
	client   client.Client
	live     client.Reader
	events   events.EventRecorder

	// settledAt is when the APIService was first seen to match settledVersion of the
	// Secret. A new leader starts again, which only makes an overlap longer.
	settledAt      time.Time
	settledVersion string
	obstacle       string
}

// Add runs the controller in mgr, whose cache must hold the Secret and the APIServices.
func Add(mgr manager.Manager, options Options) error {
	only := reconcile.Request{NamespacedName: client.ObjectKey{Namespace: options.Namespace, Name: v1alpha1.CertificateSecretName}}
	enqueue := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{only}
	})
	return builder.ControllerManagedBy(mgr).Named("registration").
		WithOptions(controller.Options{
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 30*time.Second),
		}).
		Watches(&corev1.Secret{}, enqueue).
		Watches(&apiregistrationv1.APIService{}, enqueue, builder.WithPredicates(predicate.NewPredicateFuncs(IsMetricsAPIService))).
		// If neither object existed, no event would start a reconcile, and nothing would report what is missing.
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			queue.Add(only)
			return nil
		})).
		Complete(&reconciler{
			Options:  options,
			rotation: rotation{host: v1alpha1.AdapterName + "." + options.Namespace + ".svc", lifetime: options.CertificateLifetime},
			client:   mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder(v1alpha1.ControllerName),
		})
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var secret corev1.Secret
	if err := r.client.Get(ctx, request.NamespacedName, &secret); err != nil {
		return reconcile.Result{}, fmt.Errorf("the adapter's certificate has no home; apply Weir's manifests again: %w", err)
	}
	// A conflict means that a newer version is on its way, and will be reconciled.
	if err := r.reconcile(ctx, &secret, time.Now()); err != nil && !apierrors.IsConflict(err) {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: r.rotation.overlap() / 4}, nil
}

func (r *reconciler) reconcile(ctx context.Context, secret *corev1.Secret, now time.Time) error {
	owners, err := ReadAPIOwners(ctx, r.client, r.Options)
	if err != nil {
		return err
	}
	var trusted []byte
	settled := secret.ResourceVersion == r.settledVersion
	for _, api := range apis {
		if own := owners.own(api); own != nil {
			trusted = own.Spec.CABundle
			settled = settled && bytes.Equal(trusted, secret.Data[bundleKey])
		}
	}
	if !settled {
		r.settledAt, r.settledVersion = now, secret.ResourceVersion
	}
	if r.IssueCertificate {
		if err := r.rotate(ctx, secret, trusted, now); err != nil {
			return err
		}
	}
	bundle := secret.Data[bundleKey]
	if len(decodeCertificates(bundle)) == 0 {
		return fmt.Errorf("there is no authority in %s of Secret %s; use an issuer that writes one, or --issue-certificate", bundleKey, v1alpha1.CertificateSecretName)
	}
	if chain := decodeCertificates(secret.Data[corev1.TLSCertKey]); len(chain) > 0 {
		expiry.WithLabelValues().Set(float64(chain[0].NotAfter.Unix()))
	}
	r.announce(ctx, secret, owners.Obstacle(owners.Route()))
	return errors.Join(r.keep(ctx, owners, External, bundle), r.keep(ctx, owners, Custom, bundle))
}

// announce says, once, that HPAs have no way to Weir.
func (r *reconciler) announce(ctx context.Context, secret *corev1.Secret, obstacle string) {
	if obstacle != "" && obstacle != r.obstacle {
		message := obstacle + "; Weir registers itself once an API that it may use is free"
		klog.FromContext(ctx).Error(nil, "Cannot register a metrics API", "cause", message)
		r.events.Eventf(secret, nil, corev1.EventTypeWarning, "MetricsAPITaken", "Register", "%s", message)
	}
	r.obstacle = obstacle
}

func (r *reconciler) rotate(ctx context.Context, secret *corev1.Secret, trusted []byte, now time.Time) error {
	due, err := r.rotation.advance(keyringOf(secret), trusted, now.Sub(r.settledAt), now)
	if err != nil {
		return err
	}
	if due.change != "" {
		secret.Data = due.keyring.secretData()
		if err := r.client.Update(ctx, secret); err != nil {
			return fmt.Errorf("writing Secret %s: %w", v1alpha1.CertificateSecretName, err)
		}
		klog.FromContext(ctx).Info("Changed the adapter's certificates", "change", due.change)
		r.events.Eventf(secret, nil, corev1.EventTypeNormal, "CertificateChanged", "Rotate", "%s", due.change)
	}
	return nil
}
