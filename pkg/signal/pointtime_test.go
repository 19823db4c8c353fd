package signal

import (
	"testing"
	"time"
)

func TestASlowStretchOfLongMessagesIsNoBottleneck(t *testing.T) {
	for serviceTime, limited := range map[time.Duration]bool{time.Second: true, 30 * time.Second: false} {
		var u usefulSize
		// The fleet doubles, and for two minutes completes no more than before.
		for _, stretch := range []struct {
			seconds int
			ready   float64
		}{{600, 20}, {120, 40}} {
			for range stretch.seconds {
				u.observe(interval{elapsed: time.Second, done: 2, ready: stretch.ready, inFlight: stretch.ready, saturated: true, serviceTime: serviceTime})
			}
		}
		if got := u.estimate().Known(); got != limited {
			t.Errorf("with messages of %s, a limit is set: %t", serviceTime, got)
		}
	}
}
