package controls

import (
	"strings"
	"testing"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

func TestPauseOf(t *testing.T) {
	pauseOf := func(value string) (Pause, error) {
		scaler := &v1alpha1.Scaler{Spec: v1alpha1.ScalerSpec{MinReplicas: 2, MaxReplicas: 10}}
		scaler.Annotations = map[string]string{v1alpha1.PausedAnnotation: value}
		return PauseOf(scaler)
	}
	for value, want := range map[string]Pause{
		"false": {}, "true": {Up: true, Down: true}, "up": {Up: true}, "down": {Down: true},
		"0": {At: known.Of[int32](0)}, "10": {At: known.Of[int32](10)},
	} {
		if got, err := pauseOf(value); err != nil || got != want {
			t.Errorf("%q: got %+v, %v; want %+v", value, got, err, want)
		}
	}
	for _, value := range []string{"", "yes", "True", "-1", "+1", "1.5", " 1", "11", "4294967297", strings.Repeat("x", 100_000)} {
		_, err := pauseOf(value)
		if err == nil || !strings.Contains(err.Error(), v1alpha1.PausedAnnotation) || len(err.Error()) > 200 {
			t.Errorf("%.20q: got %.300v; want a short error that names the annotation", value, err)
		}
	}
}
