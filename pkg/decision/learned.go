package decision

import (
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/policy"
	"github.com/weir-autoscaler/weir/pkg/signal"
)

// learnedFrom reads what an earlier owner has published.
func learnedFrom(published v1alpha1.SourceLearned) signal.Learned {
	learned := signal.Learned{
		ReplicaRate:    known.FromPointer(published.ReplicaRate),
		RateInferred:   published.ReplicaRateInferred,
		ServiceTime:    durationOf(published.ServiceTime),
		UsefulReplicas: known.FromPointer(published.UsefulReplicas),
	}
	const largest = 1e12
	if r := published.Rises; r != nil && min(r.Factor, r.MeanRate, r.PeakRate) >= 0 && max(r.Factor, r.MeanRate, r.PeakRate) < largest {
		learned.Rises = known.Of(signal.Rises{Factor: r.Factor, Mean: r.MeanRate, Peak: r.PeakRate})
	}
	if published.Batches != nil {
		for i, batch := range published.Batches.Recent[:min(len(published.Batches.Recent), signal.BatchesKept)] {
			learned.Batches[i] = signal.Batch{Began: batch.Time.Time, Length: time.Duration(max(batch.Seconds, 0)) * time.Second, Messages: float64(batch.Messages)}
		}
	}
	return learned
}

// publishLearned converts what was learned for status. An idle source's mean rate is left out, as its decay would
// cause writes.
func publishLearned(learned signal.Learned, idle bool) v1alpha1.SourceLearned {
	published := v1alpha1.SourceLearned{
		ServiceTime:    apiDuration(learned.ServiceTime, time.Millisecond),
		UsefulReplicas: learned.UsefulReplicas.Pointer(),
	}
	if rate, ok := learned.ReplicaRate.Get(); ok {
		published.ReplicaRate, published.ReplicaRateInferred = new(policy.Figure(rate)), learned.RateInferred
	}
	if r, ok := learned.Rises.Get(); ok {
		published.Rises = &v1alpha1.Rises{Factor: policy.Figure(r.Factor), PeakRate: policy.Figure(r.Peak)}
		if !idle {
			published.Rises.MeanRate = policy.Figure(r.Mean)
		}
	}
	var recent []v1alpha1.Batch
	for _, batch := range learned.Batches {
		if batch.Messages > 0 {
			recent = append(recent, v1alpha1.Batch{
				Time:    metav1.NewTime(batch.Began.Truncate(time.Second)),
				Seconds: int32(min(batch.Length.Seconds(), math.MaxInt32)), Messages: int64(min(batch.Messages, 1e15)),
			})
		}
	}
	if recent != nil {
		published.Batches = &v1alpha1.Batches{Recent: recent}
	}
	return published
}
