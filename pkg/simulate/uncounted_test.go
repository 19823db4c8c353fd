package simulate

import (
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

func listScaler(statedRate float64, maxReplicas int32) *v1alpha1.Scaler {
	scaler := defaultScaler()
	scaler.Spec.MaxReplicas = maxReplicas
	scaler.Spec.Sources[0].RedisList = &v1alpha1.RedisListSource{Keys: []string{"jobs"}}
	scaler.Spec.Sources[0].Policy.Deadline = &v1alpha1.DeadlinePolicy{ReplicaRate: &statedRate}
	return scaler
}

func TestAListShowsOnlyItsLength(t *testing.T) {
	t.Parallel()
	figures := play(steady(3, 2*minutes), workload(time.Second), listScaler(4, 6)).Status.Sources[0]
	if figures.InFlight != nil || figures.ArrivalRate != nil || !figures.Learned.ReplicaRateInferred {
		t.Errorf("the simulated list gave %+v", figures)
	}
}

func TestAStatedRateThatIsTooHighStillStartsWorkInTime(t *testing.T) {
	t.Parallel()
	for _, perSecond := range []float64{3, 4} {
		if result := play(steady(perSecond, 10*minutes), workload(time.Second), listScaler(4, 6)); result.OnTime() < 0.99 || result.Cost() > 1.4 {
			t.Errorf("%v a second: %.1f%% on time at a cost of %.2f", perSecond, 100*result.OnTime(), result.Cost())
		}
	}
}

func TestLateWorkOnAListIsNotClaimedToBeOnTime(t *testing.T) {
	t.Parallel()
	var late, claimed int
	for _, sample := range play(steady(3, 10*minutes), workload(time.Second), listScaler(4, 2)).Samples {
		if sample.LongestWait > 30*time.Second {
			if late++; sample.ClaimsOnTime {
				claimed++
			}
		}
	}
	if late < 5*minutes || claimed > 0 {
		t.Errorf("DeadlineMet was true in %d of the %d seconds in which work was late", claimed, late)
	}
}
