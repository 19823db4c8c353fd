package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-autoscaler/weir/pkg/known"
)

const (
	readUncommitted, readCommitted = 0, 1
	// largestOffset keeps sums of offsets far from overflow.
	largestOffset = 1 << 50
)

// boundary is one of the offsets that a partition can be asked for.
type boundary struct {
	timestamp int64
	isolation int8
	field     func(*offsets) *int64
}

var (
	logEnd        = boundary{-1, readCommitted, func(o *offsets) *int64 { return &o.end }}
	highWatermark = boundary{-1, readUncommitted, func(o *offsets) *int64 { return &o.highWatermark }}
	logStart      = boundary{-2, readUncommitted, func(o *offsets) *int64 { return &o.start }}
)

type answer struct {
	offset int64
	err    error
}

func (c *cluster) listOffsets(ctx context.Context, queries []*lagQuery, which boundary) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.TimeoutMillis = which.isolation, int32(replyTimeout.Milliseconds())
	answers, topicIndex := map[partitionID]answer{}, map[string]int{}
	for _, s := range queries {
		for _, o := range s.partitions {
			if _, asked := answers[o.id]; asked || o.failed() {
				continue
			}
			answers[o.id] = answer{err: errUnanswered}
			if _, listed := topicIndex[o.id.topic]; !listed {
				topicIndex[o.id.topic] = len(request.Topics)
				request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: o.id.topic})
			}
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = o.id.number, which.timestamp
			topic := &request.Topics[topicIndex[o.id.topic]]
			topic.Partitions = append(topic.Partitions, p)
		}
	}

	if len(answers) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	for _, shard := range c.client.RequestSharded(ctx, request) {
		if asked, ok := shard.Req.(*kmsg.ListOffsetsRequest); ok && shard.Err != nil {
			for _, topic := range asked.Topics {
				for _, p := range topic.Partitions {
					answers[partitionID{topic.Topic, p.Partition}] = answer{err: shard.Err}
				}
			}
		} else if response, ok := shard.Resp.(*kmsg.ListOffsetsResponse); ok {
			for _, topic := range response.Topics {
				for _, p := range topic.Partitions {
					answers[partitionID{topic.Topic, p.Partition}] = answer{p.Offset, kerr.ErrorForCode(p.ErrorCode)}
				}
			}
		}
	}

	for _, s := range queries {
		for i := range s.partitions {
			o := &s.partitions[i]
			switch a := answers[o.id]; {
			case o.failed():
			case a.err != nil || a.offset < 0 || a.offset > largestOffset:
				o.err = c.explain("partition "+o.id.String(), cmp.Or(a.err, errUnanswered))
			default:
				*which.field(o) = a.offset
			}
		}
	}
}

func (c *cluster) fetchCommits(ctx context.Context, queries []*lagQuery) {
	queries = slices.DeleteFunc(slices.Clone(queries), func(s *lagQuery) bool { return len(s.partitions) == 0 })
	if len(queries) == 0 {
		return
	}
	request := kmsg.NewPtrOffsetFetchRequest()
	for _, name := range groupsOf(queries) {
		group := kmsg.NewOffsetFetchRequestGroup()
		group.Group = name // With no topics it means all, so queries of one group can share it.
		request.Groups = append(request.Groups, group)
	}
	groups, failures := map[string]kmsg.OffsetFetchResponseGroup{}, map[string]error{}
	for _, shard := range c.client.RequestSharded(ctx, request) {
		if asked, ok := shard.Req.(*kmsg.OffsetFetchRequest); ok && shard.Err != nil {
			failures[asked.Group] = shard.Err
			for _, group := range asked.Groups {
				failures[group.Group] = shard.Err
			}
		} else if response, ok := shard.Resp.(*kmsg.OffsetFetchResponse); ok {
			for _, group := range response.Groups {
				groups[group.Group] = group
			}
		}
	}
	for _, s := range queries {
		err := cmp.Or(failures[s.group], errUnanswered)
		if group, ok := groups[s.group]; ok {
			err = c.takeCommits(s, group)
		}
		if err != nil {
			s.err = c.explain(fmt.Sprintf("group %q", s.group), err)
		}
	}
}

func (c *cluster) takeCommits(s *lagQuery, group kmsg.OffsetFetchResponseGroup) error {
	if err := kerr.ErrorForCode(group.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return err
	}
	// The newest brokers give a topic's ID in place of its name.
	names, byID := map[[16]byte]string{}, map[partitionID]*offsets{}
	for i, o := range s.partitions {
		names[o.topicID], byID[o.id] = o.id.topic, &s.partitions[i]
	}
	for _, topic := range group.Topics {
		for _, p := range topic.Partitions {
			o := byID[partitionID{cmp.Or(topic.Topic, names[topic.TopicID]), p.Partition}]
			switch {
			case o == nil:
			case p.ErrorCode != 0:
				o.err = c.explain(fmt.Sprintf("the commit of group %q in partition %s", s.group, o.id), kerr.ErrorForCode(p.ErrorCode))
			case p.Offset >= 0:
				o.commit = known.Of(p.Offset)
			}
		}
	}
	return nil
}
