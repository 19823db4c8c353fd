package scale

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir-autoscaler/weir/pkg/controller/view"
	"github.com/weir-autoscaler/weir/pkg/target"
)

const (
	firstRetry = 250 * time.Millisecond
	// failuresToReport keeps one lost request out of status.
	failuresToReport = 3
)

// failures are the writes of a count that have failed in a row.
type failures struct {
	count int
	at    time.Time
	err   error
}

func (f *failures) add(now time.Time, err error) { *f = failures{f.count + 1, now, err} }

// retryAfter is how much longer the next write must wait.
func (f *failures) retryAfter(now time.Time, grows bool) time.Duration {
	if f.count == 0 {
		return 0
	}
	return max(f.at.Add(min(firstRetry<<min(f.count-1, 10), longestBackoff(grows))).Sub(now), 0)
}

// trouble returns the reason and message of the ScaleFailed condition, or nothing.
func (f *failures) trouble(workload fmt.Stringer) (reason, message string) {
	overridden, isOverridden := errors.AsType[*target.Error](f.err)
	switch {
	case isOverridden:
		return overridden.Reason, overridden.Message
	case view.Refused(f.err):
		return "ScaleRefused", view.Clip(fmt.Sprintf("the API server refuses the replica count of %s; check the admission policies and Weir's RBAC: %v", workload, f.err))
	case f.count >= failuresToReport:
		return "ScaleError", view.Clip(fmt.Sprintf("writing the replica count of %s keeps failing; check the API server and its admission webhooks: %v", workload, f.err))
	}
	return "", ""
}
