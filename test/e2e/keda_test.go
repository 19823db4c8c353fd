package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/cluster"
	"github.com/weir-autoscaler/weir/test/fixture"
	"github.com/weir-autoscaler/weir/test/natsserver"
)

func TestTheAPIServerTakesEveryImportedScaler(t *testing.T) {
	f := fixture.New(t)
	// The sample also has what cannot be carried over, so the command fails after it has printed.
	scalers, notes, _ := tryPlugin(f, "import", "-f", "../../internal/plugin/keda/testdata/keda.yaml")
	f.Check(fixture.Contains(notes, "could not be carried over in full"))
	applied, err := f.Cluster.KubectlWithInput(f.Context(), scalers, "apply", "--dry-run=server", "--filename=-")
	f.Check(err)
	f.Check(fixture.Equal(strings.Count(applied, " created"), 7))
}

// scaledObjectCRD is as much of KEDA as an import from the cluster needs.
const scaledObjectCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scaledobjects.keda.sh}
spec:
  group: keda.sh
  scope: Namespaced
  names: {kind: ScaledObject, plural: scaledobjects}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// importAndTakeOver follows the manual's steps. KEDA's operator is not run: the test makes the HPA
// that it would, and the other adapter serves that HPA's metric.
func importAndTakeOver(f *fixture.Fixture, other *cluster.OtherAdapter) {
	awaitPluginFailure(f, []string{"import"}, "this cluster has no ScaledObject API")
	f.Check(f.Apply(scaledObjectCRD))
	f.Check(f.Cluster.AwaitCRDs(f.Context()))

	app := f.NewApp("resize")
	app.Deployment.Spec.Replicas = new(int32(1))
	app.HoldAt(3)
	f.Create(app.Deployment)
	broker, err := url.Parse(app.Queue.URL)
	f.Check(err)
	f.Check(f.Apply(fmt.Sprintf(`
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: resize}
spec:
  scaleTargetRef: {name: resize}
  pollingInterval: 1
  triggers:
  - type: nats-jetstream
    metadata: {natsServerMonitoringEndpoint: "%s:8222", account: $G, stream: resize, consumer: %s, lagThreshold: "10"}
`, broker.Hostname(), natsserver.ConsumerName)))

	// The import assumes the usual client port, and says to check it.
	imported := strings.Replace(runPlugin(f, "import"), ":4222", ":"+broker.Port(), 1)
	f.Check(f.Apply(imported))
	app.AwaitDesired(3)
	app.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "DryRun")
	app.StaysAt(1, fixture.HPAPeriod)

	// KEDA's HPA runs more than the backlog now needs, as it does for five minutes after a peak.
	other.Serve("s0-nats-jetstream-resize", 40)
	f.Check(f.Apply(fmt.Sprintf(`
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: keda-hpa-resize
  ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: resize, controller: true, uid: %s}]
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 100
  metrics:
  - {type: External, external: {metric: {name: s0-nats-jetstream-resize}, target: {type: AverageValue, averageValue: "10"}}}
`, f.Kubectl("get", "scaledobject", "resize", "-o", "jsonpath={.metadata.uid}"))))
	app.AwaitReplicas(4)
	awaitPlugin(f, []string{"explain", "resize"}, "In this dry run, Weir would run 3", `HPA "keda-hpa-resize" of ScaledObject "resize"`, "wants 4")
	awaitPlugin(f, []string{"doctor"}, "belongs to Service other/other-adapter, so Weir's HPAs read an Object metric", "ok APIService "+customAPI)

	f.Kubectl("patch", "scaler", "resize", "--type=merge", "-p", `{"spec":{"dryRun":false}}`)
	awaitPluginFailure(f, []string{"doctor"}, `Fix: delete ScaledObject "resize"`)
	f.Kubectl("delete", "scaledobject", "resize")
	// The garbage collector learns of a new kind only within 30 seconds.
	f.Kubectl("delete", "hpa", "keda-hpa-resize", "--ignore-not-found")
	app.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "GeneratedHPA")
	awaitPlugin(f, []string{"explain", "resize"}, "Weir wants 4", "(1 to 100 replicas) wants 4")
	awaitPlugin(f, []string{"doctor"}, "answered a request for the count of Scaler "+f.Namespace+"/resize")
	app.StaysAt(4, 3*fixture.HPAPeriod)
	app.HoldAt(6)
	app.AwaitReplicas(6)
	if counts := app.Counts(); !slices.IsSorted(counts) {
		f.Fatalf("the count dipped: %v", counts)
	}
}
