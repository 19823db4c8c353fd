package provider

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

// largestValue keeps the HPA's arithmetic, which is in thousandths, inside an int64.
const largestValue = 1e15

// input is a figure, such as pending, that an HPA can read for each source.
type input struct {
	of func(*v1alpha1.SourceStatus) known.Value[float64]
	// fullest is set for a figure whose total is the largest value among the sources, not their sum.
	fullest bool
}

var inputs = map[string]input{
	v1alpha1.MetricPending: {of: func(s *v1alpha1.SourceStatus) known.Value[float64] {
		if s.Pending == nil {
			return known.Value[float64]{}
		}
		return known.Of(float64(*s.Pending))
	}},
	v1alpha1.MetricArrivalRate: {of: func(s *v1alpha1.SourceStatus) known.Value[float64] {
		return known.FromPointer(s.ArrivalRate)
	}},
	v1alpha1.MetricProcessingRate: {of: func(s *v1alpha1.SourceStatus) known.Value[float64] {
		return known.FromPointer(s.ProcessingRate)
	}},
	v1alpha1.MetricBufferUsage: {fullest: true, of: func(s *v1alpha1.SourceStatus) known.Value[float64] {
		return known.FromPointer(s.BufferUsage)
	}},
}

// inputValue is one source's figure, or all sources' together. A total that lacks a
// source is too low, so it is not served.
func inputValue(scaler *v1alpha1.Scaler, metric, source string) (*resource.Quantity, error) {
	var names []string
	for _, spec := range scaler.Spec.Sources {
		names = append(names, spec.Name)
	}
	if source != "" {
		if !slices.Contains(names, source) {
			return nil, notFound("Scaler %q has no source %q (it has %q)", scaler.Name, source, names)
		}
		names = []string{source}
	}

	figure := inputs[metric]
	var total known.Value[float64]
	for _, name := range names {
		i := slices.IndexFunc(scaler.Status.Sources, func(s v1alpha1.SourceStatus) bool { return s.Name == name })
		if i < 0 || scaler.Status.Sources[i].Pending == nil {
			return nil, unavailable(scaler, "has no current reading of source %q; see its SourcesAvailable condition", name)
		}
		switch value, ok := figure.of(&scaler.Status.Sources[i]).Get(); {
		case !ok && figure.fullest:
		case !ok || value < 0:
			return nil, unavailable(scaler, "has no %s for source %q: its system does not report one, or there are too few readings yet", metric, name)
		case figure.fullest:
			total = known.Of(max(total.Or(0), value))
		default:
			total = known.Of(total.Or(0) + value)
		}
	}
	value, ok := total.Get()
	if !ok {
		return nil, unavailable(scaler, "has no bounded buffer on %q; set buffer.length on the source", names)
	}
	return resource.NewMilliQuantity(int64(math.Round(min(value, largestValue)*1000)), resource.DecimalSI), nil
}
