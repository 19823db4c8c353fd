package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
)

const (
	// mostPoints is within what Prometheus returns for one series.
	mostPoints   = 10_000
	shortestStep = 15 * time.Second
	// maxReplyBytes is four times what one series of mostPoints takes.
	maxReplyBytes = 2 << 20
	queryTimeout  = 2 * time.Minute
	// precision is the parts of a message in which a rate is carried from second to second.
	precision = 1_000_000
)

var errPartial = errors.New("the server may have answered from a part of its data, so try again when it is whole")

// RangeQuery asks Prometheus for the messages that arrived each second.
type RangeQuery struct {
	URL, Query string
	End        time.Time
	// Step is the time between samples; if 0, as short as Length allows.
	Length, Step time.Duration
}

// Load runs the query. The trace lasts from the series' first sample to its last.
func (q RangeQuery) Load(ctx context.Context) (trace.Trace, error) {
	if q.Step == 0 {
		q.Step = max(shortestStep, (q.Length/mostPoints + time.Second).Truncate(time.Second))
	}
	address, err := url.Parse(q.URL)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("--prometheus must be a URL, such as http://localhost:9090")
	case q.Length < time.Second || q.Length > trace.MaxLength:
		return nil, fmt.Errorf("--length must be from 1s to %.0fh", trace.MaxLength.Hours())
	case q.Step < time.Second || q.Step%time.Second != 0 || q.Step > q.Length || q.Length/q.Step > mostPoints:
		return nil, fmt.Errorf("--step must be whole seconds, and give 1 to %d samples over --length", mostPoints)
	}
	client, err := api.NewClient(api.Config{Address: q.URL, RoundTripper: wholeReplies{}})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	// A rate describes the time before its sample.
	end := q.End.Truncate(time.Second)
	value, warnings, err := v1.NewAPI(client).QueryRange(ctx, q.Query, v1.Range{Start: end.Add(q.Step - q.Length), End: end, Step: q.Step})
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, fmt.Errorf("the reply of %s is larger than %d MiB: wrap the query in sum()", address.Redacted(), maxReplyBytes>>20)
	} else if err != nil {
		return nil, fmt.Errorf("querying %s: %w", address.Redacted(), err)
	}
	switch matrix, _ := value.(model.Matrix); {
	case len(warnings) > 0:
		return nil, fmt.Errorf("%w: it warns %.200q", errPartial, warnings[0])
	case len(matrix) > 1:
		return nil, fmt.Errorf("the query returns %d series: wrap it in sum()", len(matrix))
	case len(matrix) == 0 || matrix[0] == nil || len(matrix[0].Values) == 0:
		return nil, fmt.Errorf("the query returns nothing for the %s up to %s: check its metric and labels", q.Length, end.UTC().Format(time.RFC3339))
	case matrix[0].Metric[model.MetricNameLabel] != "" && onlyRises(matrix[0].Values):
		return nil, errors.New("the query looks like a counter, and must give messages a second: write sum(rate(...[1m]))")
	default:
		return q.spread(matrix[0].Values)
	}
}

func onlyRises(samples []model.SamplePair) bool {
	for i := 1; i < len(samples); i++ {
		if samples[i].Value < samples[i-1].Value {
			return false
		}
	}
	return samples[len(samples)-1].Value > samples[0].Value
}

func (q RangeQuery) spread(samples []model.SamplePair) (trace.Trace, error) {
	if len(samples) > mostPoints+1 || time.Duration(len(samples)-1)*q.Step > q.Length {
		return nil, errors.New("the server returned more samples than were asked for")
	}
	var parts trace.Trace
	for i, sample := range samples {
		at, rate := sample.Timestamp.Time().UTC().Format(time.RFC3339), float64(sample.Value)
		if i > 0 && sample.Timestamp.Sub(samples[i-1].Timestamp) > q.Step {
			return nil, fmt.Errorf(`the query has a gap before %s: if nothing arrived then, end it with "or vector(0)"`, at)
		}
		if i > 0 && sample.Timestamp.Sub(samples[i-1].Timestamp) < q.Step {
			return nil, fmt.Errorf("the sample at %s is not --step, %s, after the one before: check what the server does with steps", at, q.Step)
		}
		if math.IsNaN(rate) || rate < 0 || rate > trace.MaxArrivals {
			return nil, fmt.Errorf("the query gives %v at %s, which is no number of messages a second", rate, at)
		}
		for range int(q.Step.Seconds()) {
			parts = append(parts, int(math.Round(rate*precision)))
		}
	}
	return parts.Scale(1.0 / precision), nil
}

// wholeReplies refuses a reply that is too large, or that VictoriaMetrics marks as partial.
type wholeReplies struct{}

func (wholeReplies) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := api.DefaultRoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if err != nil {
		return nil, err
	}
	var marks struct {
		IsPartial bool `json:"isPartial"`
	}
	if json.Unmarshal(body, &marks) == nil && marks.IsPartial {
		return nil, errPartial
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
