package redis_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/test/conformance"
	"github.com/weir-autoscaler/weir/test/redisserver"
)

func onStream(t *testing.T, test func(*testing.T, stream, *conformance.Reader)) {
	t.Helper()
	t.Parallel()
	onBoth(t, func(t *testing.T, s *redisserver.Server) {
		test(t, newStream(t, s.Client, "jobs"), conformance.Open(t, streamSpec(s.Address, "jobs"), streams))
	})
}

func (s stream) requireNullLag() {
	s.t.Helper()
	if groups := s.client.XInfoGroups(s.t.Context(), s.key).Val(); len(groups) != 1 || groups[0].Lag != -1 {
		s.t.Fatalf("the test needs a null lag, and the server gives %+v", groups)
	}
}

func TestANullLagIsCounted(t *testing.T) {
	onStream(t, func(t *testing.T, s stream, reader *conformance.Reader) {
		ids := s.publish(1300)
		s.finish(s.take(100))
		check(t, s.client.XDel(t.Context(), s.key, ids[500], ids[900]).Err())
		s.requireNullLag()
		conformance.Equal(t, "the waiting work", reader.Next().Waiting, 1198)
	})
}

func TestABacklogThatCannotBeCountedStillWakes(t *testing.T) {
	onStream(t, func(t *testing.T, s stream, reader *conformance.Reader) {
		ids := s.publish(30)
		s.finish(s.take(10))
		check(t, s.client.XDel(t.Context(), s.key, ids[20]).Err())
		s.requireNullLag()
		check(t, s.client.ACLSetUser(t.Context(), "streams", "-xrange").Err())
		reading := reader.Next()
		conformance.Equal(t, "the reason", reading.Incomplete.Reason, "PermissionDenied")
		conformance.Equal(t, "the count from zero", conformance.NewWorkload(conformance.PerReplica(reader.Spec, 10), 0).Settle(reading), 1)
		conformance.Equal(t, "the count from 7", conformance.NewWorkload(conformance.PerReplica(reader.Spec, 10), 7).Settle(reading), 7)
	})
}

func TestABacklogTooLongToCountIsCarriedForward(t *testing.T) {
	onStream(t, func(t *testing.T, s stream, reader *conformance.Reader) {
		ids := s.publish(7000)
		s.finish(s.take(1))
		reader.AwaitDepth(6999, 0)
		check(t, s.client.XDel(t.Context(), s.key, ids[6000]).Err())
		s.finish(s.take(500))
		s.requireNullLag()
		reading := reader.Next()
		conformance.Equal(t, "the estimate", reading.Waiting, 6499)
		conformance.Equal(t, "the work done", reading.Done, known.Of(500.0))
		conformance.Equal(t, "the number of notices", len(reading.Notices), 1)
		conformance.Equal(t, "the count with no history", conformance.Open(t, reader.Spec, streams).Next().Waiting, 5000)
	})
}

func TestTrimmedEntriesAreNeitherWaitingNorDone(t *testing.T) {
	onStream(t, func(t *testing.T, s stream, reader *conformance.Reader) {
		s.publish(100)
		s.finish(s.take(10))
		reader.AwaitDepth(90, 0)
		check(t, s.client.XTrimMaxLen(t.Context(), s.key, 20).Err())
		conformance.Equal(t, "the work done", reader.AwaitDepth(20, 0).Done, known.Of(0.0))
		s.finish(s.take(5))
		conformance.Equal(t, "the work done", reader.AwaitDepth(15, 0).Done, known.Of(5.0))
	})
}

func TestTheBacklogIsRightWhateverIsDeleted(t *testing.T) {
	onStream(t, func(t *testing.T, s stream, reader *conformance.Reader) {
		random := rand.New(rand.NewPCG(1, 2))
		var all, waiting, taken, steps []string
		for range 600 {
			switch action := random.IntN(10); {
			case action < 3:
				ids := s.publish(1 + random.IntN(4))
				all, waiting, steps = append(all, ids...), append(waiting, ids...), append(steps, "add")
			case action < 6 && len(waiting) > 0:
				count := 1 + random.IntN(len(waiting))
				taken, waiting, steps = append(taken, s.take(count)...), waiting[count:], append(steps, "take")
			case action < 7 && len(taken) > 0:
				s.finish(taken)
				taken, steps = nil, append(steps, "ack")
			case action < 9 && len(all) > 0:
				id := all[len(all)-1-random.IntN(min(len(all), 8))]
				check(t, s.client.XDel(t.Context(), s.key, id).Err())
				isDeleted := func(other string) bool { return other == id }
				all, waiting, steps = slices.DeleteFunc(all, isDeleted), slices.DeleteFunc(waiting, isDeleted), append(steps, "delete")
			default:
				keep := random.IntN(len(all) + 1)
				check(t, s.client.XTrimMaxLen(t.Context(), s.key, int64(keep)).Err())
				all, waiting, steps = all[len(all)-keep:], waiting[max(len(waiting)-keep, 0):], append(steps, "trim")
			}
			if r := reader.Next(); r.Waiting != int64(len(waiting)) || r.InFlight != known.Of(int64(len(taken))) {
				t.Fatalf("after %v it reads %+v, want %d waiting and %d in flight; the server says %+v",
					steps[max(len(steps)-12, 0):], r, len(waiting), len(taken), s.client.XInfoGroups(t.Context(), s.key).Val())
			}
		}
	})
}

