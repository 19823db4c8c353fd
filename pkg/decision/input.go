// Package decision turns a Scaler's spec and its sources' wants into the count to
// publish, with each rule that changed it and why. It is pure.
package decision

import (
	"time"

	"github.com/weir-autoscaler/weir/internal/cause"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/pipeline"
	"github.com/weir-autoscaler/weir/pkg/signal"
)

// Input is everything but the readings that a decision rests on.
type Input struct {
	// Scaler is the current object, with the status as last published. It is not changed.
	Scaler *v1alpha1.Scaler
	// Target is unknown while the workload cannot be seen; Problem then says why.
	Target known.Value[Target]
	// Problem is why the Scaler cannot work, such as a missing target or an older
	// Scaler on the same one.
	Problem known.Value[cause.Cause]
	// Pressure is what the stage feels from downstream.
	Pressure pipeline.Pressure
}

// Target is the state of the scaled workload.
type Target struct {
	// Replicas is the count in the spec of its /scale.
	Replicas int32
	// RollingOut is set while it runs pods of more than one revision.
	RollingOut bool
	Pods       signal.Fleet
	// GracePeriod is its pods' terminationGracePeriodSeconds.
	GracePeriod known.Value[time.Duration]
}
