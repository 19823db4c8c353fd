package prometheus_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/conformance"
)

const four = `[{"metric":{},"value":[1,"4"]}]`

func vector(beside, result string) string {
	return fmt.Sprintf(`{"status":"success",%s"data":{"resultType":"vector","result":%s}}`, beside, result)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func answering(t *testing.T, status int, body string) v1alpha1.Source {
	result := spec(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}), "jobs")
	result.Prometheus.EmptyIsZero = true
	return result
}

func TestOnlyAWholeReplyOfAKnownShapeIsTaken(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, vector(`"isPartial":true,`, four), "PartialResult"},
		{200, vector(`"isPartial":true,`, `[]`), "PartialResult"},
		{200, vector(`"isPartial":"true",`, four), "UnexpectedReply"},
		{200, vector(`"warnings":["PromQL info: a","no StoreAPIs matched"],`, `[]`), "PartialResult"},
		{200, vector("", four+`,"warnings":[{}]`), "PartialResult"},
		{200, vector(`"infos":["PromQL info: ignored histogram in max aggregation"],`, `[]`), "histogram_count"},
		{200, vector("", `[{"metric":{},"histogram":[1,{"count":"9","sum":"3"}]}]`), "histogram_count"},
		{200, vector("", `[{"value":[1]}]`), "UnexpectedReply"},
		{200, vector("", `[{"value":[1,null]}]`), "UnexpectedReply"},
		{200, vector("", `[{"values":[[1,"4"]]}]`), "UnexpectedReply"},
		{200, vector("", `[{"value":[1,"+Inf"]}]`), "InvalidValue"},
		{200, vector("", `null`), "UnexpectedReply"},
		{200, vector("", four)[:60], "UnexpectedReply"},
		{200, vector("", `[]`) + vector("", four), "UnexpectedReply"},
		{200, `{"data":{"resultType":"vector","result":[]}}`, "UnexpectedReply"},
		{200, `{"status":"success","data":{"resultType":"scalar","result":[]}}`, "UnexpectedReply"},
		{200, `{"status":"success","data":{"resultType":"streams","result":[]}}`, "UnexpectedReply"},
		{200, `{"status":"error","data":{"resultType":"vector","result":[]}}`, "UnexpectedReply"},
		{200, `<html>Sign in</html>`, "UnexpectedReply"},
		{204, ``, "status 204"},
		{206, vector("", four), "status 206"},
		{422, `{"status":"error","errorType":"422"}`, "InvalidQuery"},
		{503, `{"status":"error","errorType":"timeout"}`, "its own time limit"},
		{429, `{"status":"error","errorType":"too_many_requests"}`, "Unavailable"},
	} {
		t.Run(c.body, func(t *testing.T) { conformance.Open(t, answering(t, c.status, c.body), nil).Fails(c.want) })
	}
	for _, beside := range []string{
		`"isPartial":false,"stats":{"seriesFetched":"1"},`, `"infos":["PromQL info: metric might not be a counter"],`,
		`"warnings":["PromQL info: metric might not be a counter"],`, `"warnings":null,`,
	} {
		conformance.Open(t, answering(t, 200, vector(beside, four)), nil).AwaitDepth(4, 0)
	}
}

func TestACounterThatComesTwiceIsAmbiguous(t *testing.T) {
	t.Parallel()
	twice := spec(serve(t, func(w http.ResponseWriter, r *http.Request) {
		result := `[{"value":[1,"0"]}]`
		if r.FormValue("query") == "done" {
			result = `[{"metric":{"a":"b"},"value":[1,"5"]},{"metric":{"a":"b"},"value":[1,"900"]}]`
		}
		_, _ = io.WriteString(w, vector("", result))
	}), "jobs")
	twice.Prometheus.Done = "done"
	conformance.Open(t, twice, nil).Fails("AmbiguousResult", "twice")
}

func TestAProxyThatTakesOnlyGET(t *testing.T) {
	t.Parallel()
	conformance.Open(t, spec(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.FormValue("query") != "a&b" {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		_, _ = io.WriteString(w, vector("", four))
	}), "a&b"), nil).AwaitDepth(4, 0)
}

func TestAQueryMayTakeAsLongAsTheTimeout(t *testing.T) {
	t.Parallel()
	reader := conformance.Open(t, spec(serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		select {
		case <-time.After(7 * time.Second):
			_, _ = io.WriteString(w, vector("", four))
		case <-r.Context().Done():
		}
	}), "jobs"), nil)
	reader.FailsWithin(time.Second, "Timeout", "sources[].timeout")
	reader.AwaitDepth(4, 0)
}
