package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/diff"
	"sigs.k8s.io/yaml"

	"github.com/weir-autoscaler/weir/test/cluster"
	"github.com/weir-autoscaler/weir/test/fixture"
)

func TestTheChartGivesTheSameObjectsAsKustomize(t *testing.T) {
	t.Parallel()
	sh := shellInCheckout(t)
	for folder, values := range map[string]string{"manifests": "", "manifests/overlays/namespaced": "namespaces: [default]"} {
		chart := sh.run("helm", "template", "weir", "charts/weir", "--namespace="+cluster.WeirNamespace, "--values="+sh.scratch(values))
		expectSameObjects(sh, chart, sh.run("kubectl", "kustomize", folder))
	}
}

// expectSameObjects allows for what Helm does differently: it makes the namespace itself,
// and must be told to keep the CRDs.
func expectSameObjects(sh shell, chart, kustomized string) {
	sh.Helper()
	got, want := sh.objects(chart), sh.objects(kustomized)
	delete(want, "Namespace//"+cluster.WeirNamespace)
	for key, object := range want {
		if object.GetKind() == "CustomResourceDefinition" {
			sh.check(unstructured.SetNestedField(object.Object, "keep", "metadata", "annotations", "helm.sh/resource-policy"))
		}
		if got[key] == nil {
			sh.Errorf("the chart lacks %s; is it time for `make generate`?", key)
		} else if difference := diff.Diff(object, got[key]); difference != "" {
			sh.Errorf("the chart's %s differs; is it time for `make generate`?\n%s", key, difference)
		}
		delete(got, key)
	}
	for key := range maps.Keys(got) {
		sh.Errorf("only the chart has %s", key)
	}
}

const everyValue = `
image: {repository: registry.example.com/weir, tag: v9, pullPolicy: Always, pullSecrets: [registry]}
namespaces: [default]
metricsAPI: custom
deletionCost: true
adapter:
  replicas: null
  extraArgs: [-v=2]
  resources: {limits: {memory: 1Gi}}
  podAnnotations: {note: "a: b"}
  podSpec: {nodeSelector: {pool: system}}
controller: {replicas: 3}
certManager: {enabled: true}
serviceMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true}
dashboard: {enabled: true}
networkPolicy:
  enabled: true
  apiServers: [{ipBlock: {cidr: 192.0.2.0/28}}]
  scrapers: [{namespaceSelector: {matchLabels: {team: monitoring}}}]
`

func TestEveryChartValueTakesEffect(t *testing.T) {
	f, sh := fixture.New(t), shellInCheckout(t)
	rendered := sh.run("helm", "template", "weir", "charts/weir", "--namespace="+f.Namespace, "--values="+sh.scratch(everyValue))
	objects, in := sh.objects(rendered), "/"+f.Namespace+"/"
	for key, parts := range map[string][]string{
		"Deployment" + in + "weir-adapter": {
			"image: registry.example.com/weir:v9", "imagePullPolicy: Always", "- name: registry", "- --namespaces=default", "- -v=2",
			"memory: 1Gi", "cpu: 100m", "note: 'a: b'", "pool: system", "\nspec:\n  selector:",
		},
		"Deployment" + in + "weir-controller":    {"replicas: 3", "- --namespaces=default", "- --metrics-api=custom", "- --issue-certificate=false"},
		"RoleBinding/default/weir-deletion-cost": {"namespace: " + f.Namespace},
		"Certificate" + in + "weir-adapter":      {"secretName: weir-adapter-tls", "- weir-adapter." + f.Namespace + ".svc", "name: weir-authority"},
		"Issuer" + in + "weir-authority":         {"secretName: weir-authority"},
		"ServiceMonitor" + in + "weir":           {"release: prometheus", "honorLabels: true"},
		"PrometheusRule" + in + "weir":           {"alert: WeirNoAdapter", "{{ $labels.namespace }}"},
		"ConfigMap" + in + "weir-dashboard":      {`"uid": "weir"`},
		"NetworkPolicy" + in + "weir-adapter":    {"cidr: 192.0.2.0/28", "team: monitoring", "port: https"},
	} {
		text, err := yaml.Marshal(objects[key])
		f.Check(err)
		if err := fixture.Contains(string(text), parts...); err != nil {
			t.Errorf("%s: %v", key, err)
		}
	}
	if objects["Secret"+in+"weir-adapter-tls"] != nil || objects["ClusterRoleBinding//weir-deletion-cost"] != nil || strings.Contains(rendered, cluster.WeirNamespace) {
		t.Error("the chart has the Secret that cert-manager makes, a right over all namespaces, or the default namespace")
	}
	for key, object := range objects {
		// The cluster has neither cert-manager nor the Prometheus Operator.
		if group := object.GroupVersionKind().Group; group != "cert-manager.io" && group != "monitoring.coreos.com" {
			if err := applyDry(f, object); err != nil {
				t.Errorf("%s: %v", key, err)
			}
		}
	}
}

func TestTheChartRefusesBadValuesByName(t *testing.T) {
	t.Parallel()
	sh := shellInCheckout(t)
	for values, name := range map[string]string{
		"namespace: [shop]":                               "namespace",
		`namespaces: ["shop,other"]`:                      "namespaces",
		"metricsAPI: both":                                "metricsAPI",
		"adapter: {replicas: 0}":                          "replicas",
		"adapter: {port: 443}":                            "port",
		"adapter: {port: 8080}":                           "port",
		"controller: {port: 10250}":                       "port",
		"tolerations: [{key: a, efect: NoSchedule}]":      "efect",
		"certManager: {issuerRef: {kind: ClusterIssuer}}": "issuerRef",
	} {
		_, err := sh.try("helm", "template", "weir", "charts/weir", "--values="+sh.scratch(values))
		if err := fixture.Contains(fmt.Sprint(err), "schema", name); err != nil {
			t.Errorf("%s: %v", values, err)
		}
	}
}
