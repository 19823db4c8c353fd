package e2e

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/weir-autoscaler/weir/test/cluster"
	"github.com/weir-autoscaler/weir/test/fixture"
)

type renderedChart map[string]*unstructured.Unstructured

func renderChart(sh shell, args ...string) renderedChart {
	sh.Helper()
	return sh.objects(sh.run("helm", append([]string{"template", "weir", "charts/weir", inWeirSystem}, args...)...))
}

// decodeRendered fails, as the API server does, on a number or a boolean where text belongs.
func decodeRendered[T any](sh shell, chart renderedChart, key string) (object T) {
	sh.Helper()
	if chart[key] == nil {
		sh.Fatalf("the chart has no %s", key)
	}
	sh.check(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(chart[key].Object, &object, true))
	return object
}

func (chart renderedChart) pod(sh shell, process string) corev1.PodTemplateSpec {
	sh.Helper()
	return decodeRendered[appsv1.Deployment](sh, chart, "Deployment/weir-system/weir-"+process).Spec.Template
}

func expectDeepEqual[T any](sh shell, what string, got, want T) {
	sh.Helper()
	if !reflect.DeepEqual(got, want) {
		sh.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestTheChartLeavesTheUserToOpenShift(t *testing.T) {
	t.Parallel()
	sh := shellInCheckout(t)
	chart := renderChart(sh)
	for _, process := range []string{"adapter", "controller"} {
		spec := chart.pod(sh, process).Spec
		pod, container := spec.SecurityContext, spec.Containers[0].SecurityContext
		if pod.RunAsUser != nil || pod.RunAsGroup != nil || pod.FSGroup != nil || container.RunAsUser != nil || !*pod.RunAsNonRoot {
			t.Errorf("the %s must name no user or group, and refuse root: %v, %v", process, pod, container)
		}
	}
}

func TestTheChartTakesATagThatLooksLikeANumber(t *testing.T) {
	t.Parallel()
	sh := shellInCheckout(t)
	inFile := func(tag string) string { return "--values=" + sh.scratch("image: {tag: "+tag+"}") }
	for arg, want := range map[string]string{
		"--set=image.tag=20261225": "20261225", inFile("20261225"): "20261225", inFile("20261225171500"): "20261225171500",
		"--set=image.tag=20261225171500123": "20261225171500123", "--set=image.tag=0": "0", "--set=image.tag=1.10": "1.10",
		"--set=image.tag=007": "007", inFile(`"1.10"`): "1.10", inFile("null"): "dev",
	} {
		expectDeepEqual(sh, arg, renderChart(sh, arg).pod(sh, "adapter").Spec.Containers[0].Image, "weir:"+want)
	}
	// The last is a commit's short name.
	for _, tag := range []string{"1.10", "20261225171500123", "1234e56"} {
		_, err := sh.try("helm", "template", "weir", "charts/weir", inFile(tag))
		if err := fixture.Contains(fmt.Sprint(err), "image.tag", "put it in quotes"); err != nil {
			t.Errorf("%s: %v", tag, err)
		}
	}
}

func TestTheChartTakesNumbersAndBooleansWhereTextBelongs(t *testing.T) {
	t.Parallel()
	sh := shellInCheckout(t)
	chart := renderChart(sh, "--set=controller.podAnnotations.build=20261225", "--values="+sh.scratch(`
image: {pullSecrets: [1234567]}
namespaces: [20261225]
deletionCost: true
nodeSelector: {system: true}
tolerations: [{key: system, value: true, tolerationSeconds: 60}]
adapter:
  podAnnotations: {prometheus.io/scrape: true, prometheus.io/port: 8080, sidecar.istio.io/inject: false}
controller:
  podSpec:
    nodeSelector: {generation: 7}
    affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: cores, operator: Gt, values: [4]}]}]}}}
    dnsConfig: {options: [{name: ndots, value: 2}]}
    securityContext: {runAsUser: 1000680000}
certManager: {enabled: true, issuerRef: {name: 2026}}
serviceMonitor: {enabled: true, labels: {scrape: true}}
prometheusRule: {enabled: true, labels: {team: 1234567}}
networkPolicy: {enabled: true, scrapers: [{namespaceSelector: {matchLabels: {monitoring: true}}}]}
`))
	adapter, controller := chart.pod(sh, "adapter"), chart.pod(sh, "controller")
	expectDeepEqual(sh, "annotations", adapter.Annotations, map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "8080", "sidecar.istio.io/inject": "false"})
	expectDeepEqual(sh, "annotation from --set", controller.Annotations["build"], "20261225")
	expectDeepEqual(sh, "pull secret", adapter.Spec.ImagePullSecrets[0].Name, "1234567")
	expectDeepEqual(sh, "toleration", adapter.Spec.Tolerations, []corev1.Toleration{{Key: "system", Value: "true", TolerationSeconds: new(int64(60))}})
	expectDeepEqual(sh, "adapter's nodes", adapter.Spec.NodeSelector, map[string]string{"system": "true"})
	expectDeepEqual(sh, "controller's nodes", controller.Spec.NodeSelector, map[string]string{"system": "true", "generation": "7"})
	expectDeepEqual(sh, "user", *controller.Spec.SecurityContext.RunAsUser, 1000680000)
	sh.check(fixture.Contains(fmt.Sprint(adapter.Spec.Containers[0].Args), "--namespaces=20261225"))
	decodeRendered[rbacv1.RoleBinding](sh, chart, "RoleBinding/20261225/weir-adapter-scalers")
	decodeRendered[rbacv1.RoleBinding](sh, chart, "RoleBinding/20261225/weir-deletion-cost")
	decodeRendered[networkingv1.NetworkPolicy](sh, chart, "NetworkPolicy/weir-system/weir-adapter")
	expectDeepEqual(sh, "monitor's label", chart["ServiceMonitor/weir-system/weir"].GetLabels()["scrape"], "true")
	expectDeepEqual(sh, "rule's label", chart["PrometheusRule/weir-system/weir"].GetLabels()["team"], "1234567")
	issuer, _, err := unstructured.NestedString(chart["Certificate/weir-system/weir-adapter"].Object, "spec", "issuerRef", "name")
	sh.check(err)
	expectDeepEqual(sh, "issuer", issuer, "2026")
}

func TestTheChartPlacesBothProcessesOrEachByItself(t *testing.T) {
	t.Parallel()
	sh := shellInCheckout(t)
	chart := renderChart(sh, "--set=priorityClassName=high,nodeSelector.pool=system,tolerations[0].key=system,adapter.priorityClassName=highest,controller.nodeSelector.zone=a")
	placement := func(process string) string {
		spec := chart.pod(sh, process).Spec
		return fmt.Sprintln(spec.PriorityClassName, spec.NodeSelector, spec.Tolerations[0].Key)
	}
	expectDeepEqual(sh, "adapter", placement("adapter"), "highest map[pool:system] system\n")
	expectDeepEqual(sh, "controller", placement("controller"), "high map[zone:a] system\n")
}

func TestTheChartsMemoryDefaultsGiveWayToTheUsers(t *testing.T) {
	t.Parallel()
	sh := shellInCheckout(t)
	for resources, want := range map[string]string{
		"{}":                               "128Mi to 768Mi",
		"{limits: {cpu: 0.5}}":             "128Mi to 768Mi",
		"{requests: {memory: 800M}}":       "800M to 768Mi",
		"{requests: {memory: 1.5Gi}}":      "1536Mi to 0",
		"{requests: {memory: 2000000000}}": "2G to 0",
		"{limits: {memory: 100Mi}}":        "100Mi to 100Mi",
		"{limits: {memory: null}}":         "128Mi to 0",
		"{limits: null}":                   "128Mi to 0",
	} {
		got := renderChart(sh, "--values="+sh.scratch("adapter: {resources: "+resources+"}")).pod(sh, "adapter").Spec.Containers[0].Resources
		expectDeepEqual(sh, resources, fmt.Sprint(got.Requests.Memory(), " to ", got.Limits.Memory()), want)
	}
}

func TestTheChartMovesTheAdaptersPort(t *testing.T) {
	t.Parallel()
	sh := shellInCheckout(t)
	chart := renderChart(sh, "--set=adapter.port=10250")
	container := chart.pod(sh, "adapter").Spec.Containers[0]
	flags := slices.DeleteFunc(container.Args, func(arg string) bool { return !strings.HasPrefix(arg, "--secure-port") })
	expectDeepEqual(sh, "flags", flags, []string{"--secure-port=10250"})
	target := decodeRendered[corev1.Service](sh, chart, "Service/weir-system/weir-adapter").Spec.Ports[0].TargetPort
	expectDeepEqual(sh, "the Service's target", container.Ports[0], corev1.ContainerPort{Name: target.StrVal, ContainerPort: 10250})
}

func TestTheManualsNetworkPolicyAdmitsKonnectivity(t *testing.T) {
	t.Parallel()
	sh := shellInCheckout(t)
	examples := slices.DeleteFunc(yamlBlock.FindAllStringSubmatch(sh.read("docs/install.md"), -1), func(block []string) bool {
		return !strings.Contains(block[1], "apiServers:")
	})
	if len(examples) == 0 {
		t.Fatal("docs/install.md has no example of networkPolicy.apiServers")
	}
	matches := func(selector *metav1.LabelSelector, key, value string) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		sh.check(err)
		return parsed.Matches(labels.Set{key: value})
	}
	for _, example := range examples {
		rules := decodeRendered[networkingv1.NetworkPolicy](sh, renderChart(sh, "--values="+sh.scratch(example[1])), "NetworkPolicy/weir-system/weir-adapter").Spec.Ingress
		peers := rules[slices.IndexFunc(rules, func(rule networkingv1.NetworkPolicyIngressRule) bool { return rule.Ports[0].Port.StrVal == "https" })].From
		admits := func(namespace, label string) bool {
			return slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
				return matches(peer.NamespaceSelector, corev1.LabelMetadataName, namespace) && matches(peer.PodSelector, label, "konnectivity-agent")
			})
		}
		expectDeepEqual(sh, "GKE's agents", admits("kube-system", "k8s-app"), true)
		expectDeepEqual(sh, "AKS's agents", admits("kube-system", "app"), true)
		expectDeepEqual(sh, "a pod with their label elsewhere", admits("shop", "app"), false)
	}
}

