package doctor

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/weir-autoscaler/weir/internal/plugin/survey"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

const (
	externalGroup = "external.metrics.k8s.io"
	customGroup   = "custom.metrics.k8s.io"

	requestTimeout = 15 * time.Second
)

// checkMetricsAPIs returns the API groups that are Weir's.
func (e *checker) checkMetricsAPIs(ctx context.Context) (groups []string) {
	const subject = "Metrics API"
	var services apiregistrationv1.APIServiceList
	if err := e.Client.List(ctx, &services); err != nil {
		e.couldNotCheck(subject, err)
		return nil
	}
	var others []string
	taken := map[string]bool{}
	for _, service := range services.Items {
		switch group, ref := service.Spec.Group, service.Spec.Service; {
		case group != externalGroup && group != customGroup:
		case ref != nil && ref.Namespace == e.Install.Namespace && ref.Name == v1alpha1.AdapterName:
			groups = append(groups, group)
			e.checkAPIService(ctx, &service)
		case ref != nil:
			taken[group], others = true, append(others, fmt.Sprintf("%s belongs to Service %s/%s", service.Name, ref.Namespace, ref.Name))
		default:
			taken[group], others = true, append(others, service.Name+" belongs to the API server itself")
		}
	}
	whose := strings.Join(others, ", and ")
	switch {
	case len(groups) > 0 && taken[externalGroup]:
		e.add(OK, subject, whose+", so Weir's HPAs read an Object metric from "+customGroup, "")
	case len(groups) > 0:
	case taken[externalGroup] && taken[customGroup]:
		verdict := Warning
		if e.anyScaler(func(spec v1alpha1.ScalerSpec) bool { return !spec.DryRun && !spec.ScaleTargetRef.IsJob() }) {
			verdict = Problem
		}
		e.add(verdict, subject, whose+", so no HPA can read Weir's counts; dry runs still work", "remove one of those adapters, and Weir registers itself")
	default:
		e.add(Problem, subject, strings.Join(append(others, "no APIService leads to Weir, so no HPA can read its counts"), "; "),
			"the controller registers one, as its --metrics-api allows; "+e.lookAt(v1alpha1.ControllerName))
	}
	return groups
}

// checkAPIService makes real requests, because the Available condition is true even with a wrong caBundle.
func (e *checker) checkAPIService(ctx context.Context, service *apiregistrationv1.APIService) {
	subject, root := "APIService "+service.Name, fmt.Sprintf("/apis/%s/%s", service.Spec.Group, service.Spec.Version)
	if err := e.request(ctx, root); apierrors.IsForbidden(err) {
		e.couldNotCheck(subject, err)
		return
	} else if err != nil {
		message := fmt.Sprintf("a request through the API server failed: %v", err)
		for _, condition := range service.Status.Conditions {
			if condition.Type == apiregistrationv1.Available && condition.Status != apiregistrationv1.ConditionTrue {
				message += fmt.Sprintf(" (%s: %s)", condition.Reason, condition.Message)
			}
		}
		fix := "an adapter must be ready, and the API server must be able to reach its port through any firewall or NetworkPolicy; " + e.lookAt(v1alpha1.AdapterName)
		if strings.Contains(message, "x509") {
			fix = "the caBundle does not fit the adapter's certificate, and the controller keeps the two alike; " + e.lookAt(v1alpha1.ControllerName)
		}
		e.add(Problem, subject, message, fix)
		return
	}

	i := slices.IndexFunc(e.Workloads, func(w survey.Workload) bool {
		return w.Status.DesiredReplicas != nil && w.Status.ObservedGeneration == w.Generation && !w.Stale() && !w.Spec.DryRun &&
			w.Has(v1alpha1.ConditionReady, metav1.ConditionTrue)
	})
	if i < 0 {
		e.add(OK, subject, "it answered a request for its list of metrics", "")
		return
	}
	w := e.Workloads[i]
	path := fmt.Sprintf("%s/namespaces/%s/%s?labelSelector=%s", root, w.Namespace, v1alpha1.MetricDesiredReplicas, url.QueryEscape(v1alpha1.ScalerSelectorLabel+"="+w.Name))
	if service.Spec.Group == customGroup {
		path = fmt.Sprintf("%s/namespaces/%s/scalers.%s/%s/%s", root, w.Namespace, v1alpha1.GroupVersion.Group, w.Name, v1alpha1.MetricDesiredReplicas)
	}
	switch err := e.request(ctx, path); {
	case apierrors.IsForbidden(err):
		e.couldNotCheck(subject, err)
	case err != nil:
		e.add(Problem, subject, fmt.Sprintf("it gave no count for Scaler %s/%s: %v", w.Namespace, w.Name, err), e.lookAt(v1alpha1.AdapterName))
	default:
		e.add(OK, subject, fmt.Sprintf("it answered a request for the count of Scaler %s/%s", w.Namespace, w.Name), "")
	}
}

func (e *checker) request(ctx context.Context, uri string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := e.REST.Get().RequestURI(uri).SetHeader("Accept", "application/json").MaxRetries(0).Do(ctx).Error()
	// The API server's proxy gives its reason in plain text, which the error's message leaves out.
	if cause, ok := apierrors.StatusCause(err, metav1.CauseTypeUnexpectedServerResponse); ok {
		return fmt.Errorf("%w: %.500s", err, cause.Message)
	}
	return err
}
