package pool

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/controller/view"
	"github.com/weir-autoscaler/weir/pkg/known"
	planner "github.com/weir-autoscaler/weir/pkg/pool"
)

const (
	reasonStatusUnwritable = "StatusUnwritable"
	// explainEach, for each member of the pool, is the least time between one member's writes
	// that only say anew who has the room. One change can alter every member's message.
	explainEach = 100 * time.Millisecond
)

// notice is what one Scaler is to be told.
type notice struct {
	scaler *v1alpha1.Scaler
	// grant has no Replicas for a Scaler that gets none.
	grant   v1alpha1.PoolGrant
	problem problem
}

// noticeFor turns a member's part of the plan into its notice. general is the pool's own problem.
func (s *sitting) noticeFor(m *member, planned planner.Grant, general problem) notice {
	if m.frozen {
		// The grant is the one that it has. The condition makes this a write, which shows when writes work again.
		m.granted, m.awaitingAt = planned.Replicas-planned.Overflow, known.Value[int32]{}
		return notice{scaler: m.Scaler, grant: m.published(), problem: problemf(reasonStatusUnwritable,
			"CapacityPool %q could not write this Scaler's status, so its grant stayed as it was; if this recurs, check the admission policies and webhooks", s.pool.Name)}
	}
	m.planned(s.now, m.claim.Want, planned)
	if m.lessBecause == m.podCap.why && planned.Reason == "" && planned.Replicas < m.wanted && m.podCap.trying(s.now, planned.Replicas) {
		planned.Replicas, planned.Overflow = planned.Replicas+1, planned.Overflow+1
	}
	if m.refusal != (problem{}) {
		return notice{scaler: m.Scaler, problem: m.refusal}
	}
	n := notice{scaler: m.Scaler, problem: general, grant: v1alpha1.PoolGrant{
		Replicas: &planned.Replicas, Overflow: planned.Overflow, Reason: planned.Reason, Message: planned.Message,
	}}
	if planned.Reason == "" {
		n.grant.Reason, n.grant.Message = m.lessBecause.reason, m.lessBecause.message
	}
	if planned.MinimumUnmet && general == (problem{}) {
		n.problem = problemf(reasonMinimums, "CapacityPool %q has no room for all of this Scaler's minimum, so some pods stay Pending; add nodes or lower minimums", s.pool.Name)
	}
	last, explainEvery := m.published(), max(figuresEvery, time.Duration(len(s.members))*explainEach)
	if ptr.Equal(last.Replicas, n.grant.Replicas) && last.Reason == n.grant.Reason && s.now.Sub(m.explainedAt) < explainEvery {
		n.grant.Message = last.Message
	} else if last.Message != n.grant.Message {
		m.explainedAt = s.now
	}
	return n
}

// writerFor returns the writer of a pool's notices.
func (r *reconciler) writerFor(pool string) *grantWriter {
	if r.writers[pool] == nil {
		r.writers[pool] = &grantWriter{
			unsettled: map[types.UID]*statusWrite{},
			replan:    func() { r.triggers.soon(func(name string, _ interest) bool { return name == pool }) },
			write: func(ctx context.Context, n notice) error {
				err := r.view.Report(ctx, n.scaler, func(status *v1alpha1.TargetStatus) { n.writeTo(status, pool) })
				if err != nil && !apierrors.IsConflict(err) {
					// Its own status is no place to say so.
					r.view.Events.Eventf(n.scaler, nil, corev1.EventTypeWarning, reasonStatusUnwritable, "Grant", "%s", view.Clip(fmt.Sprintf(
						"CapacityPool %q cannot write this Scaler's status, so its grant stays as it is; let weir-controller patch scalers/status here: %v", pool, err)))
				}
				return err
			},
		}
	}
	return r.writers[pool]
}

func (n notice) writeTo(status *v1alpha1.TargetStatus, pool string) {
	switch {
	case joins(n.scaler, pool):
		status.Grant = &n.grant
		status.Grant.Pool = pool
		view.SetTrouble(status, n.scaler, v1alpha1.ConditionPoolProblem, n.problem.reason, view.Clip(n.problem.message))
	case status.Grant != nil && status.Grant.Pool == pool:
		status.Grant = nil
		view.SetTrouble(status, n.scaler, v1alpha1.ConditionPoolProblem, "", "")
	}
}
