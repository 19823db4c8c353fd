package shard

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
)

// State is what is known of a replica.
type State int

const (
	// Unknown means that this process cannot tell: its view is stale, or it has not
	// yet watched the Lease for long enough.
	Unknown State = iota
	// Live means that the replica has lately been seen to renew its Lease.
	Live
	// Dead means that the replica's Lease has lapsed, or that it has none.
	Dead
)

// Liveness says whether a replica's decisions are fresh.
type Liveness struct {
	State State
	// Since is when a Dead replica was found so, or when a Live one last ceased to be Dead or
	// Unknown, by this process's clock. It is zero for one that was seen to join and never to fail.
	Since time.Time
}

// rememberGone is how long the time of a replica's end is kept.
const rememberGone = time.Hour

// replicaTable holds the adapter replicas as one process has seen them. It takes time as an argument.
type replicaTable struct {
	timing   timing
	replicas map[string]*replica
	// heard is when the API server last showed the view to be current.
	heard time.Time
	// horizon is the latest time at which a replica that is missing from the table can have died.
	horizon time.Time
}

type replica struct {
	Liveness
	// version is the Lease's resourceVersion, or empty once the Lease is deleted.
	version string
	// changed is when version was first seen.
	changed time.Time
	leaving bool
	// withheld is the value of withheldAnnotation.
	withheld string
}

func (r *replicaTable) stale(now time.Time) bool {
	return r.heard.IsZero() || now.Sub(r.heard) > r.timing.stale
}

// listed applies a consistent list of Leases, which was requested at asked and arrived at now. Only a list
// can mark a replica Dead while its Lease exists, because a silent watch may itself be broken.
func (r *replicaTable) listed(leases []coordinationv1.Lease, asked, now time.Time) {
	// At start-up or after a lost connection, a changed Lease may have changed long ago, and an unchanged one
	// may be the API server's fault. So each replica gets the full lapse, 10 s, to renew.
	wasStale := r.stale(now)
	if r.heard.IsZero() {
		r.horizon = now
	}
	present := make(map[string]bool, len(leases))
	for i := range leases {
		lease := &leases[i]
		present[lease.Name] = true
		r.saw(lease, now)
		switch seen := r.replicas[lease.Name]; {
		case seen.State == Dead:
		case wasStale:
			seen.State, seen.changed = Unknown, now
		case asked.Sub(seen.changed) >= r.timing.lapse:
			seen.Liveness = Liveness{State: Dead, Since: now}
		}
	}
	for name, seen := range r.replicas {
		if present[name] {
			continue
		}
		r.deleted(name, now)
		if now.Sub(seen.Since) > rememberGone {
			if seen.Since.After(r.horizon) {
				r.horizon = seen.Since
			}
			delete(r.replicas, name)
		}
	}
	r.heard = now
}

func (r *replicaTable) saw(lease *coordinationv1.Lease, now time.Time) {
	live := Liveness{State: Live}
	switch seen := r.replicas[lease.Name]; {
	case seen == nil:
	case seen.version == lease.ResourceVersion:
		return
	case seen.State == Live:
		live = seen.Liveness
	default:
		live.Since = now
	}
	_, leaving := lease.Annotations[leavingAnnotation]
	r.replicas[lease.Name] = &replica{
		Liveness: live,
		version:  lease.ResourceVersion,
		changed:  now,
		leaving:  leaving,
		withheld: lease.Annotations[withheldAnnotation],
	}
}

func (r *replicaTable) deleted(name string, now time.Time) {
	seen := r.replicas[name]
	if seen == nil {
		return
	}
	seen.version = ""
	if seen.State != Dead {
		seen.Liveness = Liveness{State: Dead, Since: now}
	}
}

func (r *replicaTable) liveness(name string, now time.Time) Liveness {
	if r.stale(now) {
		return Liveness{State: Unknown}
	}
	if seen := r.replicas[name]; seen != nil {
		return seen.Liveness
	}
	return Liveness{State: Dead, Since: r.horizon}
}

// members lists, in order, the replicas that share the Scalers. An Unknown replica keeps its share, or
// every start of a process would move all Scalers twice.
func (r *replicaTable) members() []string {
	var names []string
	for name, seen := range r.replicas {
		if seen.State != Dead && !seen.leaving {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// nextList is when to stop trusting the watch: it has gone quiet, or a Lease is due to lapse.
func (r *replicaTable) nextList() time.Time {
	next := r.heard.Add(r.timing.quiet)
	for _, seen := range r.replicas {
		if lapse := seen.changed.Add(r.timing.lapse); seen.State != Dead && lapse.Before(next) {
			next = lapse
		}
	}
	return next
}

// summary is the part of a replica's state that listeners are told about. A renewal does not change it.
type summary struct {
	state    State
	leaving  bool
	withheld string
}

func (r *replicaTable) summaries() map[string]summary {
	all := make(map[string]summary, len(r.replicas))
	for name, seen := range r.replicas {
		all[name] = summary{seen.State, seen.leaving, seen.withheld}
	}
	return all
}
