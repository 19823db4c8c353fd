// Package source says what one reading of one system is. Each system has a package
// below this one. This one does no I/O, so that the pure packages may import it.
package source

import (
	"context"

	"github.com/weir-autoscaler/weir/internal/cause"
)

// Source reads one queue. Reading never consumes a message, joins a group or
// creates anything.
type Source interface {
	// Read returns whole figures or an error: a partial or doubtful reply is an
	// error, never a zero. It connects when it needs to, and is not called concurrently.
	Read(ctx context.Context) (Reading, error)
	// Close releases the source's share of its connection.
	Close()
}

// Error is a failure to read that is fit to show in a condition: it holds no secret
// and no part of a remote reply's body. Other errors are never shown.
type Error cause.Cause

func (e *Error) Error() string { return e.Message }
