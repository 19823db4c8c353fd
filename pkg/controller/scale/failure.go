package scale

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/internal/reconciling"
	"github.com/weir-autoscaler/weir/internal/targetstatus"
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

// problem returns the cause of the ScaleFailed condition, or the zero Cause.
func (f *failures) problem(workload fmt.Stringer) cause.Cause {
	overridden, isOverridden := errors.AsType[*target.Error](f.err)
	switch {
	case isOverridden:
		return cause.New(overridden.Reason, overridden.Message)
	case reconciling.Refused(f.err):
		return cause.New("ScaleRefused", targetstatus.Clip(fmt.Sprintf("the API server refuses the replica count of %s; check the admission policies and Weir's RBAC: %v", workload, f.err)))
	case f.count >= failuresToReport:
		return cause.New("ScaleError", targetstatus.Clip(fmt.Sprintf("writing the replica count of %s keeps failing; check the API server and its admission webhooks: %v", workload, f.err)))
	}
	return cause.Cause{}
}
