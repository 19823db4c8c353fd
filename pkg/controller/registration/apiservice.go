package registration

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ownerRole is the ClusterRole of the install that owns Weir's APIServices. Left
// behind, a dead APIService would hang the deletion of every namespace.
const ownerRole = "weir-registration"

// keep creates, updates or deletes the APIService of one API, according to who owns that API.
func (r *reconciler) keep(ctx context.Context, owners APIOwners, api API, bundle []byte) error {
	served, service := owners.Obstacle(api) == "", owners.named(api)
	if served && service != nil {
		registered.WithLabelValues(string(api)).Set(1)
		return r.refresh(ctx, service, bundle)
	}
	registered.WithLabelValues(string(api)).Set(0)
	switch {
	case served:
		return r.register(ctx, api, bundle)
	case service == nil:
		return nil
	case owners.isWeirs(service):
		return r.withdraw(ctx, service, owners.Obstacle(api))
	}
	return r.disown(ctx, service)
}

// register creates the APIService. It applies, because RBAC can limit that, unlike
// a create, to one name; and without force, so that it loses a race with another adapter.
func (r *reconciler) register(ctx context.Context, api API, bundle []byte) error {
	service := &apiregistrationv1.APIService{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiregistrationv1.SchemeGroupVersion.String(), Kind: "APIService"},
		ObjectMeta: metav1.ObjectMeta{Name: api.serviceName()},
		Spec: apiregistrationv1.APIServiceSpec{
			Group: api.group(), Version: api.version(), GroupPriorityMinimum: 100, VersionPriority: 100,
		},
	}
	if err := r.pointAtWeir(ctx, service, bundle); err != nil {
		return err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(service)
	if err != nil {
		return err
	}
	if err := r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: fields})); err != nil {
		return fmt.Errorf("creating APIService %s: %w", service.Name, err)
	}
	klog.FromContext(ctx).Info("Registered a metrics API", "name", service.Name)
	return nil
}

// refresh keeps Weir's own APIService current.
func (r *reconciler) refresh(ctx context.Context, current *apiregistrationv1.APIService, bundle []byte) error {
	service := current.DeepCopy()
	if err := r.pointAtWeir(ctx, service, bundle); err != nil || equality.Semantic.DeepEqual(service, current) {
		return err
	}
	if err := r.client.Update(ctx, service); err != nil {
		return fmt.Errorf("updating APIService %s: %w", service.Name, err)
	}
	return nil
}

func (r *reconciler) pointAtWeir(ctx context.Context, service *apiregistrationv1.APIService, bundle []byte) error {
	var owner rbacv1.ClusterRole
	if err := r.live.Get(ctx, client.ObjectKey{Name: ownerRole}, &owner); err != nil {
		return fmt.Errorf("reading ClusterRole %s, which is to own the APIService: %w", ownerRole, err)
	}
	service.OwnerReferences = append(slices.DeleteFunc(service.OwnerReferences, isOwnerRole), metav1.OwnerReference{
		APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: owner.Name, UID: owner.UID,
	})
	service.Spec.Service = &apiregistrationv1.ServiceReference{Namespace: r.Namespace, Name: v1alpha1.AdapterName, Port: &r.ServicePort}
	service.Spec.CABundle, service.Spec.InsecureSkipTLSVerify = bundle, false
	return nil
}

// withdraw deletes Weir's own APIService, unless it has changed hands since it was read.
func (r *reconciler) withdraw(ctx context.Context, service *apiregistrationv1.APIService, cause string) error {
	klog.FromContext(ctx).Info("Giving up a metrics API", "name", service.Name, "cause", cause)
	return client.IgnoreNotFound(r.client.Delete(ctx, service, client.Preconditions{UID: &service.UID, ResourceVersion: &service.ResourceVersion}))
}

// disown is for another adapter's APIService. If that one overwrote Weir's, the owner
// reference must go, or removing Weir would remove the other's registration.
func (r *reconciler) disown(ctx context.Context, service *apiregistrationv1.APIService) error {
	if !slices.ContainsFunc(service.OwnerReferences, isOwnerRole) {
		return nil
	}
	service.OwnerReferences = slices.DeleteFunc(service.OwnerReferences, isOwnerRole)
	return r.client.Update(ctx, service)
}

func isOwnerRole(owner metav1.OwnerReference) bool {
	return owner.Kind == "ClusterRole" && owner.Name == ownerRole
}