// test/node does the same from the released chart.
func TestHelmUpgradesAfterTheAdapterWasScaled(t *testing.T) {
	f, sh := fixture.Private(t, cluster.Options{}), shellInCheckout(t)
	sh.env = append(sh.env, "KUBECONFIG="+f.Cluster.Kubeconfig)
	upgrade := func(want string, args ...string) (notes string) {
		t.Helper()
		notes = sh.run("helm", append([]string{"upgrade", "weir", "charts/weir", inWeirSystem}, args...)...)
		f.Check(fixture.Equal(f.Kubectl("get", "deployment", "weir-adapter", "weir-controller", inWeirSystem, "--output=jsonpath={.items[*].spec.replicas}"), want))
		return notes
	}

	sh.run("helm", "install", "weir", "charts/weir", inWeirSystem, "--create-namespace")
	f.Kubectl("scale", "deployment/weir-adapter", inWeirSystem, "--replicas=5")
	f.Check(fixture.Contains(upgrade("5 2", "--reuse-values", "--set=image.tag=1"), "weir-adapter keeps the 5 replicas", "adapter.forceReplicas=true"))

	// A count that only Helm has set still follows the values.
	f.Kubectl("patch", "deployment/weir-adapter", inWeirSystem, `--patch={"spec":{"replicas":4}}`)
	upgrade("4 3", "--set=controller.replicas=3")
	upgrade("2 2", "--reset-values", "--set=adapter.forceReplicas=true", "--force-conflicts")
	if notes := upgrade("3 2", "--set=adapter.replicas=3"); strings.Contains(notes, "keeps") {
		t.Errorf("the notes speak of a count that was kept: %s", notes)
	}

	// This is how Helm 3 applies. What it changes once must still follow the values after that.
	f.Kubectl("scale", "deployment/weir-adapter", inWeirSystem, "--replicas=6")
	upgrade("6 3", "--server-side=false", "--set=controller.replicas=3")
	upgrade("6 4", "--server-side=false", "--set=controller.replicas=4")
}
