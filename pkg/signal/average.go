package signal

import (
	"math"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
)

// average is an exponentially weighted rate per second. It divides by the time that was observed, so its first
// values are not biased towards zero.
type average struct {
	amount, seconds float64
}

func (a *average) add(amount float64, elapsed, memory time.Duration) {
	kept := math.Exp(-elapsed.Seconds() / memory.Seconds())
	// The weight of one interval is capped at memory. Otherwise a long gap would outweigh all later readings.
	weight := memory.Seconds() * (1 - kept)
	a.amount = a.amount*kept + amount/elapsed.Seconds()*weight
	a.seconds = a.seconds*kept + weight
}

func (a *average) perSecond() known.Value[float64] {
	if a.seconds <= 0 {
		return known.Value[float64]{}
	}
	return known.Of(max(0, a.amount/a.seconds))
}

// seconds converts without overflow, whatever a source reported.
func seconds(s float64) time.Duration {
	const longest = 10000 * time.Hour
	if math.IsNaN(s) {
		return 0
	}
	return time.Duration(min(max(s, 0), longest.Seconds()) * float64(time.Second))
}
