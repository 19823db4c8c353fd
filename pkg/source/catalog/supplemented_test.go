package catalog

import (
	"context"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

type sourceFunc func(context.Context) (source.Reading, error)

func (f sourceFunc) Read(ctx context.Context) (source.Reading, error) { return f(ctx) }
func (sourceFunc) Close()                                             {}

func TestASupplementFillsInOnlyWhatIsLacking(t *testing.T) {
	extra := source.Reading{InFlight: known.Of[int64](4), Arrived: known.Of(90.0), Done: known.Of(70.0), Refresh: time.Minute}
	whole := source.Reading{Waiting: 9, InFlight: known.Of[int64](6), Done: known.Of(5.0)}
	for name, c := range map[string]struct{ broker, want source.Reading }{
		"a list":   {source.Reading{Waiting: 9}, source.Reading{Waiting: 9, InFlight: extra.InFlight, Arrived: extra.Arrived, Done: extra.Done, Refresh: time.Minute}},
		"a stream": {whole, whole},
		"a log": {
			source.Reading{Waiting: 9, WaitingIncludesInFlight: true, Done: whole.Done},
			source.Reading{Waiting: 5, InFlight: extra.InFlight, Done: whole.Done},
		},
	} {
		if got := new(supplemented).merge(time.Unix(1, 0), c.broker, extra); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s gives %+v, want %+v", name, got, c.want)
		}
	}
}

func TestALiveSupplementsQueueCountsAndItsNoiseIsNoArrivals(t *testing.T) {
	pods := source.Reading{Waiting: 3, Done: known.Of(70.0), Sampled: true}
	want := source.Reading{Waiting: 12, Done: pods.Done, Sampled: true}
	if got := new(supplemented).merge(time.Unix(1, 0), source.Reading{Waiting: 9}, pods); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestASilentSupplementLeavesALowerBoundInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &supplemented{
			broker: sourceFunc(func(context.Context) (source.Reading, error) { return source.Reading{Waiting: 9}, nil }),
			supplement: sourceFunc(func(ctx context.Context) (source.Reading, error) {
				<-ctx.Done()
				return source.Reading{}, &source.Error{Reason: "Timeout", Message: "no answer"}
			}),
		}
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		got, err := s.Read(ctx)
		want := source.Reading{Waiting: 9, Incomplete: source.Notice{Reason: "Timeout", Message: "supplement: no answer"}}
		if err != nil || ctx.Err() != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v, with the context at %v", got, err, ctx.Err())
		}
	})
}

func TestALiveBacklogAndAScrapedCounterGiveTheTrueArrivals(t *testing.T) {
	// 4 arrive and 10 are done each second. The counter is scraped every 15 s, and at 100 s the list is purged.
	var a arrivals
	pending, last := int64(5000), 0.0
	for second := range int64(181) {
		if second == 100 {
			pending -= 3000
		}
		total := a.observe(time.Unix(second, 0), float64(second/15*15*10), pending, 15*time.Second)
		if total < last || total > float64(4*second) {
			t.Fatalf("at %d s the arrivals went from %v to %v", second, last, total)
		}
		pending, last = pending-6, total
	}
	if lostInPurge := 4.0 * 15; last != 4*180-lostInPurge {
		t.Errorf("the arrivals are %v", last)
	}
}

func TestWorkCountsWhicheverSideShowsIt(t *testing.T) {
	type reading = source.Reading
	count, failed := known.Of[int64], source.Notice{Reason: "Timeout"}
	for name, c := range map[string]struct {
		broker, extra reading
		pending       int64
		partial       bool
	}{
		"running, and acknowledged early": {reading{InFlight: count(0)}, reading{InFlight: count(2)}, 2, false},
		"queued in a pod":                 {reading{InFlight: count(0)}, reading{Waiting: 3}, 3, false},
		"queued in a pod, and committed":  {reading{WaitingIncludesInFlight: true}, reading{Waiting: 3}, 3, false},
		"seen by both":                    {reading{Waiting: 1, InFlight: count(5)}, reading{InFlight: count(2)}, 6, false},
		"a whole supplement":              {reading{InFlight: count(0), InFlightIsPartial: true}, reading{InFlight: count(0)}, 0, false},
		"a supplement of counters":        {reading{InFlight: count(0), InFlightIsPartial: true}, reading{Done: known.Of(1.0)}, 0, true},
		"a supplement that half failed":   {reading{InFlight: count(0), InFlightIsPartial: true}, reading{InFlight: count(1), Incomplete: failed}, 1, true},
		"a partial supplement":            {reading{}, reading{InFlight: count(0), InFlightIsPartial: true}, 0, true},
	} {
		if got := new(supplemented).merge(time.Unix(1, 0), c.broker, c.extra); got.Pending() != c.pending || got.InFlightIsPartial != c.partial {
			t.Errorf("%s gives %+v, want %d pending and partial %t", name, got, c.pending, c.partial)
		}
	}
}

func TestASupplementErasesNothing(t *testing.T) {
	notice := source.Notice{Reason: "Some", Message: "thing"}
	pods := source.Reading{
		Waiting: 3, Sampled: true, IdlePods: known.Of([]string{"a", "b"}), Done: known.Of(4.0), Redelivered: known.Of(1.0),
		NeedsReplica: notice, Incomplete: notice, Notices: []source.Notice{notice}, Refresh: time.Second, MaxInFlight: known.Of[int64](9),
	}
	want := pods
	want.InFlight = known.Of[int64](0)
	if got := new(supplemented).merge(time.Unix(1, 0), pods, source.Reading{InFlight: want.InFlight}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	got := new(supplemented).merge(time.Unix(1, 0), pods, source.Reading{IdlePods: known.Of([]string{"b", "c"})})
	if idle := got.IdlePods.Or(nil); !reflect.DeepEqual(idle, []string{"b"}) {
		t.Errorf("the pods that both take for idle are %v", idle)
	}
}

func TestAListWhoseWorkersWereSeenWorkingGetsNoAdviceOnItsName(t *testing.T) {
	var s supplemented
	list := source.Reading{Notices: []source.Notice{{Reason: "KeyNeverSeen"}}}
	for i, step := range []struct{ running, notices int }{{0, 1}, {1, 0}, {0, 0}} {
		if got := s.merge(time.Unix(1, 0), list, source.Reading{InFlight: known.Of(int64(step.running))}); len(got.Notices) != step.notices {
			t.Errorf("step %d has the notices %v", i, got.Notices)
		}
	}
}

func TestASupplementHasNearlyAllOfTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &supplemented{broker: bareDepth(1), supplement: sourceFunc(func(ctx context.Context) (source.Reading, error) {
			time.Sleep(7 * time.Second)
			return source.Reading{}, ctx.Err()
		})}
		ctx, cancel := context.WithTimeout(t.Context(), 8*time.Second)
		defer cancel()
		if _, err := s.Read(ctx); err != nil {
			t.Error(err)
		}
	})
}
