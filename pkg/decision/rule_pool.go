package decision

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/internal/controls"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

// keepWithinGrant holds a member of a pool to what the controller has granted it.
func (r *round) keepWithinGrant() {
	limit, pooled := controls.PoolLimit(r.Scaler, r.running()).Get()
	if !pooled {
		return
	}
	grant := controls.GrantOf(r.Scaler)
	why := cause.New("AwaitingGrant", fmt.Sprintf("CapacityPool %q has yet to answer; if this lasts, check that weir-controller runs", r.spec.Pool.Name))
	trouble := meta.FindStatusCondition(r.controllerConditions(), v1alpha1.ConditionPoolProblem)
	if grant.Replicas == nil && trouble != nil {
		why = cause.New(trouble.Reason, trouble.Message)
		r.invalid = known.Of(why)
	}
	// The pool is asked for no more than the bounds and the pause allow, and they say so themselves.
	bounds, pause, err := controls.At(r.Scaler, r.wallNow)
	asked := min(r.count, bounds.Max)
	if pause.Up {
		asked = min(asked, r.running())
	}
	if err != nil || asked <= limit {
		return
	}
	if grant.Reason != "" {
		why = cause.New(grant.Reason, fmt.Sprintf("CapacityPool %q grants %d: %s", grant.Pool, limit, grant.Message))
		r.limit = known.Of(why)
	}
	r.addStep(rulePool, limit, why.Reason, why.Message)
}

// poolAwaits reports whether a pool member's want has changed since it was published. The change is urgent if the
// want rose and the pool has refused nothing, as the pool will probably grant it.
func poolAwaits(published, next *v1alpha1.ScalerStatus) (news, urgent bool) {
	if next.Target == nil || next.Target.Grant == nil {
		return false, false
	}
	from, to := ptr.Deref(published.WantedReplicas, 0), ptr.Deref(next.WantedReplicas, 0)
	return from != to, to > from && next.Target.Grant.Reason == ""
}
