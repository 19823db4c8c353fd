package pods

import (
	"context"
	"fmt"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// retryDirectAfter is how long the Service is used before the direct way is tried again.
const retryDirectAfter = time.Minute

// group reads a set of like pods, the workload's or the gateway's, by whichever way works.
type group struct {
	// field is where the spec describes it, and noun what messages call one of its pods.
	field, noun string
	endpoint    v1alpha1.MetricsEndpoint
	serviceHost string
	scraper     *scraper
	// blockedAt is when a mesh last blocked the direct way, or zero while that works.
	blockedAt time.Time
	// silent holds when each pod that is not Ready last timed out.
	silent map[string]time.Time
}

// answer is one pod's figures. Its member has no Pod if the reply did not say whose they are.
type answer struct {
	member
	figures
}

// scrapeResult holds the answers and failures of some requests.
type scrapeResult struct {
	answers  []answer
	failures []*failure
	// asked is how far into the population the direct way has come.
	asked int
	// viaService says which way was taken; anonymous, that its replies named no pod.
	viaService, anonymous bool
}

// collect tries for answers from so many distinct pods.
func (g *group) collect(ctx context.Context, now time.Time, p population, wanted int) scrapeResult {
	var h scrapeResult
	if g.endpoint.Mode == v1alpha1.ScrapeService || !g.blockedAt.IsZero() && now.Sub(g.blockedAt) < retryDirectAfter {
		g.askService(ctx, &h, p, wanted)
		if len(h.answers) == 0 {
			g.blockedAt = time.Time{}
		}
		return h
	}

	g.blockedAt = time.Time{}
	// Where most pods fail, asking a thousand would only add to the trouble.
	const triesPerAnswer = 4
	g.askPods(ctx, &h, p.members[:min(p.size(), triesPerAnswer*wanted)], wanted)
	if !h.blocked() {
		return h
	}
	if g.endpoint.Mode == v1alpha1.ScrapeDirect || g.endpoint.Service == nil {
		h.failures[0].Message += fmt.Sprintf(". If a service mesh is in the way, set %s.service and leave mode at Auto", g.field)
		return h
	}
	var fallback scrapeResult
	g.askService(ctx, &fallback, p, wanted)
	if len(fallback.answers) == 0 {
		if len(fallback.failures) > 0 {
			h.failures[0].Message += ". Also, " + fallback.failures[0].Message
		}
		return h
	}
	g.blockedAt = now
	return fallback
}

// blocked reports whether every pod that was asked failed as it would behind a mesh.
func (h *scrapeResult) blocked() bool {
	for _, failed := range h.failures {
		if !failed.meshLike {
			return false
		}
	}
	return len(h.answers) == 0 && len(h.failures) > 0
}

// shortfall says why a result has fewer answers than were wanted.
func (g *group) shortfall(h scrapeResult, wanted int) *source.Error {
	count := fmt.Sprintf("%d of the %d %ss needed have answered", len(h.answers), wanted, g.noun)
	if len(h.failures) > 0 {
		return &source.Error{Reason: h.failures[0].Reason, Message: count + ": " + h.failures[0].Message}
	}
	if h.viaService {
		return &source.Error{Reason: reasonTooFewAnswers, Message: fmt.Sprintf(
			"%s through Service %q; check that it spreads connections over all of them, with no session affinity", count, g.endpoint.Service.Name)}
	}
	return &source.Error{Reason: reasonTooFewAnswers, Message: count + " in the time for one reading; make their metrics quicker to serve, or raise sources[].timeout"}
}

// notices tell of a way to the pods that is not the best.
func (g *group) notices(h scrapeResult) []source.Notice {
	switch {
	case h.anonymous:
		return []source.Notice{{Reason: "AnonymousReplies", Message: fmt.Sprintf(
			"replies through Service %q do not say which pod sent them, so they give no rates and the workload never sleeps; put each pod's name in the label %q of its metrics",
			g.endpoint.Service.Name, g.scraper.query.podLabel)}}
	case !g.blockedAt.IsZero():
		return []source.Notice{{Reason: "ScrapingThroughService", Message: fmt.Sprintf(
			"a mesh blocks direct connections to the %ss, so they are read through Service %q; exempt the metrics port, or set %s.mode to Service",
			g.noun, g.endpoint.Service.Name, g.field)}}
	}
	return nil
}
