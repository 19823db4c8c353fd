package doctor

import (
	"context"
	"fmt"

	"github.com/weir-autoscaler/weir/internal/decode"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// checkDecoding names the objects that cannot be decoded, but for Scalers whose status checkScalers goes through.
func (e *checker) checkDecoding(ctx context.Context) {
	const fix = "correct or remove that value, in the file that the object came from too"
	for _, w := range e.Workloads {
		if message, found := decode.Fault(w); found && (w.Status.Owner == "" || w.Stale()) {
			e.add(Problem, fmt.Sprintf("Scaler %s/%s", w.Namespace, w.Name), message, fix)
		}
	}
	var pools v1alpha1.CapacityPoolList
	if e.Client.List(ctx, &pools) != nil {
		return // Few users may list pools. Each member's status has its pool's problem too.
	}
	for i := range pools.Items {
		if message, found := decode.Fault(&pools.Items[i]); found {
			e.add(Problem, "CapacityPool "+pools.Items[i].Name, message, fix)
		}
	}
}
