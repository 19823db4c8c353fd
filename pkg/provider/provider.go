// Package provider serves the metrics APIs from Scalers' published status, so
// any replica can answer and no request reaches a broker. It may import the API,
// pkg/decision and custom-metrics-apiserver.
//
// The HPA sums whatever items it gets, ignores their age and takes a negative value for
// a huge one, but changes nothing on an error. So an answer is one sound item, or an error.
package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/metrics/pkg/apis/external_metrics"
	"sigs.k8s.io/custom-metrics-apiserver/pkg/provider"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// View is this replica's cache of Scalers and Leases.
type View interface {
	// Scaler returns an object that must not be changed, or an API error.
	Scaler(ctx context.Context, key types.NamespacedName) (*v1alpha1.Scaler, error)
	// CheckFresh says why a decision that owner published cannot be trusted, if so.
	CheckFresh(owner string) error
}

// Provider answers requests for external metrics.
type Provider struct {
	view View
	now  func() time.Time
}

// New returns a provider that answers from view.
func New(view View, now func() time.Time) *Provider {
	return &Provider{view: view, now: now}
}

// ListAllExternalMetrics lists every metric, Scalers or none: an empty list breaks
// discovery for the whole cluster.
func (p *Provider) ListAllExternalMetrics() []provider.ExternalMetricInfo {
	var all []provider.ExternalMetricInfo
	for _, name := range metricNames() {
		all = append(all, provider.ExternalMetricInfo{Metric: name})
	}
	return all
}

func metricNames() []string {
	return append([]string{v1alpha1.MetricDesiredReplicas}, slices.Sorted(maps.Keys(inputs))...)
}

// GetExternalMetric returns exactly one item, for the Scaler that the selector names.
func (p *Provider) GetExternalMetric(ctx context.Context, namespace string, selector labels.Selector, info provider.ExternalMetricInfo) (*external_metrics.ExternalMetricValueList, error) {
	asked, err := parseQuery(info.Metric, selector)
	if err != nil {
		return nil, err
	}
	scaler, err := p.view.Scaler(ctx, types.NamespacedName{Namespace: namespace, Name: asked.scaler})
	if err != nil {
		return nil, err
	}
	if err := p.checkCurrent(scaler); err != nil {
		return nil, err
	}

	now := p.now()
	var value *resource.Quantity
	if info.Metric == v1alpha1.MetricDesiredReplicas {
		value, err = desiredReplicas(scaler, now)
	} else {
		value, err = inputValue(scaler, info.Metric, asked.source)
	}
	if err != nil {
		return nil, err
	}
	return &external_metrics.ExternalMetricValueList{Items: []external_metrics.ExternalMetricValue{{
		MetricName:   info.Metric,
		MetricLabels: asked.labels(),
		Timestamp:    metav1.NewTime(now),
		Value:        *value,
	}}}, nil
}

func (p *Provider) checkCurrent(scaler *v1alpha1.Scaler) error {
	if scaler.Status.Owner == "" || scaler.Status.ObservedGeneration != scaler.Generation {
		return unavailable(scaler, "has no decision for its current spec yet; if this lasts, check the adapters' logs")
	}
	if err := p.view.CheckFresh(scaler.Status.Owner); err != nil {
		return unavailable(scaler, "has no fresh decision: %v", err)
	}
	return nil
}

func unavailable(scaler *v1alpha1.Scaler, format string, args ...any) error {
	return apierrors.NewServiceUnavailable(fmt.Sprintf("Scaler %q ", scaler.Name) + fmt.Sprintf(format, args...))
}
