package signal

import (
	"testing"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

func TestWorkInFlightCountsAsUnmovedOnlyAfterUnbrokenReadings(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*queue)
		want   known.Value[int32]
	}{
		"nothing changes":  {func(*queue) {}, known.Of[int32](2)},
		"a missed reading": {change: func(q *queue) { q.tracker.Miss() }},
		"a completion":     {change: func(q *queue) { q.flow(1, 1, 1) }},
		"a redelivery":     {change: func(q *queue) { q.reading.Redelivered = known.Of(1.0) }},
		"back pressure":    {change: func(q *queue) { q.circumstances.Blocked = true; q.flow(1, 0, 0).circumstances.Blocked = false }},
		"a partial view":   {change: func(q *queue) { q.reading.Incomplete = source.Notice{Reason: "Partial"} }},
		"waiting work":     {change: func(q *queue) { q.flow(1, 5, 0).flow(30, 0, 0) }},
		"a newer pod": {func(q *queue) {
			q.circumstances.Fleet = append(q.circumstances.Fleet, Pod{Created: q.now.Add(-time.Second)})
		}, known.Of[int32](2)},
	} {
		q := newQueue(2, 0)
		q.circumstances.AssumedRate, q.reading.InFlight = known.Of(5.0), known.Of[int64](6)
		c.change(q.flow(30, 0, 0))
		if got := q.flow(2, 0, 0).signals.Holders; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestLeftoversThatAreRedeliveredHaveAHolderAgain(t *testing.T) {
	q := newQueue(0, 0)
	q.reading.InFlight, q.reading.Redelivered = known.Of[int64](3), known.Of(0.0)
	if got := q.flow(5, 0, 0).signals.Holders; got != known.Of[int32](0) {
		t.Fatalf("with no pods, got %+v", got)
	}
	// New pods claim the three messages, which take long.
	q.circumstances.Fleet = Fleet{{Created: q.now, ReadySince: known.Of(q.now)}, {Created: q.now, ReadySince: known.Of(q.now)}}
	q.reading.Redelivered = known.Of(3.0)
	if got := q.flow(120, 0, 0).signals.Holders; got == known.Of[int32](0) {
		t.Error("messages that pods have claimed still count as held by none")
	}
}
