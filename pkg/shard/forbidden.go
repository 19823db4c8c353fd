package shard

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
)

// ReasonForbidden is the reason of a condition whose message comes from CheckNamespace.
const ReasonForbidden = "NamespaceForbidden"

// informerKey finds, in a request's context, the trackedWatcher that makes it.
type informerKey struct{}

// PerNamespace returns a wrapper for the rest.Config of a cache that watches each of the namespaces
// apart. With it, a watch that is forbidden fails CheckNamespace for its namespace, and makes
// nothing else stale. Only its requests show which namespace an informer is for.
func PerNamespace(namespaces []string) func(http.RoundTripper) http.RoundTripper {
	return func(next http.RoundTripper) http.RoundTripper { return &namespaceTransport{next, namespaces} }
}

type namespaceTransport struct {
	next       http.RoundTripper
	namespaces []string
}

func (t *namespaceTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *namespaceTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if informer, ok := request.Context().Value(informerKey{}).(*trackedWatcher); ok {
		steps := strings.Split(request.URL.Path, "/")
		if n := len(steps); n > 3 && steps[n-3] == "namespaces" && slices.Contains(t.namespaces, steps[n-2]) {
			informer.scope.Store(&scope{namespace: steps[n-2], resource: steps[n-1]})
		}
	}
	return t.next.RoundTrip(request)
}

// scope is what one informer watches.
type scope struct{ namespace, resource string }

// CheckNamespace says why the cache cannot be trusted for one namespace, if so.
func (w *Watches) CheckNamespace(namespace string) error {
	w.mu.RLock()
	defer w.mu.RUnlock()
	var resources []string
	for _, refused := range w.forbidden {
		if refused.namespace == namespace {
			resources = append(resources, refused.resource)
		}
	}
	if len(resources) == 0 {
		return nil
	}
	slices.Sort(resources)
	return fmt.Errorf("Weir may not watch %s in namespace %q, so it changes nothing there; restore its RoleBindings, or take the namespace off --namespaces", //nolint:staticcheck // Weir is a name
		strings.Join(resources, ", "), namespace)
}

func (t *trackedWatcher) tag(ctx context.Context) context.Context {
	t.watches.started.Store(true)
	return context.WithValue(ctx, informerKey{}, t)
}

// confine reports whether err is a Forbidden error for a single namespace, and if so records it.
func (t *trackedWatcher) confine(err error) bool {
	refused := t.scope.Load()
	// A kind that was first asked for later, and never seen, fails only the Scalers that need it.
	if refused == nil || !apierrors.IsForbidden(err) || !t.essential && len(t.store.ListKeys()) == 0 {
		return false
	}
	w := t.watches
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, known := w.forbidden[t]; !known {
		klog.ErrorS(err, "Cannot watch a namespace; serving the others", "namespace", refused.namespace)
	}
	if w.forbidden == nil {
		w.forbidden = map[*trackedWatcher]scope{}
	}
	w.forbidden[t] = *refused
	delete(w.closed, t)
	return true
}

func (w *Watches) allow(informer *trackedWatcher) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.forbidden, informer)
}
