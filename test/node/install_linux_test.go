package node

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/fixture"
	"github.com/weir-autoscaler/weir/test/process"
)

const adapterPort = "10250"

// The security context is what OpenShift's admission adds. The certificate's rotation starts after
// 100 s, and its steps are 20 s apart.
var installValues = fmt.Sprintf(`
priorityClassName: system-cluster-critical
nodeSelector: {kubernetes.io/hostname: node}
tolerations: [{key: CriticalAddonsOnly, operator: Exists}]
adapter:
  port: %[2]s
  resources: {limits: {memory: 500M}}
  podSpec: {securityContext: {runAsUser: %[1]d, fsGroup: %[1]d}}
controller:
  extraArgs: [--certificate-lifetime=200s]
  resources: {limits: {memory: null}}
  podSpec: {securityContext: {runAsUser: %[1]d, fsGroup: %[1]d}}
`, assignedUser, adapterPort)

func TestAFreshInstall(t *testing.T) {
	t.Parallel()
	c := newCluster(t, currentImage)
	b := c.startBroker(t)
	c.install(t, checkout+"/charts/weir", currentVersion, installValues, 2)
	resize := c.newQueue(t, b, "resize")
	scaleResize := func(t *testing.T, most int) {
		c.scale(t, "resize", fmt.Sprintf("maxReplicas: %d, idleAfter: 5s, pace: {down: {window: 5s}}, sources: [{%s, policy: {threshold: {perReplica: 1}}}]", most, resize.source()))
	}
	scaleResize(t, 3)
	c.awaitMetric(t, "resize", v1alpha1.MetricPending, 0)
	// A Scaler has no metrics for a moment after an edit, so the rotation follows one that is left alone.
	c.scale(t, "idle", "maxReplicas: 1, sources: [{"+c.newQueue(t, b, "idle").source()+"}]")
	c.awaitMetric(t, "idle", v1alpha1.MetricPending, 0)
	finishRotation := c.followRotation(t, "idle")

	t.Run("runs as the user that it is assigned", func(t *testing.T) {
		check(t, fixture.Equal(fmt.Sprint(c.weirUsers(t)), fmt.Sprint(slices.Repeat([]string{fmt.Sprint(assignedUser, ":0")}, 4))))
	})
	t.Run("sets Go's memory limit from the container's, or else the node's", func(t *testing.T) {
		var node corev1.Node
		check(t, c.client.Get(t.Context(), client.ObjectKey{Name: nodeName}, &node))
		check(t, fixture.Equal(c.goMemoryLimit(t, "weir-adapter"), 400e6))
		check(t, fixture.Equal(c.goMemoryLimit(t, "weir-controller"), float64(node.Status.Allocatable.Memory().Value()/100*80)))
	})
	t.Run("wakes, grows, lets a message finish after SIGTERM, and sleeps", func(t *testing.T) {
		check(t, resize.publish(1, time.Hour))
		resize.awaitEvents(t, "started", 1)
		check(t, resize.publish(2, time.Hour))
		resize.awaitEvents(t, "started", 3)
		c.awaitApp(t, "resize", 3)

		scaleResize(t, 2)
		resize.awaitEvents(t, "started SIGTERM", 1)
		check(t, b.conn.Publish("release", nil))
		resize.awaitEvents(t, "started SIGTERM finished", 1)
		resize.awaitEvents(t, "finished", 3)
		c.awaitApp(t, "resize", 0)
	})
	t.Run("reads each pod at its own address", func(t *testing.T) {
		c.deploy(t, "web", "web", 1)
		c.scale(t, "web", "minReplicas: 1, maxReplicas: 3, sources: [{pods: {port: web, inFlight: requests_in_flight}, policy: {threshold: {perReplica: 2}}}]")
		first := c.awaitApp(t, "web", 1)[0]
		c.holdRequests(t, first, 5)
		for i, pod := range c.awaitApp(t, "web", 3) {
			c.holdRequests(t, pod, 1<<i)
		}
		c.awaitMetric(t, "web", v1alpha1.MetricPending, 5+1+2+4)
	})
	t.Run("rotates its certificate through the Secret's volume", finishRotation)
	t.Run("uninstalls", c.uninstall)
}

func (c *testCluster) httpClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: c.dial, DisableKeepAlives: true}}
}