func TestAMissingGroupWakesOneReplicaAndLowersNothing(t *testing.T) {
	onStream(t, func(t *testing.T, s stream, reader *conformance.Reader) {
		spec := *reader.Spec.DeepCopy()
		spec.RedisStream.Group = "wrokers"
		reader = conformance.Open(t, spec, streams)
		conformance.Advises(t, reader.AwaitDepth(0, 0), "GroupNotFound", `stream "jobs" has no group "wrokers" (it has "workers")`)

		s.publish(50)
		reading := reader.Next()
		conformance.Equal(t, "the count from zero", conformance.NewWorkload(spec, 0).Settle(reading), 1)
		conformance.Equal(t, "the count from 7", conformance.NewWorkload(spec, 7).Settle(reading), 7)

		check(t, s.client.XGroupCreate(t.Context(), s.key, "wrokers", "0").Err())
		reader.AwaitDepth(50, 0)
	})
}

func TestEntriesLeftWithADeadConsumerAreNotIdle(t *testing.T) {
	onStream(t, func(t *testing.T, s stream, reader *conformance.Reader) {
		s.publish(8)
		s.take(8)
		if replicas := conformance.NewWorkload(reader.Spec, 0).Settle(reader.AwaitDepth(0, 8)); replicas == 0 {
			t.Error("the workload sleeps")
		}
	})
}

func TestLargeMessagesAreReadPast(t *testing.T) {
	onStream(t, func(_ *testing.T, s stream, reader *conformance.Reader) {
		s.publishText(2, strings.Repeat("x", 5<<20))
		reader.AwaitDepth(2, 0)
	})
}

func TestAStreamThatIsCreatedAnewMakesNoFalseRate(t *testing.T) {
	onStream(t, func(t *testing.T, s stream, reader *conformance.Reader) {
		reader.AwaitDepth(0, 0)
		s.publish(30)
		reader.AwaitDepth(30, 0)
		check(t, s.client.Del(t.Context(), s.key).Err())
		newStream(t, s.client, s.key).publish(2)
		reading := reader.AwaitDepth(2, 0)
		conformance.Equal(t, "arrived and done", [2]float64{reading.Arrived.Or(-1), reading.Done.Or(-1)}, [2]float64{30, 0})
	})
}

func TestAStreamThatDoesNotExistYetIsEmpty(t *testing.T) {
	t.Parallel()
	s := start(t, redisserver.Redis, watchUser)
	reader := conformance.Open(t, streamSpec(s.Address, "retries"), watcher)
	reading := reader.AwaitDepth(0, 0)
	conformance.Advises(t, reading, "StreamNotFound", `"retries"`)
	conformance.Equal(t, "the count from 8", conformance.NewWorkload(reader.Spec, 8).Settle(reading), 0)

	bell := reader.Bell().Set()
	stream{t, s.Client, "retries"}.publish(1)
	bell.Await(1)
	conformance.Equal(t, "the count after the first entry", conformance.NewWorkload(reader.Spec, 0).Settle(reader.Next()), 1)
}

func TestAGroupReadWithNOACKProvesNoIdleness(t *testing.T) {
	onStream(t, func(t *testing.T, s stream, reader *conformance.Reader) {
		s.publish(1)
		check(t, s.client.XReadGroup(t.Context(), &redis.XReadGroupArgs{Group: "workers", Consumer: "hasty", Streams: []string{s.key, ">"}, Block: -1, NoAck: true}).Err())
		reading := reader.AwaitDepth(0, 0)
		conformance.Advises(t, reading, "NOACK")
		conformance.Equal(t, "the count", conformance.NewWorkload(reader.Spec, 3).Settle(reading), 1)

		// This worker is too quick for any reading to find its entry pending.
		s.publish(1)
		s.finish(s.take(1))
		conformance.Equal(t, "the count with a quick worker", conformance.NewWorkload(reader.Spec, 3).Settle(reader.AwaitDepth(0, 0)), 0)
	})
}
