package liveness

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type monitorKey struct{}

// NewContext returns a context in which Time reports to the monitor.
func NewContext(ctx context.Context, m *Monitor) context.Context {
	return context.WithValue(ctx, monitorKey{}, m)
}

// Time times work that no work queue knows of until end is called, if ctx is from NewContext.
func Time(ctx context.Context, name string) (end func()) {
	m, ok := ctx.Value(monitorKey{}).(*Monitor)
	if !ok {
		return func() {}
	}
	timer, remove := m.Add(name)
	timer.Begin()
	return remove
}

// CheckReconcilers names a controller that has been in one reconcile for longer than Limit, if
// there is one. Work queues tell that only in their metrics.
func CheckReconcilers(metrics prometheus.Gatherer) error {
	families, _ := metrics.Gather() // A collector that fails is no reason for a restart, and the rest is returned.
	for _, family := range families {
		if family.GetName() != "workqueue_longest_running_processor_seconds" {
			continue
		}
		for _, queue := range family.GetMetric() {
			if busy := time.Duration(queue.GetGauge().GetValue() * float64(time.Second)); busy > Limit {
				return Stuck(fmt.Sprintf("the %s controller", queue.GetLabel()[0].GetValue()), busy)
			}
		}
	}
	return nil
}
