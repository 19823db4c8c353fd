// Package reconciling is how Weir's controllers run a reconcile: its time limit, what follows an error,
// and the guard that keeps a slow object from using up the workers. It may import controller-runtime.
package reconciling

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Timeout is the longest that one Scaler's reconcile may take.
const Timeout = 30 * time.Second

// CacheLag is how long to wait for the cache after a write. Its event usually comes first.
const CacheLag = 200 * time.Millisecond

// Refused reports whether the API server has turned a write down, as it will again. An
// admission webhook or policy may choose any of these codes.
func Refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// Outcome ends a reconcile. Losing a race with another writer is routine, not an error.
func Outcome(requeueAfter time.Duration, err error) (reconcile.Result, error) {
	switch {
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return reconcile.Result{RequeueAfter: CacheLag}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: requeueAfter}, nil
}
