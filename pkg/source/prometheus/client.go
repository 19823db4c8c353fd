package prometheus

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

const (
	reasonInvalidQuery    = "InvalidQuery"
	reasonInvalidValue    = "InvalidValue"
	reasonAmbiguousResult = "AmbiguousResult"
)

// query is PromQL, and the field that it came from.
type query struct{ field, text string }

// client runs one source's queries.
type client struct {
	http         *remote.HTTP
	path, tenant string
	emptyIsZero  bool
}

// gauge returns a query's one value, rounded up, or unknown if there is no query.
func (c *client) gauge(ctx context.Context, q query) (known.Value[int64], error) {
	if q.text == "" {
		return known.Value[int64]{}, nil
	}
	samples, err := c.samples(ctx, q)
	switch {
	case err != nil:
		return known.Value[int64]{}, err
	case len(samples) == 0:
		return known.Of[int64](0), nil
	case len(samples) > 1:
		return known.Value[int64]{}, remote.Errorf(reasonAmbiguousResult,
			"the %s query returns %d series; wrap it in sum() if they are parts, or max() if they are copies", q.field, len(samples))
	}
	return known.Of(int64(math.Ceil(samples[0].value))), nil
}

// samples returns a query's values, all of them fit to be counts.
func (c *client) samples(ctx context.Context, q query) ([]sample, error) {
	status, body, err := c.send(ctx, http.MethodPost, q)
	if status == http.StatusForbidden || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented {
		// Some proxies let only GET through.
		status, body, err = c.send(ctx, http.MethodGet, q)
	}
	if err != nil {
		return nil, err
	}
	samples, err := c.parse(q, status, body)
	if err == nil && len(samples) == 0 && !c.emptyIsZero {
		return nil, remote.Errorf("EmptyResult", "the %s query returns nothing; correct it, or set emptyIsZero if its series vanish when there is no work", q.field)
	}
	return samples, err
}

func (c *client) send(ctx context.Context, method string, q query) (status int, body []byte, err error) {
	address := c.http.URL()
	address.Path = path.Join("/", c.path, "api/v1/query")
	// With no time given the server uses its own, so the two clocks need not agree.
	form := url.Values{"query": {q.text}}.Encode()
	if method == http.MethodGet {
		address.RawQuery, form = form, ""
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), strings.NewReader(form))
	if err != nil {
		return 0, nil, c.http.Explain(err)
	}
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		// This lets net/http try again when the server has closed an idle connection. It is not sent.
		request.Header["Idempotency-Key"] = nil
	}
	if c.tenant != "" {
		request.Header.Set("X-Scope-OrgID", c.tenant)
	}
	return c.http.Send(request)
}
