package decode

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// reply is a server that gives one answer to everything.
type reply string

func (r reply) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(string(r)))}, nil
}

func clientOf(t testing.TB, server http.RoundTripper) *rest.RESTClient {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	client, err := rest.RESTClientFor(&rest.Config{
		Host: "http://127.0.0.1:1/proxied", APIPath: "/apis", Transport: server, QPS: -1,
		ContentConfig: rest.ContentConfig{GroupVersion: &v1alpha1.GroupVersion, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion()},
	})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func guarded(body string) http.RoundTripper { return Transport(func(string) {})(reply(body)) }

func scaler(name, spec, status string) string {
	return fmt.Sprintf(`{"apiVersion":"autoscaling.weir.dev/v1alpha1","kind":"Scaler",
		"metadata":{"namespace":"shop","name":%q,"uid":"12345678-1234-1234-1234-1e2345678901","resourceVersion":"7"},
		"spec":{"scaleTargetRef":{"name":"web"},"maxReplicas":9%s},"status":{"owner":"a"%s}}`, name, spec, status)
}

func metric(value string) string {
	return `,"hpa":{"metrics":[{"type":"Pods","pods":{"target":{"averageValue":` + value + `}}}]}`
}

func TestAnUndecodableObjectFailsAlone(t *testing.T) {
	for _, c := range []struct{ spec, status, says string }{
		{`,"pace":{"up":{"step":9999999999}}`, "", "spec.pace.up.step is 9999999999, but it must be a whole number"},
		{`,"minReplicas":1.0000000001`, "", "spec.minReplicas is 1.0000000001, but it must be a whole number"},
		{metric(`"1e-999999999"`), "", `spec.hpa.metrics[0].pods.target.averageValue is "1e-999999999"`},
		{metric(`" 1E999999999"`), "", "exponent"},
		{metric(`"1e1.5"`), "", "must be a quantity"},
		{metric(`"` + strings.Repeat("7", 1<<20) + `Ki"`), "", "at most 64 characters"},
		{`,"idleAfter":"soon","sources":{}`, "", "(and 1 more); correct it with kubectl -n shop edit scaler bad"},
		{`,"sources":[{"pods":{"port":9999999999}}]`, "", "spec.sources[0].pods.port"},
		{"", `,"conditions":[{"lastTransitionTime":"2026-01-01t00:00:00z"}]`, "status.conditions[0].lastTransitionTime"},
	} {
		bad, good := scaler("bad", c.spec, c.status), scaler("good", metric(`"1e3"`), `,"message":"1e-999999999"`)
		check := func(way string, got ...v1alpha1.Scaler) {
			t.Helper()
			for _, s := range got {
				message, found := Fault(&s)
				if found != (s.Name == "bad") || found && (!strings.Contains(message, c.says) || !strings.Contains(message, "shop/bad") || len(message) > 400) {
					t.Errorf("%s: %s has the fault %q; want only bad to have one, with %q", way, s.Name, message, c.says)
				}
				if s.Spec.ScaleTargetRef.Name != "web" || s.ResourceVersion != "7" || s.Status.Owner != "a" || len(s.Status.Conditions) > 0 {
					t.Errorf("%s: the rest of %s is %+v", way, s.Name, s)
				}
			}
		}

		var list v1alpha1.ScalerList
		err := clientOf(t, guarded(`{"apiVersion":"autoscaling.weir.dev/v1alpha1","kind":"ScalerList","metadata":{"continue":"x"},"items":[`+bad+","+good+"]}")).
			Get().Resource("scalers").Do(t.Context()).Into(&list)
		if err != nil || len(list.Items) != 2 || list.Continue != "x" {
			t.Fatalf("the list has %d items: %v", len(list.Items), err)
		}
		check("list", list.Items...)

		var one v1alpha1.Scaler
		if err := clientOf(t, guarded(bad)).Put().Namespace("shop").Resource("scalers").Name("bad").SubResource("status").Do(t.Context()).Into(&one); err != nil {
			t.Fatal(err)
		}
		check("update", one)

		const expired = `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","code":410}}`
		events, err := clientOf(t, guarded(`{"type":"ADDED","object":`+bad+"}\n"+`{"type":"MODIFIED","object":`+good+"}"+expired)).
			Get().Namespace("shop").Resource("scalers").Param("watch", "true").Watch(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		check("watch", *(<-events.ResultChan()).Object.(*v1alpha1.Scaler), *(<-events.ResultChan()).Object.(*v1alpha1.Scaler))
		if last := <-events.ResultChan(); last.Type != watch.Error || last.Object.(*metav1.Status).Code != http.StatusGone {
			t.Errorf("the watch ends with %+v", last)
		}
		events.Stop()
	}
}

func TestAStoredMarkIsIgnored(t *testing.T) {
	stored := strings.Replace(scaler("good", "", ""), `"metadata":{`, `"metadata":{"annotations":{"`+faultAnnotation+`":"old"},`, 1)
	var got v1alpha1.Scaler
	err := clientOf(t, guarded(stored)).Get().Namespace("shop").Resource("scalers").Name("good").Do(t.Context()).Into(&got)
	if message, found := Fault(&got); err != nil || found {
		t.Errorf("got the fault %q and the error %v", message, err)
	}
}

func TestCheckQuantitiesLooksOnlyAtQuantities(t *testing.T) {
	for document, says := range map[string]string{
		`{"spec":{"behavior":{"scaleUp":{"tolerance":"1e-999999999"}}}}`: "spec.behavior.scaleUp.tolerance",
		`{"spec":{"behavior":{"scaleUp":{"Tolerance":1e-999999999}}}}`:   "spec.behavior.scaleUp.Tolerance",
		`{"metadata":{"name":"1e999999"},"spec":{"maxReplicas":"many"}}`: "",
	} {
		err := CheckQuantities([]byte(document), &autoscalingv2.HorizontalPodAutoscaler{})
		if (err == nil) != (says == "") || err != nil && !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", document, err, says)
		}
	}
}

// BenchmarkWatch is the cost of one event, as client-go decodes it with and without the transport.
func BenchmarkWatch(b *testing.B) {
	const events = 100
	condition := `{"type":"Ready","status":"True","reason":"Ready","message":"the generated HPA scales Deployment web","lastTransitionTime":"2026-01-01T00:00:00Z"}`
	stream := strings.Repeat(`{"type":"MODIFIED","object":`+scaler("good", metric(`"1"`), `,"conditions":[`+strings.Repeat(condition+",", 15)+condition+"]")+"}\n", events)
	for name, server := range map[string]http.RoundTripper{"plain": reply(stream), "guarded": guarded(stream)} {
		b.Run(name, func(b *testing.B) {
			client := clientOf(b, server)
			for b.Loop() {
				opened, err := client.Get().Resource("scalers").Param("watch", "true").Watch(b.Context())
				if err != nil {
					b.Fatal(err)
				}
				for range events {
					<-opened.ResultChan()
				}
				opened.Stop()
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*events), "µs/event")
		})
	}
}
