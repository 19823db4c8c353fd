// Package cause holds a reason with its message, as a condition or an Event shows them. It imports nothing.
package cause

// Cause says why something is so. It holds no secret, and no part of a remote reply.
type Cause struct {
	// Reason is one word, such as "StreamNotFound".
	Reason string
	// Message names the object, what is wrong and the next step.
	Message string
}

// New returns a Cause.
func New(reason, message string) Cause { return Cause{Reason: reason, Message: message} }
