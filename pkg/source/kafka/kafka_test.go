package kafka_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/test/conformance"
	"github.com/weir-autoscaler/weir/test/kafkaserver"
)

// topic is "jobs" on a cluster of its own, which the group "workers" consumes.
type topic struct {
	*kafkaserver.Server
	t   *testing.T
	all []int32
}

func newTopic(t *testing.T, partitions int32, more ...kfake.Opt) (topic, *conformance.Reader) {
	t.Helper()
	t.Parallel()
	jobs := topic{Server: start(t, kafkaserver.Options{More: append(more, kfake.SeedTopics(partitions, "jobs"))}), t: t}
	for p := range partitions {
		jobs.all = append(jobs.all, p)
	}
	return jobs, conformance.Open(t, spec(jobs.Address, "jobs"), admin)
}

func (j topic) publish(each int, partitions ...int32) {
	j.t.Helper()
	check(j.t, j.Publish(j.t.Context(), "jobs", each, partitions...))
}

func (j topic) commit(offset int64, partitions ...int32) {
	j.t.Helper()
	check(j.t, j.Commit(j.t.Context(), "workers", "jobs", offset, partitions...))
}

func TestWithNoCommitTheWholeLogIsPending(t *testing.T) {
	jobs, reader := newTopic(t, 1)
	jobs.publish(1000, 0)
	check(t, jobs.DeleteRecords("jobs", 0, 400))
	conformance.Equal(t, "the pending work", reader.Next().Pending(), 600)
	if group := jobs.GroupInfo("workers"); group != nil {
		t.Errorf("reading created the group: %+v", group)
	}
}

func TestAGroupThatStartsAtTheLatestOffsetKeepsOnePodUntilItCommits(t *testing.T) {
	jobs, reader := newTopic(t, 2)
	latest := *reader.Spec.DeepCopy()
	latest.Kafka.OffsetReset = v1alpha1.OffsetResetLatest
	reader = conformance.Open(t, latest, admin)
	jobs.publish(1000, jobs.all...)
	workload := conformance.NewWorkload(latest, 0)
	conformance.Equal(t, "the count with no commit", workload.Settle(reader.AwaitDepth(0, 0)), 1)
	jobs.commit(1000, 0)
	conformance.Equal(t, "the count with one of two", conformance.NewWorkload(latest, 2).Settle(reader.Next()), 1)
	jobs.commit(1000, 1)
	conformance.Equal(t, "the count with both", workload.Settle(reader.Next()), 0)
}

func TestWhatRetentionRemovedIsNeitherPendingNorDone(t *testing.T) {
	jobs, reader := newTopic(t, 1)
	jobs.publish(1000, 0)
	jobs.commit(100, 0)
	reader.AwaitDepth(900, 0)
	check(t, jobs.DeleteRecords("jobs", 0, 400))
	conformance.Equal(t, "the work done", reader.AwaitDepth(600, 0).Done, known.Of(0.0))
	jobs.commit(450, 0)
	conformance.Equal(t, "the work done", reader.AwaitDepth(550, 0).Done, known.Of(50.0))
}

func TestACommitBeyondTheLogIsNoCommit(t *testing.T) {
	jobs, reader := newTopic(t, 1)
	jobs.publish(10, 0)
	jobs.commit(5000, 0)
	conformance.Equal(t, "the pending work", reader.Next().Pending(), 10)
}

