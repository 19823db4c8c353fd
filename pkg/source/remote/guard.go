package remote

import (
	"errors"
	"runtime/debug"

	"k8s.io/klog/v2"
)

var errPanicked = errors.New("a source's client panicked")

// Guard runs work, and turns its panic into an error for Link.Explain. Every goroutine that
// a source starts needs it, or one odd reply could end the adapter and all scaling with it.
func Guard(work func()) (err error) {
	defer func() {
		if recover() != nil {
			// The panic's value is left out, as it may quote a reply.
			err = errPanicked
			klog.ErrorS(err, "Cannot read a source", "stack", string(debug.Stack()))
		}
	}()
	work()
	return nil
}
