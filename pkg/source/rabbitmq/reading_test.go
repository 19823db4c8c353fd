package rabbitmq

import (
	"testing"
	"time"
)

func TestCountersThatMissTheTrafficAreUnknown(t *testing.T) {
	// One message passed through the management UI, and all the rest use AMQP 1.0.
	for name, counted := range map[string]bool{"counted": true, "uncounted": false} {
		var h history
		for second := range int64(120) {
			info := queueInfo{Ready: new(second), Unacknowledged: new(second % 7), Consumers: new(int64(1)), Counters: counters{Published: 1, Delivered: 1}}
			if counted {
				info.Counters.Published, info.Counters.Delivered = float64(1+second/5), float64(1+second/5)
			}
			r := h.reading(time.Unix(second, 0), info, 5*time.Second)
			if (counted || second > 40) && (r.Arrived.Known() != counted || r.Done.Known() != counted || (len(r.Notices) == 0) != counted) {
				t.Fatalf("%s traffic reads %+v after %d s", name, r, second)
			}
		}
	}
}
