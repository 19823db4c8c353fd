package pool

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	planner "github.com/weir-autoscaler/weir/pkg/pool"
)

const (
	// reserveFor is how long room is kept for a pod that has not appeared. It covers one HPA sync (15 s) and
	// the scheduler's longest backoff (10 s).
	reserveFor = 30 * time.Second
	// reclaimBackoff is how long no room is reclaimed for a member or pod after a reclaim did not help it.
	reclaimBackoff = time.Minute
	// ignorePendingFor is how long no room is kept for a pod that had room and still stayed Pending.
	ignorePendingFor = 10 * time.Minute
)

// memory is what is kept between a pool's plans. Losing it only restarts some timers.
type memory struct {
	uid         types.UID
	records     map[types.UID]*record
	waitingPods map[types.UID]*waitingPod
	writtenAt   time.Time
}

// record is what is kept of a member.
type record struct {
	shapes shapes
	// granted is the last grant, less overflow. The cache may not show it yet.
	granted int32
	// shortSince is when the member fell below granted or, since then, last gained a pod. running is the
	// number of pods that it runs.
	shortSince time.Time
	running    int32
	// awaitingAt is the grant at which it began to wait for room.
	awaitingAt known.Value[int32]
	restUntil  time.Time
	// explainedAt is when its grant's message last changed.
	explainedAt time.Time
	podCap      podCap
	// frozen says that the last plan could not tell it a new grant.
	frozen bool
}

func newRecord(published v1alpha1.PoolGrant, now time.Time) *record {
	return &record{granted: ptr.Deref(published.Replicas, 0) - published.Overflow, podCap: capOf(published, now)}
}

// late notes how many pods the member runs, and says whether it has long left its grant unused.
func (r *record) late(now time.Time, running int32) bool {
	switch {
	case running >= r.granted:
		r.shortSince = time.Time{}
	case r.shortSince.IsZero() || running > r.running:
		r.shortSince = now
	}
	r.running = running
	return !r.shortSince.IsZero() && now.Sub(r.shortSince) >= reserveFor
}

// planned records a grant. If reclaimed room did not appear, other pods stopped than were forecast, and
// reclaiming again at once would only restart more of them.
func (r *record) planned(now time.Time, want int32, grant planner.Grant) {
	r.granted = grant.Replicas - grant.Overflow
	if from, awaiting := r.awaitingAt.Get(); awaiting && grant.Share == from && grant.Share < want {
		r.restUntil = now.Add(reclaimBackoff)
	}
	r.awaitingAt = known.Value[int32]{}
	if grant.Share > r.granted {
		r.awaitingAt = known.Of(r.granted)
	}
}

// waitingPod is what is remembered about a Pending pod that belongs to no member and lacks room.
type waitingPod struct {
	prospect planner.Prospect
	since    time.Time
	// ignoreUntil is set for one that stayed Pending though it had room.
	ignoreUntil, restUntil time.Time
}

func (v *waitingPod) planned(now time.Time, prospect planner.Prospect) {
	switch {
	case prospect == planner.NoRoom && v.prospect == planner.RoomComing:
		v.restUntil = now.Add(reclaimBackoff)
	case prospect == planner.RoomFree && v.prospect == planner.RoomFree && now.Sub(v.since) >= reserveFor:
		v.ignoreUntil, prospect = now.Add(ignorePendingFor), planner.NoRoom
	}
	if prospect != v.prospect {
		v.prospect, v.since = prospect, now
	}
}

// outsiders returns the starved pods that members may have to yield to.
func (s *planRun) outsiders(starved []*pod) (outsiders []planner.Outsider) {
	waitingPods := make(map[types.UID]*waitingPod, len(starved))
	for _, p := range starved {
		v := s.waitingPods[p.UID]
		if v == nil {
			v = &waitingPod{}
		}
		waitingPods[p.UID] = v
		if !s.now.Before(v.ignoreUntil) {
			outsiders = append(outsiders, planner.Outsider{Name: string(p.UID), Shape: p.shape, TakesNothing: s.now.Before(v.restUntil)})
		}
	}
	s.waitingPods = waitingPods
	return outsiders
}
