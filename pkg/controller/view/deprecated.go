package view

import (
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/internal/hpamatch"
	"github.com/weir-autoscaler/weir/internal/reconciling"
	"github.com/weir-autoscaler/weir/internal/targetstatus"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/target"
)

// ScalerLabel names the Scaler on an HPA that was generated for it.
//
// Deprecated: Only Weir's controllers need it, and it is kept for compatibility.
const ScalerLabel = hpamatch.ScalerLabel

// CacheLag is how long to wait for the cache after a write.
//
// Deprecated: Only Weir's controllers need it, and it is kept for compatibility.
const CacheLag = reconciling.CacheLag

// TrimHPA is the cache's transform for HPAs.
//
// Deprecated: Only Weir's controllers need it, and it is kept for compatibility.
func TrimHPA(object any) (any, error) {
	return hpamatch.Trim(object)
}

// TargetOf returns the workload that an HPA scales.
//
// Deprecated: Only Weir's controllers need it, and it is kept for compatibility.
func TargetOf(hpa *autoscalingv2.HorizontalPodAutoscaler) target.Ref {
	return hpamatch.TargetOf(hpa)
}

// GeneratedName is the name of a Scaler's generated HPA.
//
// Deprecated: Only Weir's controllers need it, and it is kept for compatibility.
func GeneratedName(scaler *v1alpha1.Scaler) string {
	return hpamatch.GeneratedName(scaler)
}

// UserHPAName is spec.hpa.name, or empty.
//
// Deprecated: Only Weir's controllers need it, and it is kept for compatibility.
func UserHPAName(scaler *v1alpha1.Scaler) string {
	return hpamatch.UserHPAName(scaler)
}

// FollowsScaler reports whether an HPA reads a Scaler's count.
//
// Deprecated: Only Weir's controllers need it, and it is kept for compatibility.
func FollowsScaler(hpa *autoscalingv2.HorizontalPodAutoscaler, scaler string) bool {
	return hpamatch.FollowsScaler(hpa, scaler)
}

// FollowsByObjectMetric reports whether an HPA reads that count from the custom metrics API.
//
// Deprecated: Only Weir's controllers need it, and it is kept for compatibility.
func FollowsByObjectMetric(hpa *autoscalingv2.HorizontalPodAutoscaler, scaler string) bool {
	return hpamatch.FollowsByObjectMetric(hpa, scaler)
}

// Clip cuts text to what an Event may hold.
//
// Deprecated: Only Weir's controllers need it, and it is kept for compatibility.
func Clip(text string) string {
	return targetstatus.Clip(text)
}

// SetTrouble sets a condition to True, or removes it if reason is empty.
//
// Deprecated: Only Weir's controllers need it, and it is kept for compatibility.
func SetTrouble(status *v1alpha1.TargetStatus, scaler *v1alpha1.Scaler, conditionType, reason, message string) {
	targetstatus.SetProblem(status, scaler, conditionType, cause.New(reason, message))
}

// Outcome ends a reconcile, and retries a conflict without an error.
//
// Deprecated: Only Weir's controllers need it, and it is kept for compatibility.
func Outcome(requeueAfter time.Duration, err error) (reconcile.Result, error) {
	return reconciling.Outcome(requeueAfter, err)
}
