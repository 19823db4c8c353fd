package keda

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-autoscaler/weir/internal/kedatrigger"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	sources "github.com/weir-autoscaler/weir/pkg/source/catalog"
)

// queueTrigger returns the zero Mapping for a type of trigger that becomes no source.
func queueTrigger(kind string) kedatrigger.Mapping {
	for _, d := range sources.Drivers() {
		if mapping, ok := d.Triggers[kind]; ok {
			return mapping
		}
	}
	return kedatrigger.Mapping{}
}

func (c *conversion) convertTrigger(index int) {
	known := queueTrigger(c.from.Spec.Triggers[index].Type)
	s := c.settingsOf(index, known.Lookup)
	s.MaySleep = c.maySleep()
	// A missing authentication or a placeholder may be why the trigger is refused, so those are said in any case.
	c.Notes, s.Notes = append(c.Notes, s.Notes...), nil
	spec := &c.Scaler.Spec
	// keep adds the trigger's outcome to the Scaler, if nothing was wrong with it.
	var keep func()
	switch convert := known.Convert; {
	case s.Type == "cpu" || s.Type == "memory":
		if spec.HPA != nil && len(spec.HPA.Metrics) == mostMetrics {
			s.Refuse("a Scaler has at most %d further metrics", mostMetrics)
		}
		metric := resourceMetric(s)
		keep = func() { c.hpa().Metrics = append(c.hpa().Metrics, metric) }
	case convert == nil && s.Type != "cron":
		s.Refuse("Weir has no source for this type; if Prometheus has its figure, use a prometheus source")
	case s.MetricType != "" && s.MetricType != "AverageValue":
		s.Refuse("Weir's threshold is AverageValue only; metricType %.20s is not carried over, as Value multiplies by the running replicas", s.MetricType)
	case s.Type == "cron":
		schedules := c.cron(s)
		keep = func() { spec.Schedules = append(spec.Schedules, schedules...) }
	case len(spec.Sources) == mostSources:
		s.Refuse("a Scaler has at most %d sources", mostSources)
	default:
		q := convert(s)
		if q.Threshold == 0 {
			s.Refuse("its threshold must be above 0")
		}
		if s.MaySleep && q.Activation >= 1 {
			s.Note(Lost, "", "KEDA also sleeps at or below the activation threshold; Weir uses it only to wake, and keeps a replica for as long as anything is pending")
		}
		q.Source.PollInterval = c.pollInterval(c.from.Spec.Triggers[index].UseCachedMetrics)
		q.Source.Name = uniqueName(s, "", func(name string) bool {
			return slices.ContainsFunc(spec.Sources, func(other v1alpha1.Source) bool { return other.Name == name })
		})
		q.Source.Policy.Threshold = &v1alpha1.ThresholdPolicy{PerReplica: q.Threshold}
		q.Source.Auth = s.Auth(c.Namespace, c.Name+"-"+q.Source.Name+"-weir")
		keep = func() {
			spec.Sources, c.activations = append(spec.Sources, q.Source), append(c.activations, q.Activation)
		}
	}
	if s.Refusal != "" {
		c.note(Lost, s.Path, "the %.63s trigger is left out, so nothing scales or wakes for it: %s", s.Type, s.Refusal)
		return
	}
	keep()
	s.NoteUnread()
	c.Notes = append(c.Notes, s.Notes...)
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// uniqueName makes a source's or schedule's name from the trigger's, or from its type.
func uniqueName(s *kedatrigger.Settings, suffix string, taken func(string) bool) string {
	base := notInNames.ReplaceAllString(strings.ToLower(s.Name), "-")
	if base = strings.Trim(base[:min(len(base), longestName-3-len(suffix))], "-"); base == "" {
		base = s.Type
	}
	base += suffix
	name := base
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}
