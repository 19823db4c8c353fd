package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// Member is one adapter replica: it holds a Lease and observes the others'.
type Member struct {
	*Observer
	identity string
	// cannotDecide reports that the replica's watches are down, though it may still be able to renew its
	// Lease.
	cannotDecide func() bool
	renewNow     chan struct{}
	// lease is as last written, or nil if it must be read again. Only Run uses it.
	lease *coordinationv1.Lease

	tenureMu sync.RWMutex
	// renewed is when the last renewal that came back on the watch was begun.
	renewed time.Time
	term    Term
	leaving bool
	// withheld is the value for withheldAnnotation.
	withheld string
}

// Term numbers the periods in which a member holds its Lease without a break. State from an earlier term
// must be dropped, because other replicas may have owned its Scalers in between.
type Term uint64

// NewMember returns a member that joins once it is run. While cannotDecide reports true, the member lets
// its Lease lapse, so that others take over its Scalers and its old decisions count as stale.
func NewMember(leases coordinationclient.LeaseInterface, identity string, cannotDecide func() bool) *Member {
	m := &Member{Observer: NewObserver(leases), identity: identity, cannotDecide: cannotDecide, renewNow: make(chan struct{}, 1)}
	m.own = identity
	m.OnChange(func() {
		// Dead replicas' Leases are deleted at once. A replica that started after the death would otherwise wait
		// another 10 s to find that out.
		if len(m.lapsed()) > 0 {
			m.hurry()
		}
	})
	return m
}

// Identity is the name of the member's Lease.
func (m *Member) Identity() string { return m.identity }

// Tenure returns the current term, and whether the member may publish. It turns false
// by the clock alone, before any other replica can have taken over.
func (m *Member) Tenure() (Term, bool) {
	m.tenureMu.RLock()
	defer m.tenureMu.RUnlock()
	return m.term, m.holds() && !m.leaving
}

func (m *Member) holds() bool {
	return !m.renewed.IsZero() && time.Since(m.renewed) < m.timing.fence
}

// Assigned reports whether key falls to this member. It may act on that only during its Tenure.
func (m *Member) Assigned(key string) bool {
	return ownerOf(key, m.currentMembers()) == m.identity
}

// CurrentAsOf reports whether the member has seen every replica that had joined by then.
func (m *Member) CurrentAsOf(then time.Time) bool {
	m.tenureMu.RLock()
	defer m.tenureMu.RUnlock()
	return m.renewed.After(then)
}

// Alone reports whether there is no other member to hand over to.
func (m *Member) Alone() bool {
	return !slices.ContainsFunc(m.currentMembers(), func(name string) bool { return name != m.identity })
}

// Leave gives the member's share to the others at once. Its Lease, and so its last
// decisions, stay live until Run ends.
func (m *Member) Leave() {
	m.tenureMu.Lock()
	m.leaving = true
	m.tenureMu.Unlock()
	m.hurry()
}

func (m *Member) hurry() {
	select {
	case m.renewNow <- struct{}{}:
	default:
	}
}

// Run holds the Lease until ctx ends, then deletes it.
func (m *Member) Run(ctx context.Context) {
	var observing sync.WaitGroup
	observing.Go(func() { _ = m.Start(ctx) }) // Start never fails.
	defer observing.Wait()
	defer m.release(context.WithoutCancel(ctx))

	// The others drop this member's share as soon as they see its Lease, so it joins
	// only once it knows enough to take that share.
	for !m.settled() && ctx.Err() == nil {
		sleep(ctx, m.timing.retry/5)
	}
	failing := false
	for {
		began, pause := time.Now(), m.timing.renew
		err := m.renew(ctx)
		if err != nil {
			if !failing && ctx.Err() == nil {
				klog.ErrorS(err, "Cannot renew this replica's Lease; retrying", "lease", m.identity)
			}
			m.lease, pause = nil, m.timing.retry
		} else {
			m.sweep(ctx)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-m.renewNow:
		case <-time.After(pause - time.Since(began)):
		}
	}
}

func (m *Member) renew(ctx context.Context) error {
	if m.cannotDecide() {
		return errors.New("one of its watches on the API server is down")
	}
	// A slow API server is waited for as long as its answer could be of use.
	ctx, cancel := context.WithTimeout(ctx, m.timing.fence)
	defer cancel()
	began := time.Now()
	stamp := began.Truncate(time.Microsecond) // What the API keeps of it.
	if err := m.write(ctx, stamp); err != nil {
		return err
	}
	if err := m.awaitRenewal(ctx, stamp); err != nil {
		return fmt.Errorf("the renewal did not come back on the watch: %w", err)
	}

	m.tenureMu.RLock()
	joining := !m.holds()
	m.tenureMu.RUnlock()
	if joining {
		// Let the others see this Lease before they see its name on a decision.
		sleep(ctx, m.timing.retry)
		klog.InfoS("Holding a Lease", "lease", m.identity)
	}

	m.tenureMu.Lock()
	defer m.tenureMu.Unlock()
	if !m.holds() {
		m.term++
	}
	m.renewed = began
	return nil
}

func (m *Member) write(ctx context.Context, stamp time.Time) (err error) {
	lease := m.lease
	if lease == nil {
		lease, err = m.leases.Get(ctx, m.identity, metav1.GetOptions{})
	}
	missing := apierrors.IsNotFound(err)
	if missing {
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: m.identity}}
	} else if err != nil {
		return err
	}

	metav1.SetMetaDataLabel(&lease.ObjectMeta, v1alpha1.AdapterLeaseLabel, "true")
	m.tenureMu.RLock()
	if m.leaving {
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, leavingAnnotation, "true")
	}
	delete(lease.Annotations, withheldAnnotation)
	if m.withheld != "" {
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, withheldAnnotation, m.withheld)
	}
	m.tenureMu.RUnlock()
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity:       ptr.To(m.identity),
		LeaseDurationSeconds: ptr.To(max(int32(m.timing.lapse.Seconds()), 1)),
		RenewTime:            &metav1.MicroTime{Time: stamp},
	}
	if missing {
		m.lease, err = m.leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		m.lease, err = m.leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	return err
}

// sweep deletes the Leases of dead replicas, unless they have been renewed after all.
func (m *Member) sweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, m.timing.renew)
	defer cancel()
	for name, version := range m.lapsed() {
		unchanged := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &version}}
		switch err := m.leases.Delete(ctx, name, unchanged); {
		case err == nil:
			klog.InfoS("Deleted a lapsed Lease", "lease", name)
		case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
			klog.ErrorS(err, "Cannot delete a lapsed Lease", "lease", name)
		}
	}
}

func (m *Member) release(ctx context.Context) {
	m.Leave()
	ctx, cancel := context.WithTimeout(ctx, m.timing.quiet)
	defer cancel()
	if err := m.leases.Delete(ctx, m.identity, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		klog.ErrorS(err, "Cannot release this replica's Lease; it will lapse", "lease", m.identity)
	}
}
