package provider

import (
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/weir-autoscaler/weir/internal/controls"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// desiredReplicas is the published count. It is clamped again here, so that no status,
// whoever wrote it, takes a workload outside its spec.
func desiredReplicas(scaler *v1alpha1.Scaler, now time.Time) (*resource.Quantity, error) {
	published := scaler.Status.DesiredReplicas
	if published == nil || *published < 0 {
		return nil, unavailable(scaler, "has no replica count (%s); see its conditions", scaler.Status.Reason)
	}
	bounds, pause, err := controls.At(scaler, now)
	if err != nil {
		return nil, unavailable(scaler, "has a bad setting: %v", err)
	}
	// A pause wins over the bound that would move the count in the paused direction.
	if pause.Up || pause.At.Known() {
		bounds.Min = 0
	}
	if pause.Down || pause.At.Known() {
		bounds.Max = controls.HighestMaximum(&scaler.Spec)
	}
	return resource.NewQuantity(int64(min(max(*published, bounds.Min), bounds.Max)), resource.DecimalSI), nil
}
