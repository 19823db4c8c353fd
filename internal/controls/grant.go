package controls

import (
	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

// GrantOf returns the grant of the pool that a Scaler names. It has no Replicas if there is none.
func GrantOf(scaler *v1alpha1.Scaler) v1alpha1.PoolGrant {
	pool, report := scaler.Spec.Pool, scaler.Status.Target
	if pool == nil || report == nil || report.Grant == nil || report.Grant.Pool != pool.Name {
		return v1alpha1.PoolGrant{}
	}
	return *report.Grant
}

// PoolLimit is the most that a Scaler's pool lets it run. It is below running only if the
// pool has refused something: a grant that met an earlier, lower want takes nothing away.
func PoolLimit(scaler *v1alpha1.Scaler, running int32) known.Value[int32] {
	if scaler.Spec.Pool == nil || scaler.Spec.DryRun {
		return known.Value[int32]{}
	}
	grant := GrantOf(scaler)
	if grant.Replicas != nil && grant.Reason != "" {
		return known.Of(max(*grant.Replicas, 0))
	}
	return known.Of(max(ptr.Deref(grant.Replicas, 0), running))
}
