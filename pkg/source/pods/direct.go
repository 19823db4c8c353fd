package pods

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

// askPods goes on through the candidates, in parallel, until the result has so many
// answers. A pod that fails is replaced by the next at once.
func (g *group) askPods(ctx context.Context, h *scrapeResult, candidates []member, wanted int) {
	type outcome struct {
		answer
		failed *failure
	}
	outcomes := make(chan outcome)
	for open := 0; ; open-- {
		for ; open < min(wanted-len(h.answers), mostAtOnce) && h.asked < len(candidates) && ctx.Err() == nil; open++ {
			go func(m member) {
				f, failed := g.askPod(ctx, m.Pod)
				outcomes <- outcome{answer{m, f}, failed}
			}(candidates[h.asked])
			h.asked++
		}
		if open == 0 {
			return
		}
		if o := <-outcomes; o.failed != nil {
			h.failures = append(h.failures, o.failed)
		} else {
			h.answers = append(h.answers, o.answer)
		}
	}
}

func (g *group) askPod(ctx context.Context, pod *Pod) (figures, *failure) {
	name := fmt.Sprintf("%s %q", g.noun, pod.Name)
	port, ok := pod.port(g.endpoint.Port)
	if !ok {
		return figures{}, g.noSuchPort(pod)
	}
	if _, err := netip.ParseAddr(pod.IP); err != nil {
		return figures{}, &failure{Error: source.Error{Reason: remote.ReasonInvalidAddress, Message: name + " has no IP address in its status; look at its node"}}
	}
	return g.scraper.scrape(ctx, destination{name: name, host: pod.IP, port: port})
}

func (g *group) noSuchPort(pod *Pod) *failure {
	return &failure{Error: source.Error{Reason: reasonPortNotFound, Message: fmt.Sprintf(
		"%s %q has no port named %q; name it in the pod's containers, or give %s.port as a number", g.noun, pod.Name, g.endpoint.Port.StrVal, g.field)}}
}
