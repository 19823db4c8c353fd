package liveness

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

// Transport is a wrapper for rest.Config.Wrap. It times what a client does between two reads of a
// watch, and with a list once it has come: that is where objects are decoded and stored.
func (m *Monitor) Transport(next http.RoundTripper) http.RoundTripper { return &transport{next, m} }

type transport struct {
	next    http.RoundTripper
	monitor *Monitor
}

// listKey finds, in a request's context, the Timer of the list that makes it.
type listKey struct{}

func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	timer, listing := request.Context().Value(listKey{}).(*Timer)
	if listing {
		timer.End() // This may be a retry.
	}
	response, err := t.next.RoundTrip(request)
	switch {
	case err != nil || response.StatusCode != http.StatusOK:
	case listing:
		response.Body = &timedBody{response.Body, timer, func() {}}
	case request.URL.Query().Get("watch") == "true":
		timer, remove := t.monitor.Add("the watch on " + request.URL.Path)
		response.Body = &timedBody{response.Body, timer, remove}
	}
	return response, err
}

type timedBody struct {
	io.ReadCloser
	timer  *Timer
	closed func()
}

func (b *timedBody) Read(into []byte) (int, error) {
	b.timer.End()
	defer b.timer.Begin()
	return b.ReadCloser.Read(into)
}

func (b *timedBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}

// NewInformerFunc is the type of the NewInformer option of controller-runtime's cache.
type NewInformerFunc = func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer

// Informers times the event handlers of the informers that next makes, and with Transport their lists.
func (m *Monitor) Informers(next NewInformerFunc) NewInformerFunc {
	return func(plain toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		source := toolscache.ToListerWatcherWithContext(plain)
		timed := &toolscache.ListWatch{
			WatchFuncWithContext: source.WatchWithContext,
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				timer, remove := m.Add(fmt.Sprintf("the list of %T", object))
				defer remove()
				return source.ListWithContext(context.WithValue(ctx, listKey{}, timer), options)
			},
		}
		return &informer{next(timed, object, resync, indexers), m, fmt.Sprintf("an event handler for %T", object)}
	}
}

type informer struct {
	toolscache.SharedIndexInformer
	monitor *Monitor
	name    string
}

func (i *informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(handler, toolscache.HandlerOptions{})
}

func (i *informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, options toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	timer, _ := i.monitor.Add(i.name) // Handlers last as long as the process.
	return i.SharedIndexInformer.AddEventHandlerWithOptions(timedHandler{handler, timer}, options)
}

type timedHandler struct {
	next  toolscache.ResourceEventHandler
	timer *Timer
}

func (h timedHandler) OnAdd(object any, initial bool) {
	h.timer.Begin()
	defer h.timer.End()
	h.next.OnAdd(object, initial)
}

func (h timedHandler) OnUpdate(before, after any) {
	h.timer.Begin()
	defer h.timer.End()
	h.next.OnUpdate(before, after)
}

func (h timedHandler) OnDelete(object any) {
	h.timer.Begin()
	defer h.timer.End()
	h.next.OnDelete(object)
}