func TestTransactionsLeaveNoLag(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{"newest": kversion.Stable(), "2.8": kversion.V2_8_0()} {
		t.Run(name, func(t *testing.T) {
			jobs, reader := newTopic(t, 3, kfake.MaxVersions(versions))
			producer, err := jobs.NewClient(kgo.TransactionalID("producer"))
			check(t, err)
			t.Cleanup(producer.Close)
			begin := func(each int) {
				check(t, errors.Join(producer.BeginTransaction(), producer.ProduceSync(t.Context(), kafkaserver.Records("jobs", each, jobs.all...)...).FirstErr()))
			}
			begin(5)
			conformance.Equal(t, "the work in an open transaction", reader.Next().Pending(), 0)
			check(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
			reader.AwaitDepth(3*(5+1), 0)

			jobs.commit(5, jobs.all...)
			workload := conformance.NewWorkload(reader.Spec, 2)
			conformance.Equal(t, "the count with only markers left", workload.Settle(reader.AwaitDepth(0, 0)), 0)

			begin(20)
			check(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
			reader.Await("the aborted records are passed", func(r source.Reading) bool { return r.Arrived.Or(0) == 3*(6+21) && r.Pending() == 0 })

			jobs.publish(1, 1)
			conformance.Equal(t, "the count with one real message", workload.Step(reader.AwaitDepth(1, 0)), 1)
			conformance.Equal(t, "what a new owner reads", conformance.Open(t, reader.Spec, admin).AwaitDepth(1, 0).Partitions[1].Pending, 1)
		})
	}
}

func TestAGroupThatReadsUncommittedSeesPastAnOpenTransaction(t *testing.T) {
	jobs, reader := newTopic(t, 1)
	producer, err := jobs.NewClient(kgo.TransactionalID("producer"), kgo.TransactionTimeout(10*time.Minute))
	check(t, err)
	t.Cleanup(producer.Close)
	check(t, errors.Join(producer.BeginTransaction(), producer.ProduceSync(t.Context(), kafkaserver.Records("jobs", 5, 0)...).FirstErr()))
	jobs.publish(100, 0)
	reader.AwaitDepth(0, 0)

	jobs.commit(25, 0)
	reader.AwaitDepth(80, 0)
	jobs.commit(105, 0)
	reader.AwaitDepth(0, 0)
	jobs.publish(7, 0)
	reader.AwaitDepth(7, 0)
}

func TestPartitionsAreACeiling(t *testing.T) {
	jobs, reader := newTopic(t, 6)
	perTen := conformance.PerReplica(reader.Spec, 10)
	jobs.publish(400, 0)
	oneHot := conformance.NewWorkload(reader.Spec, 0)
	oneHot.Scaler.Spec.Sources[0].Policy.Deadline = &v1alpha1.DeadlinePolicy{ReplicaRate: new(0.5)}
	conformance.Equal(t, "the count when one partition holds it all", oneHot.Step(reader.AwaitDepth(400, 0)), 1)

	jobs.commit(335, 0)
	jobs.publish(67, jobs.all[1:]...)
	conformance.Equal(t, "the count for a backlog worth 40", conformance.NewWorkload(perTen, 0).Step(reader.AwaitDepth(400, 0)), 6)
}

func TestSeveralTopicsAndNewPartitions(t *testing.T) {
	jobs, _ := newTopic(t, 2, kfake.SeedTopics(1, "other"))
	reader := conformance.Open(t, spec(jobs.Address, "other", "jobs"), admin)
	jobs.publish(3, jobs.all...)
	check(t, jobs.Publish(t.Context(), "other", 4, 0))
	conformance.Equal(t, "the number of partitions", len(reader.AwaitDepth(10, 0).Partitions), 3)

	_, err := jobs.Admin.CreatePartitions(t.Context(), 2, "jobs")
	check(t, err)
	jobs.ShufflePartitionLeaders()
	reading := reader.Await("the new partitions show", func(r source.Reading) bool { return len(r.Partitions) == 5 })
	conformance.Equal(t, "the pending work", reading.Pending(), 10)
}

func TestWithNoCommitsOrNoPartitionsToReadAllIsUnknown(t *testing.T) {
	jobs, reader := newTopic(t, 3)
	jobs.publish(5, jobs.all...)
	for _, fault := range []kfake.Fault{
		{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.KafkaStorageError, Count: -1},
		{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.CoordinatorLoadInProgress, Count: -1},
	} {
		reader.AwaitDepth(15, 0)
		active := jobs.Fault(fault)
		reader.Fails("Unavailable", fault.Err.Message)
		active.Remove()
	}
}

func TestScalersShareRequestsAndNotTheirMistakes(t *testing.T) {
	jobs, _ := newTopic(t, 1)
	jobs.publish(40, 0)
	sources := conformance.NewSources(t, "")
	open := func(topic string, group int) *conformance.Reader {
		s := spec(jobs.Address, topic)
		s.Kafka.Group, s.Auth = fmt.Sprint("group-", group), sources.Put("admin", admin)
		return sources.Open(s)
	}
	readers := make([]*conformance.Reader, 40)
	for i := range readers {
		check(t, jobs.Commit(t.Context(), fmt.Sprint("group-", i), "jobs", int64(i), 0))
		readers[i] = open("jobs", i)
	}
	var round sync.WaitGroup
	for i, reader := range readers {
		round.Go(func() {
			if reading, err := reader.Try(); err != nil || reading.Waiting != int64(40-i) {
				t.Errorf("group %d reads %+v, %v", i, reading, err)
			}
		})
	}
	conformance.Equal(t, "the reason for a misspelt topic", open("misspelt", 0).Next().NeedsReplica.Reason, "TopicNotFound")
	round.Wait()
}
