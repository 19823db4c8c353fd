package pods

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weir-autoscaler/weir/pkg/source"
)

// gateway sums the queues of a proxy's pods. It never samples: the one request that
// should wake the workload is in only one of them.
type gateway struct {
	group
	namespace string
	labels    map[string]string
	random    *rand.Rand
}

func (g *gateway) read(ctx context.Context, now time.Time, directory Directory) load {
	pods, err := directory.Select(ctx, g.namespace, g.labels)
	if err != nil {
		return load{problem: shown(err)}
	}
	p := newPopulation(pods, now, g.random)
	if p.size() == 0 {
		return load{problem: &source.Error{Reason: reasonGatewayNotFound, Message: fmt.Sprintf(
			"no Ready pod in namespace %q has the labels of %s.selector; start the gateway, or correct the selector or the namespace", g.namespace, g.field)}}
	}
	// A gateway pod that is not Ready is sent no new requests, so its silence must not keep the workload awake.
	p.unready = 0
	addUnready := g.askUnready(ctx, now, p)
	h := g.collect(ctx, now, p, p.size())
	l := load{notices: g.notices(h)}
	if len(h.answers) < p.size() {
		l.problem = g.shortfall(h, p.size())
	}
	l.measure(h, p)
	addUnready(&l)
	return l
}
