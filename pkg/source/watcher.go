package source

import "context"

// Watcher is a Source whose system can tell of the next arrival, so that a sleeping
// workload need not wait for a poll. Its methods are not called during a Read, and Close
// ends a watch too.
type Watcher interface {
	// Watch follows a Read that found nothing. It asks for notify to be called once, when work
	// may have arrived or the watch is lost, and reports whether the watch is in place. While
	// one stands it changes nothing, so call it after each such Read. notify must not block.
	Watch(ctx context.Context, notify func()) bool
	// Unwatch ends the watch, if any. A call that is under way may still come.
	Unwatch()
}
