package catalog

import (
	"context"

	"github.com/weir-autoscaler/weir/pkg/source"
)

func (a *authenticated) Watch(ctx context.Context, notify func()) bool {
	watcher, ok := a.opened.(source.Watcher)
	return ok && watcher.Watch(ctx, notify)
}

func (a *authenticated) Unwatch() {
	if watcher, ok := a.opened.(source.Watcher); ok {
		watcher.Unwatch()
	}
}

// Watch leaves out the supplement, as work reaches the broker first.
func (s *supplemented) Watch(ctx context.Context, notify func()) bool {
	watcher, ok := s.broker.(source.Watcher)
	return ok && watcher.Watch(ctx, notify)
}

func (s *supplemented) Unwatch() {
	if watcher, ok := s.broker.(source.Watcher); ok {
		watcher.Unwatch()
	}
}
