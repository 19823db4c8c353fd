package kafka_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/pkg/source/kafka"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
	"github.com/weir-autoscaler/weir/test/conformance"
	"github.com/weir-autoscaler/weir/test/kafkaserver"
)

// timeline plays a group second by second on a virtual clock. The records, the member and its
// commits are real, and the readings drive Weir's decisions.
type timeline struct {
	topic
	*conformance.Workload
	source source.Source
	member *kgo.Client

	second         int
	ends, finished []int64
	reading        source.Reading
	most           int32
}

func newTimeline(t *testing.T, partitions, replicas int32, deadline v1alpha1.DeadlinePolicy) *timeline {
	t.Helper()
	l := newTimelineWithoutMembers(t, partitions, replicas, deadline)
	l.member = l.join()
	l.awaitMembers(1)
	return l
}

// newTimelineWithoutMembers commits from outside the group, as consumers do that assign() their partitions.
func newTimelineWithoutMembers(t *testing.T, partitions, replicas int32, deadline v1alpha1.DeadlinePolicy) *timeline {
	t.Helper()
	jobs, reader := newTopic(t, partitions)
	reader.Spec.Policy.Deadline = &deadline
	l := &timeline{topic: jobs, Workload: conformance.NewWorkload(reader.Spec, replicas), ends: make([]int64, partitions), finished: make([]int64, partitions)}
	var err error
	l.source, err = kafka.New(&remote.Network{}).Open(*reader.Spec.Kafka, remote.Access{
		Credentials: remote.Credentials{Username: kafkaserver.Username, Password: kafkaserver.Password},
	})
	check(t, err)
	t.Cleanup(l.source.Close)
	kafka.SetClock(l.source, func() time.Time { return l.Now })
	return l
}

func (l *timeline) join(more ...kgo.Opt) *kgo.Client {
	member, err := l.NewClient(append(more, kgo.ConsumerGroup("workers"), kgo.ConsumeTopics("jobs"), kgo.DisableAutoCommit(), kgo.HeartbeatInterval(100*time.Millisecond))...)
	check(l.t, err)
	l.t.Cleanup(member.Close)
	return member
}

func (l *timeline) awaitMembers(count int) {
	_, err := l.WaitGroupStable(l.t.Context(), "workers", count)
	check(l.t, err)
}

// play passes some seconds. In each, some messages arrive in every partition, and a partition
// finishes as many as work says.
func (l *timeline) play(seconds, arrivals, commitEvery int, work func(partition int) int64) {
	l.t.Helper()
	for range seconds {
		l.second++
		l.publish(arrivals, l.all...)
		commits := map[int32]kgo.EpochOffset{}
		for p := range l.ends {
			l.ends[p] += int64(arrivals)
			l.finished[p] = min(l.finished[p]+work(p), l.ends[p])
			commits[int32(p)] = kgo.EpochOffset{Epoch: -1, Offset: l.finished[p]}
		}
		if due := commitEvery > 0 && l.second%commitEvery == 0; due && l.member == nil {
			for p, offset := range l.finished {
				l.commit(offset, int32(p))
			}
		} else if due {
			conformance.Eventually(l.t, "the member has committed", func() (err error) {
				l.member.CommitOffsetsSync(l.t.Context(), map[string]map[int32]kgo.EpochOffset{"jobs": commits},
					func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
						if err = failure; err == nil && response.Topics[0].Partitions[0].ErrorCode != 0 {
							err = fmt.Errorf("code %d", response.Topics[0].Partitions[0].ErrorCode)
						}
					})
				return err
			})
		}
		l.read()
		l.most = max(l.most, l.Step(l.reading))
	}
}

func (l *timeline) read() {
	conformance.Eventually(l.t, "it can be read", func() (err error) {
		l.reading, err = l.source.Read(l.t.Context())
		return err
	})
}

func keepUp(int) int64 { return 1000 }

func TestConsumersThatKeepUpButCommitSeldomDoNotGrow(t *testing.T) {
	t.Parallel()
	for _, every := range []int{5, 30} {
		t.Run(fmt.Sprint(every, "s"), func(t *testing.T) {
			l := newTimeline(t, 6, 2, v1alpha1.DeadlinePolicy{MaxWait: v1alpha1.NewDuration(20 * time.Second)})
			l.play(150, 3, every, keepUp)
			conformance.Equal(t, "the measured cadence", l.reading.DoneLag.Round(5*time.Second), time.Duration(every)*time.Second)
			conformance.Equal(t, "the highest count", l.most, 2)
			advice := l.Condition(v1alpha1.ConditionAdvice)
			conformance.Equal(t, "whether maxWait is reported as too short in "+advice, strings.Contains(advice, "maxWait"), every == 30)
		})
	}
}

