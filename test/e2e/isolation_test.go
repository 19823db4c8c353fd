package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/cluster"
	"github.com/weir-autoscaler/weir/test/fixture"
)

// removeLimit gives one field of spec the schema that it had in the first release.
func removeLimit(f *fixture.Fixture, resource, field, keyword string) {
	f.Helper()
	path := "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/" +
		strings.NewReplacer("[]", "/items", ".", "/properties/").Replace(field) + "/" + keyword
	f.Kubectl("patch", "crd", resource+".autoscaling.weir.dev", "--type=json", fmt.Sprintf(`--patch=[{"op":"remove","path":%q}]`, path))
}

// awaitPatched repeats a merge patch, as a changed schema takes a moment to apply.
func awaitPatched(f *fixture.Fixture, kind, name, patch string) {
	f.Helper()
	f.Eventually(name+" is patched", func() error {
		_, err := f.Cluster.Kubectl(f.Context(), "patch", kind, name, "--namespace="+f.Namespace, "--type=merge", "--patch="+patch)
		return err
	})
}

func TestAStoredObjectThatCannotBeDecodedFailsAlone(t *testing.T) {
	f := fixture.Private(t, cluster.Options{})
	weir, err := f.Cluster.InstallWeir(t.Context(), cluster.WeirOptions{})
	f.Check(err)
	sleeper, sound := f.NewApp("sleeper").Create(), f.NewApp("sound").Create()
	running := runningAt(f.NewApp("running"), 3)
	sleeper.AwaitAsleep()
	hpa := running.AwaitHPA()
	f.Check(f.Apply(`{apiVersion: autoscaling.weir.dev/v1alpha1, kind: CapacityPool, metadata: {name: gpus}, spec: {nodeSelector: {}, namespaces: [{name: a}]}}`))

	removeLimit(f, "scalers", "pace.up.step", "maximum")
	removeLimit(f, "scalers", "hpa.metrics[].pods.target.averageValue", "pattern")
	removeLimit(f, "capacitypools", "namespaces[].priority", "maximum")
	awaitPatched(f, "scaler", "sleeper", `{"spec":{"pace":{"up":{"step":9999999999}}}}`)
	awaitPatched(f, "scaler", "running",
		`{"spec":{"hpa":{"metrics":[{"type":"Pods","pods":{"metric":{"name":"m"},"target":{"type":"AverageValue","averageValue":"1e-999999999"}}}]}}}`)
	awaitPatched(f, "capacitypool", "gpus", `{"spec":{"namespaces":[{"name":"a","priority":9999999999}]}}`)
	f.Check(f.Cluster.InstallCRDs(t.Context()))
	// The fixture's own client could not decode these, should the test fail.
	t.Cleanup(func() {
		_, _ = f.Cluster.Kubectl(context.Background(), "delete", "scalers", "--all", "--namespace="+f.Namespace)
	})

	awaitSays := func(kind, name, conditions, field string) {
		f.Helper()
		f.Eventually(name+" names the field", func() error {
			return fixture.Contains(f.Kubectl("get", kind, name, "--output=jsonpath={"+conditions+"}"), "Undecodable", field)
		})
	}
	for name, field := range map[string]string{"sleeper": "spec.pace.up.step", "running": "spec.hpa.metrics[0].pods.target.averageValue"} {
		awaitSays("scaler", name, ".status.conditions", field)
		awaitSays("scaler", name, ".status.target.conditions", field)
		f.AwaitEvent("Scaler", name, "Undecodable", field)
		awaitPlugin(f, []string{"status"}, "sound", f.Namespace+"/"+name+" cannot be decoded", field)
		awaitPlugin(f, []string{"explain", name}, "cannot be decoded", field)
		awaitPluginFailure(f, []string{"doctor"}, field, "CapacityPool gpus cannot be decoded")
		f.Check(fixture.Contains(weir.Logs(1000), f.Namespace+"/"+name+" cannot be decoded"))
	}
	awaitSays("capacitypool", "gpus", ".status.conditions", "spec.namespaces[0].priority")

	// New processes meet them in their first list.
	_, err = weir.AddAdapter(t.Context())
	f.Check(err)
	_, err = weir.AddController(t.Context())
	f.Check(err)
	sleeper.HoldAt(2)
	running.HoldAt(5)
	sound.HoldAt(4)
	sound.AwaitReplicas(4)
	sleeper.StaysAt(0, fixture.HPAPeriod)
	running.StaysAt(3, fixture.HPAPeriod)
	// AwaitHPA would read the Scaler, with a client that spins on it.
	now := hpa.DeepCopy()
	f.Check(f.Get(hpa.Name, now))
	if now.UID != hpa.UID || len(now.Spec.Metrics) != 1 {
		t.Errorf("the HPA has become %+v", now)
	}
	for _, replica := range weir.Replicas() {
		f.Check(replica.Healthy(t.Context()))
	}

	awaitPatched(f, "scaler", "sleeper", `{"spec":{"pace":{"up":null}}}`)
	awaitPatched(f, "scaler", "running", `{"spec":{"hpa":null}}`)
	awaitPatched(f, "capacitypool", "gpus", `{"spec":{"namespaces":[{"name":"a"}]}}`)
	sleeper.AwaitReplicas(2)
	running.AwaitReplicas(5)
	f.Eventually("the pool is planned", func() error {
		return fixture.Contains(f.Kubectl("get", "capacitypool", "gpus"), "Planned")
	})
}

