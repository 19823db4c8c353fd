package registration

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// API is one of the two metrics APIs through which an HPA can read Weir.
type API string

// The APIs. Auto is a choice between them: External, unless that is another adapter's.
const (
	External API = "external"
	Custom   API = "custom"
	Auto     API = "auto"
)

var apis = []API{External, Custom}

func (a API) group() string { return string(a) + ".metrics.k8s.io" }

func (a API) version() string {
	if a == Custom {
		return "v1beta2"
	}
	return "v1beta1"
}

// serviceName is the name of the APIService that Weir makes for the API.
func (a API) serviceName() string { return a.version() + "." + a.group() }

// IsMetricsAPIService reports whether an object is an APIService of either API, in any version.
func IsMetricsAPIService(object client.Object) bool {
	service, ok := object.(*apiregistrationv1.APIService)
	return ok && (service.Spec.Group == External.group() || service.Spec.Group == Custom.group())
}

// APIOwners says which adapter serves each metrics API at one moment.
type APIOwners = Standing

// Standing is the released name of APIOwners.
type Standing struct {
	choice    API
	namespace string
	services  []apiregistrationv1.APIService
}

// ReadAPIOwners reads the APIServices from a cache.
func ReadAPIOwners(ctx context.Context, cache client.Reader, options Options) (APIOwners, error) {
	var list apiregistrationv1.APIServiceList
	err := cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	services := slices.DeleteFunc(list.Items, func(service apiregistrationv1.APIService) bool { return !IsMetricsAPIService(&service) })
	return APIOwners{choice: options.MetricsAPI, namespace: options.Namespace, services: services}, err
}

// Route returns the API that generated HPAs are to use. Obstacle says whether Weir can serve it.
func (s Standing) Route() API {
	switch {
	case s.choice != Auto:
		return s.choice
	case s.taken(External) != "" && s.taken(Custom) == "":
		return Custom
	}
	return External
}

// Obstacle says why Weir does not serve an API; it is empty if Weir does, or is about to.
func (s Standing) Obstacle(api API) string {
	taken := s.taken(api)
	switch {
	case s.choice != Auto && s.choice != api:
		return fmt.Sprintf("the controller has --metrics-api=%s", s.choice)
	case taken != "" && s.choice == Auto && api == External && s.taken(Custom) != "":
		return taken + ", and " + s.taken(Custom)
	case taken != "":
		return taken
	// An API that was once needed is kept, because users' own HPAs may have come to read it.
	case api != s.Route() && s.own(api) == nil:
		return fmt.Sprintf("Weir has not registered %s", api.group())
	}
	return ""
}

// taken says whose an API is, if another's. Any version counts: the HPA controller uses
// one version for all HPAs, so a second one would draw the other adapter's requests.
func (s Standing) taken(api API) (words string) {
	for i := range s.services {
		if service := &s.services[i]; service.Spec.Group == api.group() && !s.isWeirs(service) {
			holder := "the API server itself"
			if ref := service.Spec.Service; ref != nil {
				holder = fmt.Sprintf("Service %s/%s", ref.Namespace, ref.Name)
			}
			// The cache has no order, and a message that changed would cost a write.
			words = max(words, fmt.Sprintf("APIService %s belongs to %s", service.Name, holder))
		}
	}
	return words
}

func (s Standing) isWeirs(service *apiregistrationv1.APIService) bool {
	ref := service.Spec.Service
	return ref != nil && ref.Namespace == s.namespace && ref.Name == v1alpha1.AdapterName
}

// named returns a copy of the APIService that has the name Weir uses, whoever it points to, or nil.
func (s Standing) named(api API) *apiregistrationv1.APIService {
	for i := range s.services {
		if s.services[i].Name == api.serviceName() {
			return s.services[i].DeepCopy()
		}
	}
	return nil
}

// own returns a copy of Weir's APIService, or nil.
func (s Standing) own(api API) *apiregistrationv1.APIService {
	if service := s.named(api); service != nil && s.isWeirs(service) {
		return service
	}
	return nil
}

// Survey reads the APIServices from a cache.
//
// Deprecated: Use ReadAPIOwners.
func Survey(ctx context.Context, cache client.Reader, options Options) (APIOwners, error) {
	return ReadAPIOwners(ctx, cache, options)
}
