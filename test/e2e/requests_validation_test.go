package e2e

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/test/fixture"
)

func TestAPodsSourceThatCannotWorkIsRefused(t *testing.T) {
	f := fixture.New(t)
	const (
		awake      = "minReplicas: 1, "
		perReplica = ", policy: {concurrency: {perReplica: 10}}"
		gauge      = "pods: {port: 80, inFlight: active}"
	)
	for _, c := range []struct{ spec, source, refusal string }{
		{awake, gauge + perReplica, ""},
		{"peekEvery: 5m, ", gauge + perReplica, ""},
		{"", "pods: {port: http, inFlight: active, gateway: {selector: {a: b}, port: 80, waiting: queued}}" + perReplica, ""},
		{"", gauge + perReplica + "}, {name: jobs, jetStream: {url: nats, stream: a, consumer: b}", ""},
		{"", "redisList: {address: redis, keys: [a]}, supplement: {pods: {port: 80, done: total}}", ""},
		{awake, "pods: {port: 80, waiting: queued, done: total}", ""},
		{awake, "pods: {port: 80, done: total}, policy: {concurrency: {perSecond: 5}}", ""},

		{"", gauge + perReplica, "never wake"},
		{awake, gauge, "policy.concurrency"},
		{awake, gauge + ", policy: {concurrency: {perSecond: 5}}", "pods.done"},
		{awake, "pods: {port: 80, done: total}" + perReplica, "pods.inFlight"},
		{"", "redisList: {address: redis, keys: [a]}, supplement: {" + gauge + "}, policy: {drain: {}}", "neither arrivals nor completions"},
		{"", "redisList: {address: redis, keys: [a]}", ""},
		{awake, gauge + ", policy: {concurrency: {}}", "exactly one of perReplica and perSecond"},
		{awake, gauge + ", policy: {concurrency: {perReplica: 1, panicWindow: 2m}}", "panicWindow"},
		{awake, "pods: {port: 80}" + perReplica, "at least one of"},
		{awake, "pods: {port: 70000, inFlight: active}" + perReplica, "pods.port"},
		{awake, `pods: {port: "80", inFlight: active}` + perReplica, "without quotes"},
		{awake, `pods: {port: 80, inFlight: "sum(active)"}` + perReplica, "pods.inFlight"},
		{awake, "pods: {port: 80, inFlight: active, path: metrics}" + perReplica, "pods.path"},
		{awake, "pods: {port: 80, inFlight: active, mode: Service}" + perReplica, "service.name"},
	} {
		text := fmt.Sprintf("apiVersion: autoscaling.weir.dev/v1alpha1\nkind: Scaler\nmetadata: {name: web}\n"+
			"spec: {scaleTargetRef: {name: web}, maxReplicas: 5, %ssources: [{%s}]}", c.spec, c.source)
		scaler := &unstructured.Unstructured{}
		f.Check(yaml.Unmarshal([]byte(text), &scaler.Object))
		scaler.SetNamespace(f.Namespace)
		err := f.Cluster.Client.Create(t.Context(), scaler, client.DryRunAll, client.FieldValidation("Strict"))
		if (err == nil) != (c.refusal == "") || fixture.Contains(fmt.Sprint(err), c.refusal) != nil {
			t.Errorf("got %v, want the refusal %q, for:\n%s", err, c.refusal, text)
		}
	}
}
