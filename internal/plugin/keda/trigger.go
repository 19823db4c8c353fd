package keda

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// queue is what a trigger on a queue or a query comes to.
type queue struct {
	source                v1alpha1.Source
	threshold, activation float64
}

const addsHeldMessages = "Weir adds those that workers hold, so it runs more replicas; raise perReplica by what one replica holds"

// queueTrigger is a type of trigger that becomes a source.
type queueTrigger struct {
	lookup  lookup
	convert func(*settings) queue
}

var queueTriggers = map[string]queueTrigger{
	"apache-kafka":           {kafkaLookup, kafka},
	"kafka":                  {kafkaLookup, kafka},
	"nats-jetstream":         {jetStreamLookup, jetStream},
	"prometheus":             {prometheusLookup, prometheus},
	"rabbitmq":               {rabbitMQLookup, rabbitMQ},
	"redis":                  {redisLookup, redisList},
	"redis-cluster":          {redisLookup, redisList},
	"redis-sentinel":         {redisLookup, redisList},
	"redis-streams":          {redisLookup, redisStream},
	"redis-cluster-streams":  {redisLookup, redisStream},
	"redis-sentinel-streams": {redisLookup, redisStream},
}

func (c *conversion) convertTrigger(index int) {
	known := queueTriggers[c.from.Spec.Triggers[index].Type]
	s := c.settingsOf(index, known.lookup)
	s.maySleep = c.maySleep()
	// A missing authentication or a placeholder may be why the trigger is refused, so those are said in any case.
	c.Notes, s.notes = append(c.Notes, s.notes...), nil
	spec := &c.Scaler.Spec
	// keep adds the trigger's outcome to the Scaler, if nothing was wrong with it.
	var keep func()
	switch convert := known.convert; {
	case s.Type == "cpu" || s.Type == "memory":
		if spec.HPA != nil && len(spec.HPA.Metrics) == mostMetrics {
			s.refuse("a Scaler has at most %d further metrics", mostMetrics)
		}
		metric := resourceMetric(s)
		keep = func() { c.hpa().Metrics = append(c.hpa().Metrics, metric) }
	case convert == nil && s.Type != "cron":
		s.refuse("Weir has no source for this type; if Prometheus has its figure, use a prometheus source")
	case s.MetricType != "" && s.MetricType != "AverageValue":
		s.refuse("Weir's threshold is AverageValue only; metricType %.20s is not carried over, as Value multiplies by the running replicas", s.MetricType)
	case s.Type == "cron":
		schedules := c.cron(s)
		keep = func() { spec.Schedules = append(spec.Schedules, schedules...) }
	case len(spec.Sources) == mostSources:
		s.refuse("a Scaler has at most %d sources", mostSources)
	default:
		q := convert(s)
		if q.threshold == 0 {
			s.refuse("its threshold must be above 0")
		}
		if s.maySleep && q.activation >= 1 {
			s.note(Lost, "", "KEDA also sleeps at or below the activation threshold; Weir uses it only to wake, and keeps a replica for as long as anything is pending")
		}
		q.source.PollInterval = c.pollInterval(s)
		q.source.Name = s.uniqueName("", func(name string) bool {
			return slices.ContainsFunc(spec.Sources, func(other v1alpha1.Source) bool { return other.Name == name })
		})
		q.source.Policy.Threshold = &v1alpha1.ThresholdPolicy{PerReplica: q.threshold}
		q.source.Auth = s.auth(c.Namespace, c.Name+"-"+q.source.Name+"-weir")
		keep = func() {
			spec.Sources, c.activations = append(spec.Sources, q.source), append(c.activations, q.activation)
		}
	}
	if s.refusal != "" {
		c.note(Lost, s.path, "the %.63s trigger is left out, so nothing scales or wakes for it: %s", s.Type, s.refusal)
		return
	}
	keep()
	s.noteUnread()
	c.Notes = append(c.Notes, s.notes...)
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// uniqueName makes a source's or schedule's name from the trigger's, or from its type.
func (s *settings) uniqueName(suffix string, taken func(string) bool) string {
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
