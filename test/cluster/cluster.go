// Package cluster runs a real Kubernetes control plane on loopback, with no containers: etcd, the API
// server, the controller manager and the scheduler. It is used in layers: Start gives the control
// plane, InstallCRDs adds Weir's API, StartKubelet makes pods run, and InstallWeir adds Weir itself.
//
// It may import Kubernetes clients, Weir's API types and the other packages under test. It runs Weir
// only as a built binary, so any package's tests may import it.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/kubelet"
	"github.com/weir-autoscaler/weir/test/process"
)

// Options adjusts a cluster. The zero value gives Kubernetes' own defaults.
type Options struct {
	// Dir holds data, credentials and logs, which are kept until the next cluster starts there. By default
	// it is a temporary folder that Stop removes.
	Dir string
	// Kubeconfig is where to keep the administrator's kubeconfig while the cluster runs; by default in Dir.
	Kubeconfig string
	// Kubernetes is the version to run, such as "1.30"; by default $WEIR_KUBERNETES, or else the newest.
	Kubernetes string
	// HPAPeriod is the HPA controller's sync period; 15 seconds by default.
	HPAPeriod time.Duration
	// QPS raises the requests a second that the scheduler and each controller may make.
	QPS int
	// APIServerArgs and ControllerManagerArgs are further flags, which win over the built-in ones.
	APIServerArgs, ControllerManagerArgs []string
}

// Cluster is a running control plane. Its clients are an administrator's, with no rate limit.
type Cluster struct {
	Dir        string
	Kubeconfig string
	Config     *rest.Config
	Clientset  kubernetes.Interface
	Client     client.WithWatch

	Etcd, APIServer, ControllerManager, Scheduler *process.Process
	// EtcdURL takes no credentials.
	EtcdURL string

	// Kubelet and Weir are nil until they are started.
	Kubelet *kubelet.Kubelet
	Weir    *Weir

	options Options
	kubectl string
	ca      *authority
	address string // of the API server

	mu       sync.Mutex
	cleanups []func()
}

// Start brings up a control plane and waits until it serves. The context bounds only that wait.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c := &Cluster{options: options}
	for _, step := range []func(context.Context) error{
		c.makeDir, c.findKubectl, c.startEtcd, c.startAPIServer, c.placeKubeconfig, c.connect, c.startScheduler, c.startControllerManager,
	} {
		if err := step(ctx); err != nil {
			c.Stop()
			return nil, fmt.Errorf("starting the local cluster: %w", err)
		}
	}
	return c, nil
}

// Stop ends everything that was started through the cluster, last first.
func (c *Cluster) Stop() {
	c.mu.Lock()
	cleanups := c.cleanups
	c.cleanups = nil
	c.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

// OnStop has Stop run a function, before it ends anything that was started earlier.
func (c *Cluster) OnStop(cleanup func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, cleanup)
}

func (c *Cluster) connect(context.Context) (err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiregistrationv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	if c.Clientset, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: scheme})
	return err
}

// run starts a process that logs under the cluster's folder and ends with the cluster.
func (c *Cluster) run(ctx context.Context, name string, spec process.Spec) (*process.Process, error) {
	spec.Log = c.path("logs", name+".log")
	p, err := process.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	c.OnStop(p.Kill) // The data is thrown away, so a graceful stop would only cost time.
	return p, nil
}
