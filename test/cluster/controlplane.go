package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/weir-autoscaler/weir/test/process"
	"github.com/weir-autoscaler/weir/test/programs"
)

const (
	defaultHPAPeriod = 15 * time.Second
	frontProxyUser   = "front-proxy-client"
)

// controllers leaves out the node controllers, which would evict the pods of nodes with no heartbeat.
var controllers = []string{
	"horizontalpodautoscaling", "deployment", "replicaset", "statefulset", "job",
	"serviceaccount", "garbagecollector", "namespace", "clusterrole-aggregation",
}

func (c *Cluster) runProgram(ctx context.Context, name string, ready func(context.Context) error, args ...string) (*process.Process, error) {
	path, err := programs.PathFor(ctx, name, c.options.Kubernetes)
	if err != nil {
		return nil, err
	}
	return c.run(ctx, name, process.Spec{Path: path, Args: args, Ready: ready})
}

func (c *Cluster) startEtcd(ctx context.Context) error {
	ports, err := process.Ports(2)
	if err != nil {
		return err
	}
	clients, peers := "http://"+process.Address(ports[0]), "http://"+process.Address(ports[1])
	c.EtcdURL = clients
	c.Etcd, err = c.runProgram(ctx, "etcd", process.Answers(http.DefaultClient, clients+"/health"),
		"--data-dir="+c.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers,
	)
	return err
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	port, err := process.Port()
	if err != nil {
		return err
	}
	c.address = process.Address(port)
	if c.ca, err = newAuthority(c.path("pki"), "ca"); err != nil {
		return err
	}
	serving, err := c.ca.issue("kube-apiserver")
	if err != nil {
		return err
	}
	// Whoever holds a certificate from this second authority may speak for any user.
	frontProxyCA, err := newAuthority(c.path("pki"), "front-proxy-ca")
	if err != nil {
		return err
	}
	frontProxy, err := frontProxyCA.issue(frontProxyUser)
	if err != nil {
		return err
	}
	tokenKey := c.path("pki", "service-accounts.key")
	if _, err := newKey(tokenKey); err != nil {
		return err
	}
	admin, err := c.User("admin", "system:masters")
	if err != nil {
		return err
	}
	c.Kubeconfig, c.Config = admin.Kubeconfig, admin.Config
	httpClient, err := rest.HTTPClientFor(c.Config)
	if err != nil {
		return err
	}

	c.APIServer, err = c.runProgram(ctx, "kube-apiserver", process.Answers(httpClient, c.Config.Host+"/readyz"), append([]string{
		"--etcd-servers=" + c.EtcdURL,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + strconv.Itoa(port),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file=" + serving.certFile, "--tls-private-key-file=" + serving.keyFile,
		"--client-ca-file=" + c.ca.certFile, "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + tokenKey, "--service-account-signing-key-file=" + tokenKey,
		"--requestheader-client-ca-file=" + frontProxyCA.certFile, "--requestheader-allowed-names=" + frontProxyUser,
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + frontProxy.certFile, "--proxy-client-key-file=" + frontProxy.keyFile,
		// No controller runs that would take the not-ready taint off a new node.
		"--disable-admission-plugins=TaintNodesByCondition",
		// Some distributions turn this on, and Weir's roles must suffice there too.
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
	}, c.options.APIServerArgs...)...)
	return err
}

func (c *Cluster) startControllerManager(ctx context.Context) error {
	args, err := c.componentArgs("system:kube-controller-manager")
	if err != nil {
		return err
	}
	args = append(args,
		"--controllers="+strings.Join(controllers, ","),
		// The HPA controller then asks for metrics with the rights it has in any cluster, and no more.
		"--use-service-account-credentials",
		"--horizontal-pod-autoscaler-sync-period="+cmp.Or(c.options.HPAPeriod, defaultHPAPeriod).String(),
	)
	ready := func(ctx context.Context) error {
		_, err := c.Clientset.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	}
	c.ControllerManager, err = c.runProgram(ctx, "kube-controller-manager", ready, append(args, c.options.ControllerManagerArgs...)...)
	return err
}

// RestartControllerManager replaces the controller manager by one with the HPAPeriod, QPS and
// ControllerManagerArgs of some options.
func (c *Cluster) RestartControllerManager(ctx context.Context, options Options) error {
	c.ControllerManager.Kill()
	c.options.HPAPeriod, c.options.QPS, c.options.ControllerManagerArgs = options.HPAPeriod, options.QPS, options.ControllerManagerArgs
	return c.startControllerManager(ctx)
}

func (c *Cluster) startScheduler(ctx context.Context) error {
	args, err := c.componentArgs("system:kube-scheduler")
	if err != nil {
		return err
	}
	c.Scheduler, err = c.runProgram(ctx, "kube-scheduler", nil, args...)
	return err
}

// componentArgs gives the flags that the controller manager and the scheduler share.
func (c *Cluster) componentArgs(user string) ([]string, error) {
	identity, err := c.User(user)
	if err != nil {
		return nil, err
	}
	args := []string{"--kubeconfig=" + identity.Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	if qps := c.options.QPS; qps > 0 {
		args = append(args, fmt.Sprintf("--kube-api-qps=%d", qps), fmt.Sprintf("--kube-api-burst=%d", 2*qps))
	}
	return args, nil
}
