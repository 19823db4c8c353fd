package adapter

import (
	"context"
	"fmt"
	"time"

	"github.com/weir-autoscaler/weir/pkg/source"
)

const (
	reasonSourcePanicked = "SourcePanicked"
	// panicBackoff is how long a source keeps failing after a panic, so that the failure has time to show in
	// status.
	panicBackoff = 5 * time.Second
)

// guardedSource keeps a panic in a source to its own Scaler. The source then fails for panicBackoff,
// and is opened anew. Like any source, it is not called concurrently.
type guardedSource struct {
	open func() source.Source
	// report is called while the panicking stack can still be seen.
	report func(*source.Error)
	name   string

	// opened is nil until the first Read, and after a panic.
	opened  source.Source
	failure *source.Error
	failed  time.Time
	// pollOnly is set once a watch has panicked. Polls can still wake the workload.
	pollOnly bool
}

func (g *guardedSource) Read(ctx context.Context) (reading source.Reading, err error) {
	if g.failure != nil && time.Since(g.failed) < panicBackoff {
		return source.Reading{}, g.failure
	}
	if g.opened == nil && !g.try("opened", func() { g.opened = g.open() }) || !g.try("read", func() { reading, err = g.opened.Read(ctx) }) {
		g.Close()
		return source.Reading{}, g.failure
	}
	return reading, err
}

func (g *guardedSource) Watch(ctx context.Context, notify func()) (watching bool) {
	g.useWatcher(func(watcher source.Watcher) { watching = watcher.Watch(ctx, notify) })
	return watching
}

func (g *guardedSource) Unwatch() { g.useWatcher(source.Watcher.Unwatch) }

func (g *guardedSource) useWatcher(use func(source.Watcher)) {
	if watcher, ok := g.opened.(source.Watcher); ok && !g.pollOnly && !g.try("watched", func() { use(watcher) }) {
		g.pollOnly = true
		g.Close()
	}
}

func (g *guardedSource) Close() {
	if opened := g.opened; opened != nil {
		g.opened = nil
		g.try("closed", opened.Close)
	}
}

func (g *guardedSource) try(being string, call func()) (ok bool) {
	defer func() {
		// The panic's value is left out, as it may quote a reply.
		if recover() != nil {
			g.failed, g.failure = time.Now(), &source.Error{
				Reason:  reasonSourcePanicked,
				Message: fmt.Sprintf("Weir's client panicked as source %q was %s; please report this with the adapter's log", g.name, being),
			}
			g.report(g.failure)
		}
	}()
	call()
	return true
}
