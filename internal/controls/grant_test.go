package controls

import (
	"testing"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

func TestAPoolDoesNotLimitADryRun(t *testing.T) {
	for _, dryRun := range []bool{false, true} {
		scaler := &v1alpha1.Scaler{Spec: v1alpha1.ScalerSpec{Pool: &v1alpha1.PoolRef{Name: "gpus"}, DryRun: dryRun}}
		if got := PoolLimit(scaler, 3); got.Known() == dryRun {
			t.Errorf("dryRun is %v: got %+v", dryRun, got)
		}
	}
}
