package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/weir-autoscaler/weir/internal/plugin/survey"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// right is what an account must be allowed to do.
type right struct {
	group, resource, verbs string
	// name is set where the right is to one object.
	name string
}

// account is a ServiceAccount and its rights, by where they apply.
type account struct {
	namespace, name string
	// withScalers apply in each namespace that has Scalers, and atHome in the account's own.
	withScalers, atHome, clusterWide []right
}

func (e *checker) accounts(metricsGroups []string) []account {
	weir, home := v1alpha1.GroupVersion.Group, e.Install.Namespace
	hpa := account{namespace: "kube-system", name: "horizontal-pod-autoscaler"}
	if slices.Contains(metricsGroups, externalGroup) {
		hpa.withScalers = append(hpa.withScalers, right{externalGroup, v1alpha1.MetricDesiredReplicas, "list", ""})
	}
	if slices.Contains(metricsGroups, customGroup) {
		hpa.withScalers = append(hpa.withScalers, right{customGroup, "scalers." + weir + "/" + v1alpha1.MetricDesiredReplicas, "get", ""})
	}
	adapter := account{
		namespace: home, name: v1alpha1.AdapterName,
		withScalers: []right{
			{weir, "scalers", "list watch", ""}, {weir, "scalers/status", "update", ""}, {"", "pods", "list watch", ""}, {"", "secrets", "list watch", ""},
			{"apps", "deployments", "list watch", ""}, {"apps", "statefulsets", "list watch", ""},
		},
		clusterWide: []right{{"authorization.k8s.io", "subjectaccessreviews", "create", ""}},
		atHome:      []right{{"coordination.k8s.io", "leases", "list watch create update", ""}},
	}
	controller := account{
		namespace: home, name: v1alpha1.ControllerName,
		withScalers: []right{
			{weir, "scalers", "list watch", ""}, {weir, "scalers/status", "patch", ""}, {"apps", "deployments", "list watch", ""},
			{"apps", "deployments/scale", "patch", ""}, {"autoscaling", "horizontalpodautoscalers", "list watch create update delete", ""},
		},
		clusterWide: []right{{"apiregistration.k8s.io", "apiservices", "watch update", "v1beta1." + externalGroup}},
		atHome:      []right{{"coordination.k8s.io", "leases", "get update", v1alpha1.ControllerName}, {"", "secrets", "get update", v1alpha1.CertificateSecretName}},
	}
	if e.anyScaler(func(spec v1alpha1.ScalerSpec) bool { return spec.ScaleTargetRef.IsJob() }) {
		adapter.withScalers = append(adapter.withScalers, right{"batch", "jobs", "list watch", ""})
		controller.withScalers = append(controller.withScalers, right{"batch", "jobs", "list watch patch", ""})
	}
	if e.anyScaler(func(spec v1alpha1.ScalerSpec) bool { return spec.Pool != nil }) {
		controller.clusterWide = append(controller.clusterWide, right{weir, "capacitypools", "list watch", ""},
			right{weir, "capacitypools/status", "update", ""}, right{"", "nodes", "list watch", ""}, right{"", "pods", "list watch", ""})
	}
	return []account{hpa, adapter, controller}
}

func (e *checker) anyScaler(has func(v1alpha1.ScalerSpec) bool) bool {
	return slices.ContainsFunc(e.Workloads, func(w survey.Workload) bool { return has(w.Spec) })
}

// checkRights asks the API server what Weir's accounts, and the HPA controller's, may do.
func (e *checker) checkRights(ctx context.Context, metricsGroups []string) {
	var namespaces []string
	for _, w := range e.Workloads {
		namespaces = append(namespaces, w.Namespace)
	}
	namespaces = slices.Compact(namespaces)
	complete := true
	for _, a := range e.accounts(metricsGroups) {
		lacking, err := e.lacks(ctx, a, namespaces)
		if err != nil {
			e.couldNotCheck("RBAC", err)
			return
		}
		if len(lacking) > 0 {
			complete = false
			e.add(Problem, "RBAC", fmt.Sprintf("ServiceAccount %s/%s may not %s", a.namespace, a.name, strings.Join(lacking, "; nor ")),
				"apply Weir's manifests or chart again; if the install is limited to some namespaces, add this one to them")
		}
	}
	if complete {
		e.add(OK, "RBAC", "Weir's ServiceAccounts have the rights that scaling depends on", "")
	}
}

func (e *checker) lacks(ctx context.Context, a account, namespaces []string) (lacking []string, err error) {
	allowed := func(namespace, verb string, r right) bool {
		resource, subresource, _ := strings.Cut(r.resource, "/")
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:   fmt.Sprintf("system:serviceaccount:%s:%s", a.namespace, a.name),
			Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + a.namespace, "system:authenticated"},
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: namespace, Verb: verb, Group: r.group, Resource: resource, Subresource: subresource, Name: r.name,
			},
		}}
		if err == nil {
			err = e.Client.Create(ctx, review)
		}
		return review.Status.Allowed
	}
	require := func(rights []right, places ...string) {
		for _, r := range rights {
			var verbs, denying []string
			for verb := range strings.FieldsSeq(r.verbs) {
				// One question settles it for all namespaces, unless the install is limited to some.
				if len(places) > 1 && allowed("", verb, r) {
					continue
				}
				if denied := slices.DeleteFunc(slices.Clone(places), func(place string) bool { return allowed(place, verb, r) }); len(denied) > 0 {
					verbs, denying = append(verbs, verb), append(denying, denied...)
				}
			}
			if len(verbs) > 0 {
				slices.Sort(denying)
				where := strings.Join(slices.Compact(denying), ", ")
				lacking = append(lacking, fmt.Sprintf("%s %s in %s", strings.Join(verbs, ", "), r.resource, cmp.Or(where, "the cluster")))
			}
		}
	}
	require(a.withScalers, namespaces...)
	require(a.clusterWide, "")
	require(a.atHome, a.namespace)
	return lacking, err
}
