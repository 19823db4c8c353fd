package decision

import (
	"github.com/weir-autoscaler/weir/internal/controls"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// fills is true of a Scaler whose source is fill, which the schema makes its only one.
func fills(spec *v1alpha1.ScalerSpec) bool {
	return len(spec.Sources) > 0 && spec.Sources[0].Fill != nil
}

// wantMaximum stands in for the policy and the rules that judge readings.
func (r *round) wantMaximum() {
	r.policyWant = r.spec.MaxReplicas
	if bounds, err := controls.BoundsAt(r.spec, r.wallNow); err == nil {
		r.policyWant = max(r.policyWant, bounds.Max)
	}
	r.addStep(rulePolicy, r.policyWant, "Fill", "the fill source wants the maximum")
}
