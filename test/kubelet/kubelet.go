// Package kubelet stands in for the kubelets of a cluster that has no containers. It makes the pods
// on its nodes Ready after a start-up delay, runs their workers in this process or their commands as
// local processes, and ends them gracefully. It writes only to its own nodes and to the pods bound to them.
//
// It may import Kubernetes clients, test/worker, test/process and test/programs.
package kubelet

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/weir-autoscaler/weir/test/worker"
)

// StartupAnnotation on a pod gives the time from its creation until it is Ready, such as "10s".
const StartupAnnotation = "test.weir.dev/startup"

// Kubelet runs the pods of any number of nodes.
type Kubelet struct {
	// Ledger records the life of every pod in the cluster.
	Ledger *Ledger
	// Fleet chooses the worker for an image, and holds each workload's controls and records.
	Fleet *worker.Fleet

	client    kubernetes.Interface
	logDir    string
	addresses addresses
	stop      context.CancelFunc
	running   sync.WaitGroup

	mu    sync.Mutex
	nodes map[string]bool
	pods  map[types.UID]*podRun
}

// Start begins to watch pods, with no nodes yet. The output of their processes goes below logDir.
// The context bounds only the start.
func Start(ctx context.Context, client kubernetes.Interface, logDir string) (*Kubelet, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	k := &Kubelet{
		Ledger: &Ledger{pods: map[types.UID]*Life{}}, Fleet: worker.NewFleet(),
		client: client, logDir: logDir, stop: stop, nodes: map[string]bool{}, pods: map[types.UID]*podRun{},
	}
	informer := coreinformers.NewPodInformer(client, corev1.NamespaceAll, 0, nil)
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(pod any) { k.observe(life, pod.(*corev1.Pod)) },
		UpdateFunc: func(before, after any) {
			// A StatefulSet reuses names, so after a gap in the watch an update can hide a deletion.
			if before.(*corev1.Pod).UID != after.(*corev1.Pod).UID {
				k.forget(before.(*corev1.Pod))
			}
			k.observe(life, after.(*corev1.Pod))
		},
		DeleteFunc: func(pod any) {
			if missed, ok := pod.(cache.DeletedFinalStateUnknown); ok {
				pod = missed.Obj
			}
			k.forget(pod.(*corev1.Pod))
		},
	})
	if err == nil {
		k.running.Go(func() { informer.RunWithContext(life) })
		if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			err = errors.New("the stand-in kubelet could not list pods")
		}
	}
	if err != nil {
		k.Stop()
		return nil, err
	}
	return k, nil
}

// Stop kills every worker and process, and leaves the nodes and pods as they are.
func (k *Kubelet) Stop() {
	k.stop()
	k.running.Wait()
}

func (k *Kubelet) observe(ctx context.Context, pod *corev1.Pod) {
	created := k.Ledger.observe(pod, time.Now())

	k.mu.Lock()
	defer k.mu.Unlock()
	run := k.pods[pod.UID]
	if run == nil {
		if !k.nodes[pod.Spec.NodeName] {
			return
		}
		ctx, abandon := context.WithCancel(ctx)
		run = &podRun{kubelet: k, pod: pod, created: created, abandon: abandon, deleted: make(chan time.Duration, 1)}
		k.pods[pod.UID] = run
		k.running.Go(func() { run.live(ctx) })
	}
	if grace := pod.DeletionGracePeriodSeconds; grace != nil {
		select {
		case run.deleted <- time.Duration(*grace) * time.Second:
		default:
		}
	}
}

func (k *Kubelet) forget(pod *corev1.Pod) {
	k.Ledger.end(pod.UID, time.Now())

	k.mu.Lock()
	defer k.mu.Unlock()
	if run := k.pods[pod.UID]; run != nil {
		run.abandon()
		delete(k.pods, pod.UID)
	}
}
