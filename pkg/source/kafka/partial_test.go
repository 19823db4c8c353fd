package kafka_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/test/conformance"
)

func whole(r source.Reading) bool { return !r.IsIncomplete() }

func TestAPartitionThatCannotBeReadLeavesTheOthers(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]kfake.Fault{
		"no leader":    {Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.LeaderNotAvailable},
		"a bad disk":   {Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.KafkaStorageError},
		"it has moved": {Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.NotLeaderForPartition},
	} {
		t.Run(name, func(t *testing.T) {
			jobs, reader := newTopic(t, 3)
			jobs.commit(0, jobs.all...)
			reader.Await("all is read", whole)
			fault.Partitions, fault.Count = []int32{1}, -1
			active := jobs.Fault(fault)
			jobs.publish(15, jobs.all...)
			reading := reader.AwaitDepth(30, 0)
			conformance.Equal(t, "whether the partition is named in "+reading.Incomplete.Message, strings.Contains(reading.Incomplete.Message, "jobs/1"), true)
			perTen := conformance.PerReplica(reader.Spec, 10)
			conformance.Equal(t, "the count from 0", conformance.NewWorkload(perTen, 0).Step(reading), 3)
			jobs.commit(15, 0, 2)
			reading = reader.AwaitDepth(0, 0)
			conformance.Equal(t, "the count with the others done", conformance.NewWorkload(perTen, 3).Settle(reading), 3)

			jobs.commit(5, 1)
			active.Remove()
			back := reader.Await("it is back", whole)
			conformance.Equal(t, "the pending work", back.Pending(), 10)
			conformance.Equal(t, "the arrivals", back.Arrived, reading.Arrived)
			conformance.Equal(t, "the work done", back.Done, reading.Done)
		})
	}
}

func TestAPartitionWithNoLeaderInTheMetadataLeavesTheOthers(t *testing.T) {
	jobs, reader := newTopic(t, 3)
	jobs.publish(5, jobs.all...)
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), jobs.Client)
	check(t, err)
	partitions := slices.Clone(metadata.Topics[0].Partitions)
	partitions[1].Leader, partitions[1].ErrorCode = -1, kerr.LeaderNotAvailable.Code
	metadata.Topics[0].Partitions = partitions
	jobs.ControlKey(int16(kmsg.Metadata), func(kmsg.Request) (kmsg.Response, error, bool) {
		jobs.KeepControl()
		return metadata, nil, true
	})
	reading := reader.AwaitDepth(10, 0)
	conformance.Equal(t, "whether the cause is named in "+reading.Incomplete.Message, strings.Contains(reading.Incomplete.Message, "LEADER_NOT_AVAILABLE"), true)
	conformance.Equal(t, "the ceiling", len(reading.Partitions), 3)
}

func TestASilentLeaderLeavesTheOthers(t *testing.T) {
	jobs, reader := newTopic(t, 2)
	coordinator := jobs.CoordinatorFor("workers")
	silent := (coordinator + 1) % 3
	check(t, jobs.MoveTopicPartition("jobs", 0, coordinator))
	check(t, jobs.MoveTopicPartition("jobs", 1, silent))
	jobs.publish(5, jobs.all...)
	reader.AwaitDepth(10, 0)
	jobs.ControlKey(int16(kmsg.ListOffsets), func(kmsg.Request) (kmsg.Response, error, bool) {
		jobs.KeepControl()
		return nil, nil, jobs.CurrentNode() == silent
	})
	conformance.Equal(t, "the reason", reader.AwaitDepth(5, 0).Incomplete.Reason, "Timeout")
}

func TestATopicThatCannotBeReadLeavesTheOthers(t *testing.T) {
	jobs, _ := newTopic(t, 1, kfake.SeedTopics(1, "other"))
	jobs.publish(5, 0)
	jobs.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "other", Err: kerr.TopicAuthorizationFailed, Count: -1})
	conformance.Equal(t, "the reason", conformance.Open(t, spec(jobs.Address, "jobs", "other"), admin).AwaitDepth(5, 0).Incomplete.Reason, "PermissionDenied")
}

func TestATopicThatDoesNotExistYetIsEmpty(t *testing.T) {
	jobs, _ := newTopic(t, 1)
	jobs.commit(0, 0)
	for reset, want := range map[v1alpha1.OffsetReset]int32{v1alpha1.OffsetResetEarliest: 0, "": 1} {
		both := conformance.PerReplica(spec(jobs.Address, "jobs", "retries"), 10)
		both.Kafka.OffsetReset = reset
		reading := conformance.Open(t, both, admin).Await("all is read", whole)
		conformance.Equal(t, "the count with offsetReset "+string(reset), conformance.NewWorkload(both, 8).Settle(reading), want)
		conformance.Equal(t, "the advice", reading.Notices[0].Reason, "TopicNotFound")
	}
}

func TestATopicThatVanishesIsDoubtedAtFirst(t *testing.T) {
	jobs, reader := newTopic(t, 1)
	reader.Await("all is read", whole)
	check(t, jobs.DeleteTopic("jobs"))
	reader.Await("it is doubted", func(r source.Reading) bool { return r.Incomplete.Reason == "TopicNotFound" })
}

func TestWithOffsetResetUnsetNoMessageIsSkipped(t *testing.T) {
	jobs, reader := newTopic(t, 1)
	conformance.Equal(t, "the count with no commit", conformance.NewWorkload(reader.Spec, 0).Settle(reader.Next()), 1)
	jobs.commit(0, 0)
	conformance.Equal(t, "the count with a commit", conformance.NewWorkload(reader.Spec, 1).Settle(reader.Next()), 0)

	_, err := jobs.Admin.DeleteGroup(t.Context(), "workers")
	check(t, err)
	conformance.Equal(t, "the count once the commit has expired", conformance.NewWorkload(reader.Spec, 0).Step(reader.Next()), 1)

	earliest := *reader.Spec.DeepCopy()
	earliest.Kafka.OffsetReset = v1alpha1.OffsetResetEarliest
	reading := conformance.Open(t, earliest, admin).Next()
	conformance.Equal(t, "the count with Earliest", conformance.NewWorkload(earliest, 1).Settle(reading), 0)
	conformance.Equal(t, "the advice", reading.Notices[0].Reason, "NoCommit")
}

func TestASkipToTheEndIsNoWorkDone(t *testing.T) {
	jobs, reader := newTopic(t, 1)
	jobs.publish(1000, 0)
	reader.AwaitDepth(1000, 0)
	jobs.publish(3, 0)
	jobs.commit(1003, 0)
	conformance.Equal(t, "the work done", reader.AwaitDepth(0, 0).Done, known.Of(3.0))
}

func TestClientsThatCommitEarlyPreventSleep(t *testing.T) {
	t.Parallel()
	for id, want := range map[string]int32{"rdkafka": 1, "consumer-workers-1": 0} {
		t.Run(id, func(t *testing.T) {
			jobs, reader := newTopic(t, 1)
			jobs.commit(0, 0)
			member, err := jobs.NewClient(kgo.ClientID(id), kgo.ConsumerGroup("workers"), kgo.ConsumeTopics("jobs"))
			check(t, err)
			t.Cleanup(member.Close)
			_, err = jobs.WaitGroupStable(t.Context(), "workers", 1)
			check(t, err)
			conformance.Equal(t, "the count", conformance.NewWorkload(reader.Spec, 1).Settle(reader.Next()), want)
		})
	}
}
