// Package prometheus reads a queue's figures with PromQL queries. It may import the API, the
// shared packages of pkg/source and Prometheus's data model.
package prometheus

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/common/model"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
	"github.com/weir-autoscaler/weir/pkg/source/tally"
)

var (
	system = remote.System{Name: "Prometheus", RequestsPerSecond: 500}
	syntax = remote.Syntax{Field: "prometheus.url", Path: true, Single: true, Schemes: map[string]remote.Scheme{
		"": {Port: 9090}, "http": {Port: 80}, "https": {Port: 443, TLS: true},
	}}
)

// Servers holds the connections that Prometheus sources share.
type Servers struct {
	network *remote.Network
	clients remote.Pool[remote.Endpoint, *remote.HTTP]
}

// New returns Servers with no connections.
func New(network *remote.Network) *Servers { return &Servers{network: network} }

// Open returns a source for a set of queries. It does no I/O.
func (s *Servers) Open(spec v1alpha1.PrometheusSource, access remote.Access) (source.Source, error) {
	return s.open(spec, access)
}

// OpenSupplement returns a source in which nothing ever waits. It does no I/O.
func (s *Servers) OpenSupplement(spec v1alpha1.PrometheusSupplement, access remote.Access) (source.Source, error) {
	return s.open(v1alpha1.PrometheusSource{PrometheusQueries: spec.PrometheusQueries}, access)
}

func (s *Servers) open(spec v1alpha1.PrometheusSource, access remote.Access) (source.Source, error) {
	address, path, err := syntax.Parse(spec.URL, access.Namespace)
	if err != nil {
		return nil, err
	}
	endpoint := remote.Endpoint{Address: address, Credentials: access.Credentials}
	shared, release, err := s.clients.Acquire(endpoint, func() (*remote.HTTP, error) { return s.network.HTTP(system, endpoint) })
	if err != nil {
		return nil, err
	}
	return &queries{
		client: &client{http: shared, path: path, tenant: spec.Tenant, emptyIsZero: spec.EmptyIsZero}, release: release,
		spec: spec,
	}, nil
}

type queries struct {
	client  *client
	release func()
	spec    v1alpha1.PrometheusSource

	arrived, done tally.Series[model.Fingerprint]
}

func (q *queries) Close() { q.release() }

func (q *queries) Read(ctx context.Context) (source.Reading, error) {
	reading := source.Reading{Refresh: q.spec.Refresh(), Delay: q.spec.Delay.Or(0)}
	waiting, err := q.client.gauge(ctx, query{"waiting", q.spec.Waiting})
	if err != nil {
		return source.Reading{}, err
	}
	reading.Waiting = waiting.Or(0)

	reading.InFlight, err = q.client.gauge(ctx, query{"inFlight", q.spec.InFlight})
	if err == nil {
		reading.Arrived, err = q.counter(ctx, query{"arrived", q.spec.Arrived}, &q.arrived)
	}
	if err == nil {
		reading.Done, err = q.counter(ctx, query{"done", q.spec.Done}, &q.done)
	}
	if err == nil {
		reading.OldestAge, err = q.oldestAge(ctx, reading.Waiting)
	}
	if problem, ok := errors.AsType[*source.Error](err); ok && reading.Waiting > 0 {
		// The workers' own series vanish while they sleep, and work that waits must still wake them.
		reading.Incomplete, err = source.Notice{Reason: problem.Reason, Message: problem.Message}, nil
	}
	if err != nil {
		return source.Reading{}, err
	}
	return reading, nil
}

// oldestAge is not asked of an empty queue, whose series may be absent or left at its last value.
func (q *queries) oldestAge(ctx context.Context, waiting int64) (age known.Value[time.Duration], err error) {
	switch {
	case q.spec.OldestAge == "":
		return age, nil
	case waiting == 0:
		return known.Of[time.Duration](0), nil
	}
	seconds, err := q.client.gauge(ctx, query{"oldestAge", q.spec.OldestAge})
	// A zero beside waiting work may only be emptyIsZero's, and proves nothing.
	const longest = 365 * 24 * 60 * 60
	if n := seconds.Or(0); n > longest {
		err = remote.Errorf("InvalidValue", "the oldestAge query returns more than a year; if it is a timestamp, subtract it from time()")
	} else if n > 0 {
		age = known.Of(time.Duration(n) * time.Second)
	}
	return age, err
}

func (q *queries) counter(ctx context.Context, query query, series *tally.Series[model.Fingerprint]) (known.Value[float64], error) {
	if query.text == "" {
		return known.Value[float64]{}, nil
	}
	samples, err := q.client.samples(ctx, query)
	if err != nil {
		return known.Value[float64]{}, err
	}
	values := make(map[model.Fingerprint]float64, len(samples))
	for _, sample := range samples {
		values[sample.series] = sample.value
	}
	if len(values) < len(samples) {
		return known.Value[float64]{}, remote.Errorf(reasonAmbiguousResult, "the %s query returns one series twice; keep the labels that tell its counters apart", query.field)
	}
	const missedScrapes = 4
	return known.Of(series.Observe(time.Now(), values, missedScrapes*q.spec.Refresh())), nil
}
