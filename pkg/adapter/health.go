package adapter

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/weir-autoscaler/weir/internal/liveness"
)

const (
	// reviewEvery is how often the supervisor looks for workers that have fallen behind.
	reviewEvery = 2 * time.Second
	// withholdAfter is how long a decision may go unpublished before the one in status is disowned.
	withholdAfter = 15 * time.Second
	// stuckAfter is well beyond one job of a worker, whose requests each have 5 s.
	stuckAfter = time.Minute
)

// review has the Lease disown each decision that its worker cannot bring up to date. A live Lease
// would otherwise keep the last count fresh for ever.
func (s *supervisor) review() {
	var behind []string
	for key, w := range s.workers {
		stuck := w.mailbox.timer.Busy() > stuckAfter
		if stuck && !w.reportedStuck {
			klog.ErrorS(nil, "A Scaler's worker is stuck; its count is no longer served", "scaler", key)
			s.mu.RLock()
			scaler := s.scalers[key]
			s.mu.RUnlock()
			if scaler != nil {
				s.recorder.Event(scaler, corev1.EventTypeWarning, reasonInternalError,
					"Weir is stuck on this Scaler and leaves the count as it is; please report this with the adapter's log")
			}
		}
		w.reportedStuck = stuck
		if stuck || w.unpublished.Busy() > withholdAfter {
			behind = append(behind, key.String())
		}
	}
	s.member.Withhold(behind)
}

// checkLive fails if the supervisor is stuck, or most workers are. A restart for the sake of one
// Scaler would interrupt all the others, and again each time that it was taken up.
func (s *supervisor) checkLive() error {
	if busy := s.timer.Busy(); busy > liveness.Limit {
		return liveness.Stuck("the loop that assigns Scalers", busy)
	}
	workers, stuck := s.currentWorkers(), 0
	for _, w := range workers {
		if w.mailbox.timer.Busy() > liveness.Limit {
			stuck++
		}
	}
	if 2*stuck > len(workers) {
		return liveness.Stuck(fmt.Sprintf("the work for %d of %d Scalers", stuck, len(workers)), liveness.Limit)
	}
	return nil
}

// CheckLive says why this replica should be restarted, if so. No outage elsewhere fails it.
func (a *Adapter) CheckLive() error {
	if err := a.monitor.Check(); err != nil {
		return err
	}
	return a.supervisor.checkLive()
}