func TestTheCadenceIsMeasuredWhereTheGroupListsNoMembers(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"assign", "streams"} {
		t.Run(kind, func(t *testing.T) {
			l := newTimelineWithoutMembers(t, 6, 2, v1alpha1.DeadlinePolicy{MaxWait: v1alpha1.NewDuration(20 * time.Second)})
			if kind == "streams" {
				// Neither request knows a group on the Streams protocol.
				l.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe}, Err: kerr.GroupIDNotFound, Count: -1})
			}
			l.play(150, 3, 30, keepUp)
			conformance.Equal(t, "the measured cadence", l.reading.DoneLag.Round(5*time.Second), 30*time.Second)
			conformance.Equal(t, "the highest count", l.most, 2)
		})
	}
}

func TestACommitForEachSlowMessageHidesNothing(t *testing.T) {
	l := newTimeline(t, 1, 1, v1alpha1.DeadlinePolicy{})
	l.play(100, 1, 1, func(int) int64 { return int64(l.second % 20 / 19) })
	conformance.Equal(t, "the measured cadence", l.reading.DoneLag, 0)
}

func TestEquallyBusyPartitionsNeedAnEvenShare(t *testing.T) {
	// Each partition brings 7 a second and a replica finishes 12, so 7 replicas would do if work could be split.
	l := newTimeline(t, 12, 0, v1alpha1.DeadlinePolicy{ReplicaRate: new(12.0)})
	l.play(150, 7, 1, func(partition int) int64 {
		if l.Replicas == 0 {
			return 0
		}
		replicas := int(l.Replicas)
		sharing := (12 - partition%replicas + replicas - 1) / replicas
		return int64(12 / sharing)
	})
	conformance.Equal(t, "the count", l.Replicas, 12)
}

func TestAStuckPartitionWantsNoReplicasAndKeepsOneAwake(t *testing.T) {
	l := newTimeline(t, 4, 1, v1alpha1.DeadlinePolicy{ReplicaRate: new(50.0)})
	allButOne := func(partition int) int64 { return int64(min(partition, 1)) * 1000 }
	l.play(20, 2, 1, keepUp)
	l.play(200, 2, 1, allButOne)
	conformance.Equal(t, "the cadence", l.reading.DoneLag, 5*time.Second)
	conformance.Equal(t, "the highest count", l.most, 1)
	conformance.Equal(t, "the count once the rest is quiet", l.Settle(l.reading), 1)
	if conditions := fmt.Sprint(l.Scaler.Status.Conditions); !strings.Contains(conditions, "jobs/0") {
		t.Errorf("no condition names the partition: %s", conditions)
	}
}

func TestARebalanceIsNoEvidenceOfSlowness(t *testing.T) {
	eager := kgo.Balancers(kgo.RangeBalancer())
	l := newTimeline(t, 2, 2, v1alpha1.DeadlinePolicy{})
	// This member holds up the rebalance, as a consumer does that is finishing its work.
	holding, release := context.WithCancel(t.Context())
	defer release()
	l.member.Close()
	l.member = l.join(eager, kgo.OnPartitionsRevoked(func(context.Context, *kgo.Client, map[string][]int32) { <-holding.Done() }))
	l.awaitMembers(1)
	l.play(60, 12, 1, func(int) int64 { return 10 })
	before := l.Scaler.Status.Sources[0].Learned.ReplicaRate
	if before == nil || !l.reading.Rebalances || l.reading.Rebalancing {
		t.Fatalf("before the rebalance the rate is %v and the reading %+v", before, l.reading)
	}

	l.join(eager)
	conformance.Eventually(t, "the group rebalances", func() error {
		if l.read(); !l.reading.Rebalancing {
			return fmt.Errorf("it reads %+v", l.reading)
		}
		return nil
	})
	l.play(30, 12, 0, func(int) int64 { return 0 })
	conformance.Equal(t, "the learned rate", *l.Scaler.Status.Sources[0].Learned.ReplicaRate, *before)
}
