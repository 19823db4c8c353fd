package shard

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/klog/v2"
)

// Observer follows the adapters' Leases. It uses no informer, because it must tell
// "no adapter is renewing" from "my watch is dead", and only a fresh list can.
type Observer struct {
	leases coordinationclient.LeaseInterface
	timing timing

	mu        sync.RWMutex
	table     replicaTable
	members   []string
	listeners []func()
	// own is this process's Lease, if it has one, and ownRenewed the renewal time last
	// seen in it.
	own        string
	ownRenewed time.Time
	// changes is closed and replaced whenever anything is heard.
	changes chan struct{}
}

// NewObserver returns an observer of the Leases in Weir's namespace.
func NewObserver(leases coordinationclient.LeaseInterface) *Observer {
	return &Observer{
		leases:  leases,
		timing:  standardTiming,
		table:   replicaTable{timing: standardTiming, replicas: map[string]*replica{}},
		changes: make(chan struct{}),
	}
}

// Liveness says whether the named replica's decisions are fresh.
func (o *Observer) Liveness(owner string) Liveness {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.table.liveness(owner, time.Now())
}

// Stale reports whether the observer has lost touch with the API server, or has yet to make it.
func (o *Observer) Stale() bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.table.stale(time.Now())
}

// OnChange has notify called when a replica joins, proves live, leaves or dies, when what it
// withholds changes, and when a stale view recovers. notify must not block.
func (o *Observer) OnChange(notify func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.listeners = append(o.listeners, notify)
}

// NeedLeaderElection is false so that a standby controller's view is warm.
func (o *Observer) NeedLeaderElection() bool { return false }

// Start follows the Leases until ctx ends.
func (o *Observer) Start(ctx context.Context) error {
	failing := false
	for ctx.Err() == nil {
		began := time.Now()
		err := o.listAndWatch(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			klog.ErrorS(err, "Cannot follow the adapters' Leases; retrying")
		}
		failing = err != nil
		sleep(ctx, o.timing.retry-time.Since(began))
	}
	return nil
}

func (o *Observer) listAndWatch(ctx context.Context) error {
	options := metav1.ListOptions{LabelSelector: v1alpha1.AdapterLeaseLabel}
	asked := time.Now()
	listCtx, cancelList := context.WithTimeout(ctx, o.timing.stale)
	defer cancelList()
	list, err := o.leases.List(listCtx, options)
	if err != nil {
		return err
	}
	next := o.update(func(now time.Time) {
		o.table.listed(list.Items, asked, now)
		for i := range list.Items {
			o.noteOwn(&list.Items[i])
		}
	})

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	relist := time.AfterFunc(time.Until(next), cancel)
	defer relist.Stop()
	options.ResourceVersion = list.ResourceVersion
	watcher, err := o.leases.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case event := <-watcher.ResultChan():
			lease, ok := event.Object.(*coordinationv1.Lease)
			// Events that queued up while this process was frozen are old news.
			if !ok || o.Stale() {
				return nil
			}
			relist.Reset(time.Until(o.update(func(now time.Time) {
				o.table.heard = now
				if event.Type == watch.Deleted {
					o.table.deleted(lease.Name, now)
					return
				}
				o.table.saw(lease, now)
				o.noteOwn(lease)
			})))
		}
	}
}

func (o *Observer) noteOwn(lease *coordinationv1.Lease) {
	if lease.Name == o.own && lease.Spec.RenewTime != nil {
		o.ownRenewed = lease.Spec.RenewTime.Time
	}
}

// update changes the table, tells the listeners if that matters, and returns when to list next.
func (o *Observer) update(change func(now time.Time)) time.Time {
	o.mu.Lock()
	now := time.Now()
	wasStale, before := o.table.stale(now), o.table.summaries()
	change(now)
	changed := wasStale || !maps.Equal(before, o.table.summaries())
	o.members = o.table.members()
	next, listeners := o.table.nextList(), o.listeners
	close(o.changes)
	o.changes = make(chan struct{})
	o.mu.Unlock()

	if changed {
		for _, notify := range listeners {
			notify()
		}
	}
	return next
}

// awaitRenewal waits until this process's own renewal has come back to it. The view
// then holds every change to a Lease that was made before that renewal.
func (o *Observer) awaitRenewal(ctx context.Context, renewed time.Time) error {
	for {
		o.mu.RLock()
		seen, changes := o.ownRenewed.Equal(renewed), o.changes
		o.mu.RUnlock()
		if seen {
			return nil
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// currentMembers returns a slice that is never changed.
func (o *Observer) currentMembers() []string {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.members
}

// lapsed returns the resourceVersion, by name, of each Lease that outlived its replica.
func (o *Observer) lapsed() map[string]string {
	o.mu.RLock()
	defer o.mu.RUnlock()
	versions := map[string]string{}
	for name, seen := range o.table.replicas {
		if seen.State == Dead && seen.version != "" {
			versions[name] = seen.version
		}
	}
	return versions
}

// settled reports whether every live replica has had the time to prove it.
func (o *Observer) settled() bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	now := time.Now()
	for _, seen := range o.table.replicas {
		if seen.State == Unknown && now.Sub(seen.changed) < o.timing.quiet {
			return false
		}
	}
	return !o.table.stale(now)
}

func sleep(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}
