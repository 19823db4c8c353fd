package pods

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

const openMetrics = `# TYPE build info
build_info{version="1"} 1
# TYPE requests counter
# UNIT requests requests
requests_total{code="200",path="/a} # \"b"} 10 1700000000.5 # {trace_id="x"} 1 1700000000.1
requests_total{code="204"} 5.0 # {trace_id="y"} 1
requests_total{code="500",path="/"} 2
requests_created{code="200"} 1.7e9
# TYPE latency histogram
latency_bucket{le="+Inf"} 17
latency_count 17
vllm:num_requests_running{engine="0",model_name="m"} 3.0
vllm:num_requests_running{engine="1",model_name="m"} 4.0
# EOF
`

func inFlightOf(t testing.TB, text v1alpha1.MetricSelector) query {
	t.Helper()
	s, err := parseSelector("pods.inFlight", text)
	if err != nil {
		t.Fatal(err)
	}
	return query{inFlight: s}
}

func TestSelectorsSumTheSeriesThatMatch(t *testing.T) {
	for text, want := range map[v1alpha1.MetricSelector]float64{
		`requests_total`:                                17,
		` requests_total { } `:                          17,
		`requests_total{code="200"}`:                    10,
		`requests_total{code!="200",}`:                  7,
		`requests_total{code=~"2.."}`:                   15,
		`requests_total{code=~"2|500"}`:                 2,
		`requests_total{code !~ "5\\d\\d", path != ""}`: 10,
		`requests_total{path=""}`:                       5,
		`requests_total{path="/a} # \"b"}`:              10,
		`latency_count`:                                 17,
		`vllm:num_requests_running`:                     7,
	} {
		got, err := inFlightOf(t, text).read(strings.NewReader(openMetrics), true)
		if err != nil || got.inFlight != known.Of(want) {
			t.Errorf("%s: got %+v and %v, want %v", text, got.inFlight, err, want)
		}
	}
}

func TestPlainTextAsServersWriteIt(t *testing.T) {
	var many strings.Builder
	for i := range 10000 {
		fmt.Fprintf(&many, "up{a=\"%d\"} 1\n", i)
	}
	for reply, want := range map[string]float64{
		"up 2":                                   2,
		"  up\t2 1700000000000\r\n":              2,
		"not a metric at all\nup {a=\"b\",} 2\n": 2,
		"other{a=\"" + strings.Repeat("x", maxLineBytes-9) + "up 5\"} 1\nup 2\n": 2,
		many.String(): 10000,
	} {
		got, err := inFlightOf(t, "up").read(strings.NewReader(reply), false)
		if err != nil || got.inFlight != known.Of(want) {
			t.Errorf("%.40q: got %+v and %v, want %v", reply, got.inFlight, err, want)
		}
	}
}

func TestEmptyIsZeroOnlyIfTheUserSaysSo(t *testing.T) {
	q := inFlightOf(t, `requests_total{code="404"}`)
	if _, err := q.read(strings.NewReader(openMetrics), true); err == nil {
		t.Error("no matching series gave a figure")
	}
	q.emptyIsZero = true
	if got, err := q.read(strings.NewReader(openMetrics), true); err != nil || got.pending() != 0 {
		t.Errorf("got %+v and %v", got, err)
	}
}

var badSelectors = []string{`sum(up)`, `up{a}`, `up{a=b}`, `up{a='b'}`, `up{a="b" c="d"}`, `up{a=~"("}`, `up{a=~"a)|(b"}`, `up{a=~"\d"}`, `{a="b"}`, `up{,}`}

func TestABadSelectorNamesItsField(t *testing.T) {
	for _, text := range badSelectors {
		if _, err := parseSelector("pods.done", v1alpha1.MetricSelector(text)); !strings.Contains(fmt.Sprint(err), "pods.done") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzSelector(f *testing.F) {
	for _, text := range badSelectors {
		f.Add(text)
	}
	f.Add(`up{a="b",c!~"d.*"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseSelector("pods.done", v1alpha1.MetricSelector(text)); err != nil {
			if _, ok := errors.AsType[*source.Error](err); !ok {
				t.Fatalf("%v cannot be shown", err)
			}
		}
		// Any text can be a value, and then matches itself alone.
		value := strings.ToValidUTF8(text, "")
		s := inFlightOf(t, v1alpha1.MetricSelector("up{a="+strconv.Quote(value)+"}")).inFlight
		labelled := func(v string) []*dto.LabelPair { return []*dto.LabelPair{{Name: new("a"), Value: &v}} }
		if !s.matches(labelled(value)) || s.matches(labelled(value+"x")) {
			t.Fatalf("%q is not matched exactly", value)
		}
	})
}

func FuzzExposition(f *testing.F) {
	for _, reply := range []string{openMetrics, "up", "up{", `up{a="\`, "up{} 1", "up NaN", `up{"other"} 1`, "up{a=\"b\"}1 2 3\n"} {
		f.Add(reply)
	}
	q := inFlightOf(f, "up")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := q.read(strings.NewReader(text), false)
		if value, ok := got.inFlight.Get(); err == nil && !(ok && value >= 0 && value <= largestGauge) {
			t.Fatalf("took %+v for a count", got)
		}
		// No label's value can pass for the sample's.
		line := `up{a="` + escape.Replace(strings.ToValidUTF8(text, "")) + `"} 7 # {b="c"} 1` + "\n"
		if got, err := q.read(strings.NewReader(line), false); len(line) < maxLineBytes && (err != nil || got.pending() != 7) {
			t.Fatalf("got %+v and %v from %q", got, err, line)
		}
	})
}
