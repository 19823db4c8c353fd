package target

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// discoveryTTL is how late a newly installed CRD may be noticed.
const discoveryTTL = 4 * time.Second

// kinds finds the resource that serves a kind. It asks about one group at a time, so that a broken
// aggregated API affects only its own targets. client-go's RESTMapper would discover every group first,
// and does not say whether a kind has /scale. Its scale client looks that up with no context, so the
// lookup cannot be cancelled when it hangs.
type kinds struct {
	api rest.Interface

	mu     sync.Mutex
	recent map[schema.GroupVersion]discovered
}

type discovered struct {
	at        time.Time
	resources []metav1.APIResource
}

func (k *kinds) resourceOf(ctx context.Context, kind schema.GroupVersionKind) (schema.GroupVersionResource, error) {
	version := kind.GroupVersion()
	resources, err := k.discover(ctx, version)
	if err != nil {
		return schema.GroupVersionResource{}, err
	}
	i := slices.IndexFunc(resources, func(r metav1.APIResource) bool {
		return r.Kind == kind.Kind && !strings.Contains(r.Name, "/")
	})
	switch {
	case i < 0:
		err = errorf(ReasonUnknownKind, "the cluster has no kind %q in %q; install its CRD or correct spec.scaleTargetRef", kind.Kind, version)
	case !resources[i].Namespaced:
		err = errorf(ReasonNotScalable, "kind %q is not namespaced; name a workload in the Scaler's namespace", kind.Kind)
	case !slices.ContainsFunc(resources, func(r metav1.APIResource) bool { return r.Name == resources[i].Name+"/scale" }):
		err = errorf(ReasonNotScalable, "kind %q has no /scale subresource; name a kind that has, or add it to the CRD", kind.Kind)
	default:
		return version.WithResource(resources[i].Name), nil
	}
	return schema.GroupVersionResource{}, err
}

func (k *kinds) discover(ctx context.Context, version schema.GroupVersion) ([]metav1.APIResource, error) {
	k.mu.Lock()
	maps.DeleteFunc(k.recent, func(_ schema.GroupVersion, d discovered) bool { return time.Since(d.at) > discoveryTTL })
	cached, ok := k.recent[version]
	k.mu.Unlock()
	if ok {
		return cached.resources, nil
	}

	root := "/apis"
	if version.Group == "" {
		root = "/api"
	}
	var list metav1.APIResourceList
	if err := k.api.Get().AbsPath(root, version.String()).Do(ctx).Into(&list); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.recent[version] = discovered{at: time.Now(), resources: list.APIResources}
	return list.APIResources, nil
}
