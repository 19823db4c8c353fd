package pool

import (
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/weir-autoscaler/weir/pkg/shard"
)

// nodeIndex finds pods by their node; those that have none are under "".
const nodeIndex = "node"

// inventory watches every node and unfinished pod. That is expensive in a large cluster, so it is separate
// from the shared cache and runs only while a pool exists.
type inventory struct {
	lifetime context.Context
	core     rest.Interface
	changes  *triggers
	// running is nil while it is stopped.
	running *informers
}

type informers struct {
	nodes, pods toolscache.SharedIndexInformer
	watches     shard.Watches
	// failed is set once a list or a watch has been refused.
	failed  atomic.Bool
	started time.Time
	stop    context.CancelFunc
}

func newInventory(ctx context.Context, mgr manager.Manager, changes *triggers) (*inventory, error) {
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := coreclient.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	return &inventory{lifetime: ctx, core: core.RESTClient(), changes: changes}, nil
}

func (i *inventory) start() {
	if i.running != nil {
		return
	}
	ctx, stop := context.WithCancel(i.lifetime)
	run := &informers{started: time.Now(), stop: stop}
	unfinished := fields.AndSelectors(
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)),
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)),
	)
	run.nodes = run.watches.NewInformer(toolscache.NewListWatchFromClient(i.core, "nodes", "", fields.Everything()), &corev1.Node{}, 0, nil)
	run.pods = run.watches.NewInformer(toolscache.NewListWatchFromClient(i.core, "pods", "", unfinished), &corev1.Pod{}, 0, podIndexers())
	// These fail only on an informer that has been run.
	for _, informer := range []toolscache.SharedIndexInformer{run.nodes, run.pods} {
		_ = informer.SetTransform(trim)
		_ = informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *toolscache.Reflector, err error) {
			run.failed.Store(true)
			toolscache.DefaultWatchErrorHandler(ctx, r, err)
		})
	}
	_, _ = run.nodes.AddEventHandler(onChange(func(*node) { i.changes.nodeChanged() }, func(before, after *node) bool {
		return before.ready != after.ready || before.cordoned != after.cordoned || !equality.Semantic.DeepEqual(before.Node, after.Node)
	}))
	_, _ = run.pods.AddEventHandler(onChange(i.changes.podChanged, func(before, after *pod) bool {
		return before.node != after.node || before.unschedulable != after.unschedulable || before.starved != after.starved ||
			!before.DeletionTimestamp.Equal(after.DeletionTimestamp) || !equality.Semantic.DeepEqual(before.shape.Requests, after.shape.Requests)
	}))
	go run.nodes.RunWithContext(ctx)
	go run.pods.RunWithContext(ctx)
	i.running = run
}

func podIndexers() toolscache.Indexers {
	return toolscache.Indexers{
		toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc,
		nodeIndex:                 func(object any) ([]string, error) { return []string{object.(*pod).node}, nil },
	}
}

func (i *inventory) stop() {
	if i.running != nil {
		i.running.stop()
		i.running = nil
	}
}

// current says whether it has listed everything and is still watching.
func (i *inventory) current() bool {
	return i.running.nodes.HasSynced() && i.running.pods.HasSynced() && !i.running.watches.Stale()
}

// starting says that it may just need more time.
func (i *inventory) starting() bool {
	return !i.running.failed.Load() && time.Since(i.running.started) < reserveFor
}

func (i *inventory) nodes() []*node { return typed[*node](i.running.nodes.GetStore().List()) }

func (i *inventory) pods(index, key string) []*pod {
	pods, _ := i.running.pods.GetIndexer().ByIndex(index, key) // Both indexes exist.
	return typed[*pod](pods)
}

func typed[T any](objects []any) []T {
	list := make([]T, len(objects))
	for i, object := range objects {
		list[i] = object.(T)
	}
	return list
}

func onChange[T any](notify func(T), differ func(before, after T) bool) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { notify(object.(T)) },
		UpdateFunc: func(before, after any) {
			if differ(before.(T), after.(T)) {
				notify(after.(T))
			}
		},
		DeleteFunc: func(object any) {
			if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			if last, ok := object.(T); ok {
				notify(last)
			}
		},
	}
}
