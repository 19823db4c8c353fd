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
	// patience is how long room is kept for a pod that does not come. It outlasts a sync of
	// the HPA and the scheduler's longest backoff together.
	patience = 30 * time.Second
	// respite is how long nothing is taken back for one that the last take-back did not help.
	respite = time.Minute
	// neglect is how long no room is kept for a pod that had room and stayed Pending.
	neglect = 10 * time.Minute
)

// memory is what is kept between a pool's plans. Losing it only restarts some timers.
type memory struct {
	uid       types.UID
	records   map[types.UID]*record
	vigils    map[types.UID]*vigil
	writtenAt time.Time
}

// record is what is kept of a member.
type record struct {
	shapes shapes
	// granted is the last grant, less overflow. The cache may not show it yet.
	granted int32
	// shortSince is since when it has run fewer pods than that and gained none; running is how many.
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
	return !r.shortSince.IsZero() && now.Sub(r.shortSince) >= patience
}

// planned takes note of a grant. Room that was promised and did not come means that other
// pods stopped than were forecast, and trying again at once would only churn them.
func (r *record) planned(now time.Time, want int32, grant planner.Grant) {
	r.granted = grant.Replicas - grant.Overflow
	if from, awaiting := r.awaitingAt.Get(); awaiting && grant.Share == from && grant.Share < want {
		r.restUntil = now.Add(respite)
	}
	r.awaitingAt = known.Value[int32]{}
	if grant.Share > r.granted {
		r.awaitingAt = known.Of(r.granted)
	}
}

// vigil is what is kept of a pod of no member that waits for room.
type vigil struct {
	prospect planner.Prospect
	since    time.Time
	// ignoreUntil is set for one that stayed Pending though it had room.
	ignoreUntil, restUntil time.Time
}

func (v *vigil) planned(now time.Time, prospect planner.Prospect) {
	switch {
	case prospect == planner.NoRoom && v.prospect == planner.RoomComing:
		v.restUntil = now.Add(respite)
	case prospect == planner.RoomFree && v.prospect == planner.RoomFree && now.Sub(v.since) >= patience:
		v.ignoreUntil, prospect = now.Add(neglect), planner.NoRoom
	}
	if prospect != v.prospect {
		v.prospect, v.since = prospect, now
	}
}

// outsiders returns the starved pods that members may have to yield to.
func (s *sitting) outsiders(starved []*pod) (outsiders []planner.Outsider) {
	vigils := make(map[types.UID]*vigil, len(starved))
	for _, p := range starved {
		v := s.vigils[p.UID]
		if v == nil {
			v = &vigil{}
		}
		vigils[p.UID] = v
		if !s.now.Before(v.ignoreUntil) {
			outsiders = append(outsiders, planner.Outsider{Name: string(p.UID), Shape: p.shape, TakesNothing: s.now.Before(v.restUntil)})
		}
	}
	s.vigils = vigils
	return outsiders
}
