package controls

import (
	"fmt"
	"strconv"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

// Pause is what the paused annotation asks for. It wins over the bounds.
type Pause struct {
	// Up stops growth and Down stops shrinking. Neither is set with At.
	Up, Down bool
	// At is a count to go to and stay at.
	At known.Value[int32]
}

// PauseOf reads the paused annotation. After an error, change no count.
func PauseOf(scaler *v1alpha1.Scaler) (Pause, error) {
	value, set := scaler.Annotations[v1alpha1.PausedAnnotation]
	switch {
	case !set || value == "false":
		return Pause{}, nil
	case value == "true":
		return Pause{Up: true, Down: true}, nil
	case value == "up":
		return Pause{Up: true}, nil
	case value == "down":
		return Pause{Down: true}, nil
	}
	count, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return Pause{}, fmt.Errorf(`annotation %s is %.40q; set it to "true", "up", "down" or a replica count, or remove it`,
			v1alpha1.PausedAnnotation, value)
	}
	if int32(count) > scaler.Spec.MaxReplicas {
		return Pause{}, fmt.Errorf("annotation %s asks for %d replicas, but spec.maxReplicas is %d; lower the one or raise the other",
			v1alpha1.PausedAnnotation, count, scaler.Spec.MaxReplicas)
	}
	return Pause{At: known.Of(int32(count))}, nil
}
