package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

// lagQuery asks where a group stands in its topics. The queries of many Scalers share their
// requests, so each step keeps a failure to the queries that it concerns.
type lagQuery struct {
	group  string
	topics []string
	// readsUncommitted is set for a group that does not wait for transactions to end.
	readsUncommitted bool

	// describe asks about the group even if it is not behind.
	describe bool

	partitions []offsets
	// missing are the topics that the brokers say do not exist.
	missing []string
	// topicErr is why a topic could not be read, if one could not.
	topicErr error
	description
	described bool
	// err is a failure that leaves nothing to report.
	err error
}

// failure is the first reason why a part could not be read.
func (s *lagQuery) failure() error {
	if i := slices.IndexFunc(s.partitions, offsets.failed); i >= 0 {
		return cmp.Or(s.topicErr, s.partitions[i].err)
	}
	return s.topicErr
}

func (s *lagQuery) behind() bool {
	return s.readsUncommitted || slices.ContainsFunc(s.partitions, func(o offsets) bool { return !o.failed() && !o.caughtUp() })
}

func (c *cluster) query(ctx context.Context, s *lagQuery) error {
	if err := c.link.Spend(ctx, 1); err != nil {
		return err
	}
	if err := c.batcher.Do(ctx, s); err != nil {
		return c.link.Explain(err)
	}
	if s.err == nil && !slices.ContainsFunc(s.partitions, func(o offsets) bool { return !o.failed() }) {
		return s.failure()
	}
	return s.err
}

func (c *cluster) answer(ctx context.Context, queries []*lagQuery) {
	c.findPartitions(ctx, queries)
	// Commits go before ends, so that no commit is newer than the end it is compared with.
	c.fetchCommits(ctx, unfailed(queries))
	c.listOffsets(ctx, unfailed(queries), logEnd)

	behind := slices.DeleteFunc(unfailed(queries), func(s *lagQuery) bool { return !s.behind() })
	c.listOffsets(ctx, behind, logStart)
	c.listOffsets(ctx, behind, highWatermark)
	c.describeGroups(ctx, slices.DeleteFunc(unfailed(queries), func(s *lagQuery) bool { return !s.describe && !s.behind() }))
}

// followIsolation makes open transactions part of the log for a group that has committed into
// one. Else a transaction that hangs would hide all the work behind it.
func (s *lagQuery) followIsolation() {
	s.readsUncommitted = s.readsUncommitted || slices.ContainsFunc(s.partitions, func(o offsets) bool {
		return !o.failed() && o.commit.Or(0) > o.end && o.commit.Or(0) <= o.highWatermark
	})
	if s.readsUncommitted {
		for i, o := range s.partitions {
			s.partitions[i].end = max(o.end, o.highWatermark)
		}
	}
}

func (s *lagQuery) isolation() int8 {
	if s.readsUncommitted {
		return readUncommitted
	}
	return readCommitted
}

func unfailed(queries []*lagQuery) []*lagQuery {
	return slices.DeleteFunc(slices.Clone(queries), func(s *lagQuery) bool { return s.err != nil })
}

func groupsOf(queries []*lagQuery) []string {
	groups := make([]string, len(queries))
	for i, s := range queries {
		groups[i] = s.group
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

var errUnanswered = errors.New("left out of the reply")

func (c *cluster) findPartitions(ctx context.Context, queries []*lagQuery) {
	request := kmsg.NewPtrMetadataRequest() // It does not ask for topics to be created.
	topics := map[string]*kmsg.MetadataResponseTopic{}
	for _, s := range queries {
		for _, name := range s.topics {
			if _, asked := topics[name]; !asked {
				topics[name] = nil
				request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
			}
		}
	}
	response, err := c.client.RequestCachedMetadata(ctx, request, metadataAge)
	if c.login != nil && mayBeRefusal(err) && c.login.negotiate(ctx, c.options) {
		response, err = c.client.RequestCachedMetadata(ctx, request, metadataAge)
	}
	if err == nil {
		for i, topic := range response.Topics {
			if topic.Topic != nil {
				topics[*topic.Topic] = &response.Topics[i]
			}
		}
	}
	for _, s := range queries {
		for _, name := range s.topics {
			c.takeTopic(s, name, topics[name], err)
		}
		slices.SortFunc(s.partitions, func(a, b offsets) int {
			return cmp.Or(cmp.Compare(a.id.topic, b.id.topic), cmp.Compare(a.id.number, b.id.number))
		})
		s.partitions = slices.CompactFunc(s.partitions, func(a, b offsets) bool { return a.id == b.id })
	}
}

func (c *cluster) takeTopic(s *lagQuery, name string, topic *kmsg.MetadataResponseTopic, err error) {
	if err == nil && topic != nil {
		err = kerr.ErrorForCode(topic.ErrorCode)
	}
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		s.missing = append(s.missing, name)
	case errors.Is(err, kerr.InvalidTopicException):
		s.topicErr = remote.Errorf(reasonTopicNotFound, "%s can have no topic named %q; correct kafka.topics", c.link, name)
	case err != nil || topic == nil || len(topic.Partitions) == 0:
		s.topicErr = c.explain(fmt.Sprintf("topic %q", name), cmp.Or(err, errUnanswered))
	default:
		for _, p := range topic.Partitions {
			o := offsets{id: partitionID{name, p.Partition}, topicID: topic.TopicID, leader: p.Leader}
			if p.Leader < 0 {
				o.err = c.explain("partition "+o.id.String(), kerr.LeaderNotAvailable)
			}
			s.partitions = append(s.partitions, o)
		}
	}
}