func TestACountThatCannotBeUpdatedIsNotServed(t *testing.T) {
	f := fixture.New(t)
	app := f.NewApp("resize")
	app.Scaler.Spec.Fallback = &v1alpha1.Fallback{Replicas: 4, After: v1alpha1.NewDuration(fixture.HPAPeriod)}
	runningAt(app, 2)
	neighbour := runningAt(f.NewApp("neighbour"), 2)
	f.Check(f.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [autoscaling.weir.dev], apiVersions: ["*"], operations: [UPDATE], resources: [scalers/status], resourceNames: [resize]}]
  validations: [{expression: "false", reason: Forbidden}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec:
  policyName: %[1]s
  validationActions: [Deny]
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}}
`, f.Namespace)))
	f.Eventually("the policy applies", func() error {
		return fixture.Contains(fmt.Sprint(f.Cluster.Client.Status().Update(t.Context(), app.Current(), client.DryRunAll)), "denied")
	})

	app.HoldAt(6)
	f.Eventually("the old count is refused", func() error {
		_, err := app.Metric(v1alpha1.MetricDesiredReplicas)
		return fixture.Contains(fmt.Sprint(err), "cannot update its status")
	})
	app.AwaitReplicas(4)
	neighbour.AwaitMetric(v1alpha1.MetricDesiredReplicas, 2)
	awaitPlugin(f, []string{"status"}, "PublishFailed")

	f.Kubectl("delete", "validatingadmissionpolicy,validatingadmissionpolicybinding", f.Namespace)
	app.AwaitReplicas(6)
}

func TestANamespaceThatIsForbiddenStopsNoOther(t *testing.T) {
	forbidden := fixture.Private(t, cluster.Options{})
	c := forbidden.Cluster
	_, err := c.Kubectl(t.Context(), "apply", "--kustomize=manifests/overlays/namespaced")
	forbidden.Check(err)
	flag := []string{"--namespaces=default," + forbidden.Namespace}
	_, err = c.RunWeir(t.Context(), cluster.WeirOptions{AdapterArgs: flag, ControllerArgs: flag})
	forbidden.Check(err)
	late := forbidden.NewApp("resize").Create()
	forbidden.Eventually("the refusal names the cause", func() error {
		_, err := late.Metric(v1alpha1.MetricDesiredReplicas)
		return fixture.Contains(fmt.Sprint(err), "may not watch", forbidden.Namespace)
	})
	served := fixture.On(t, c)
	served.Namespace = "default"
	runningAt(served.NewApp("resize"), 2)

	forbidden.Kubectl("apply", "--filename=manifests/components/namespace-access/bindings.yaml")
	late.HoldAt(2)
	late.AwaitReplicas(2)
	late.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue)
}
