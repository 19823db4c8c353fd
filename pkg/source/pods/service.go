package pods

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/weir-autoscaler/weir/pkg/source"
)

// mostServiceRequests bounds one pass through a Service.
const mostServiceRequests = 256

// askService calls the Service, which picks a pod each time, until the result has answers
// from so many distinct pods. Replies that name no pod are all taken, as a rougher sample.
func (g *group) askService(ctx context.Context, h *scrapeResult, p population, wanted int) {
	h.viaService = true
	to := destination{name: fmt.Sprintf("Service %q", g.endpoint.Service.Name), host: g.serviceHost, balanced: true}
	if port := g.endpoint.Service.Port; port != nil {
		to.port = *port
	} else if port, ok := p.members[0].port(g.endpoint.Port); ok {
		to.port = port
	} else {
		h.failures = append(h.failures, g.noSuchPort(p.members[0].Pod))
		return
	}

	for left := serviceRequests(p.size(), wanted); left > 0 && len(h.answers) < wanted && ctx.Err() == nil; {
		batch := min(wanted-len(h.answers), left, mostAtOnce)
		left -= batch
		var mu sync.Mutex
		var requests sync.WaitGroup
		for range batch {
			requests.Go(func() {
				f, failed := g.scraper.scrape(ctx, to)
				mu.Lock()
				defer mu.Unlock()
				if failed != nil {
					h.failures = append(h.failures, failed)
				} else {
					g.attribute(h, p, f)
				}
			})
		}
		requests.Wait()
	}
}

// attribute adds a reply to the result, unless it is from a pod that has answered.
func (g *group) attribute(h *scrapeResult, p population, f figures) {
	if f.sender == "" {
		h.anonymous = true
		h.answers = append(h.answers, answer{figures: f})
		return
	}
	i := slices.IndexFunc(p.members, func(m member) bool { return m.Name == f.sender })
	if i < 0 {
		h.failures = append(h.failures, &failure{Error: source.Error{Reason: reasonForeignReply, Message: fmt.Sprintf(
			"a reply through Service %q names no ready %s in its label %q; check the Service's selector and %s.service.podLabel",
			g.endpoint.Service.Name, g.noun, g.scraper.query.podLabel, g.field)}})
	} else if !slices.ContainsFunc(h.answers, func(a answer) bool { return a.Pod == p.members[i].Pod }) {
		h.answers = append(h.answers, answer{p.members[i], f})
	}
}

// serviceRequests allows three times what it takes on average to draw so many of n pods.
func serviceRequests(n, wanted int) int {
	var expected float64
	for drawn := range wanted {
		expected += float64(n) / float64(n-drawn)
	}
	return min(int(3*expected)+5, mostServiceRequests)
}