func (c *testCluster) goMemoryLimit(t *testing.T, name string) float64 {
	pod := must(c.pods(weirNamespace, name))(t)[0]
	text := must(process.Get(t.Context(), c.httpClient(), "http://"+pod.Status.PodIP+":8080/metrics"))(t)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	for _, series := range must(parser.TextToMetricFamilies(strings.NewReader(text)))(t)["go_gc_gomemlimit_bytes"].GetMetric() {
		return series.GetGauge().GetValue()
	}
	t.Fatalf("%s does not report its memory limit", pod.Name)
	return 0
}

// holdRequests keeps requests in flight on a pod until the test ends.
func (c *testCluster) holdRequests(t *testing.T, pod corev1.Pod, count int) {
	for range count {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+pod.Status.PodIP+":8080/hold", nil))(t)
		response, err := c.httpClient().Do(request)
		check(t, err)
		t.Cleanup(func() { _ = response.Body.Close() })
	}
}

func (c *testCluster) apiService() (*apiregistrationv1.APIService, error) {
	var service apiregistrationv1.APIService
	return &service, c.client.Get(context.Background(), client.ObjectKey{Name: "v1beta1.external.metrics.k8s.io"}, &service)
}

// followRotation checks Weir's certificate from now on. The function that it returns waits until a whole rotation has passed.
func (c *testCluster) followRotation(t *testing.T, scaler string) (finish func(*testing.T)) {
	first, adapters := must(c.apiService())(t).Spec.CABundle, must(c.pods(weirNamespace, "weir-adapter"))(t)
	stopAsking := throughout(t, "a metric request succeeds", 100*time.Millisecond, func() error {
		_, err := c.metric(scaler, v1alpha1.MetricDesiredReplicas)
		return err
	})
	// The API server keeps its connection, and so would not notice a wrong certificate for a long time.
	stopConnecting := throughout(t, "each adapter's certificate is trusted", 500*time.Millisecond, func() error {
		service, err := c.apiService()
		for _, pod := range adapters {
			err = errors.Join(err, c.handshake(pod, service.Spec.CABundle))
		}
		return err
	})
	return func(t *testing.T) {
		defer stopAsking()
		defer stopConnecting()
		eventually(t, "only a new authority is trusted", func() error {
			bundle := must(c.apiService())(t).Spec.CABundle
			if bytes.Count(bundle, []byte("BEGIN")) != 1 || bytes.Contains(first, bundle) {
				return errors.New("the first still is")
			}
			return nil
		})
		for _, pod := range adapters {
			check(t, c.client.Get(t.Context(), client.ObjectKeyFromObject(&pod), &pod))
			check(t, fixture.Equal(pod.Status.ContainerStatuses[0].RestartCount, 0))
		}
	}
}

func (c *testCluster) handshake(adapter corev1.Pod, bundle []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := c.dial(ctx, "tcp", net.JoinHostPort(adapter.Status.PodIP, adapterPort))
	if err != nil {
		return err
	}
	defer conn.Close()
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(bundle)
	return tls.Client(conn, &tls.Config{RootCAs: trusted, ServerName: "weir-adapter." + weirNamespace + ".svc", MinVersion: tls.VersionTLS12}).HandshakeContext(ctx)
}

func (c *testCluster) uninstall(t *testing.T) {
	kubectl := func(args ...string) string { return must(c.tool(t.Context(), "", "kubectl", args...))(t) }
	// Paused, so that any change from here on is the uninstall's.
	kubectl("annotate", "scaler/web", "--namespace="+appNamespace, "autoscaling.weir.dev/paused=3")
	c.awaitMetric(t, "web", v1alpha1.MetricDesiredReplicas, 3)
	c.awaitApp(t, "web", 3)

	must(c.tool(t.Context(), "", "helm", "uninstall", "weir", "--namespace="+weirNamespace))(t)
	eventually(t, "Weir's processes and its API have gone", func() error {
		if _, err := c.apiService(); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the APIService is there"), err)
		}
		_, _, err := c.api.Clientset.Discovery().ServerGroupsAndResources()
		return errors.Join(err, fixture.Equal(len(c.weirUsers(t)), 0))
	})
	counts := kubectl("get", "deployments", "--namespace="+appNamespace, "--output=jsonpath={range .items[*]}{.metadata.name}={.spec.replicas} {end}")
	check(t, fixture.Equal(counts, "idle=0 nats=1 resize=0 web=3 "))
	check(t, fixture.Contains(kubectl("get", "scalers", "--namespace="+appNamespace), "resize", "web"))
	// An API that is registered and not served would hold this up for ever.
	kubectl("delete", "namespace", weirNamespace, "--timeout="+patience.String())
}
