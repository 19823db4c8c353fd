package survey

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// DeadlineDoubt returns the DeadlineMet condition if the sources are read and yet do not show
// whether work is on time. Otherwise it returns nil.
func (w Workload) DeadlineDoubt() *metav1.Condition {
	if !w.Has(v1alpha1.ConditionDeadlineMet, metav1.ConditionUnknown) || !w.Has(v1alpha1.ConditionSourcesAvailable, metav1.ConditionTrue) {
		return nil
	}
	return meta.FindStatusCondition(w.Status.Conditions, v1alpha1.ConditionDeadlineMet)
}
