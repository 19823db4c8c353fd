package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-autoscaler/weir/pkg/source"
)

const (
	// A reading fetches so many times from each broker, and the next one carries on.
	fetchesPerReading = 4
	fetchBytes        = 256 << 10
	partitionBytes    = 16 << 10
	// lookTimeout keeps a slow fetch from costing the reading.
	lookTimeout = 2 * time.Second
	// restAfterFailure spares the brokers a fetch that fails at every reading.
	restAfterFailure = 10 * time.Second
)

// lookAhead finds out whether a lag holds anything to consume. Transaction markers and aborted
// records take offsets that a consumer may never commit. When it fails, the lag counts as work.
type lookAhead struct {
	restUntil time.Time
	denied    bool
}

func (l *lookAhead) run(ctx context.Context, c *cluster, partitions []*partition, s *lagQuery) {
	if time.Now().Before(l.restUntil) {
		return
	}
	byLeader := map[int32][]*partition{}
	for _, p := range partitions {
		previous, seen := p.previous.Get()
		busy := s.state == stable && seen && (p.end != previous.end || p.commit != previous.commit)
		if !busy && !p.explored() {
			byLeader[p.leader] = append(byLeader[p.leader], p)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	for leader, unexplored := range byLeader {
		for i := 0; i < fetchesPerReading && len(unexplored) > 0; i++ {
			err := c.fetch(ctx, leader, unexplored, s.isolation())
			if l.denied = errors.Is(err, kerr.TopicAuthorizationFailed); err != nil {
				l.restUntil = time.Now().Add(restAfterFailure)
				return
			}
			unexplored = slices.DeleteFunc(unexplored, (*partition).explored)
		}
	}
}

func (l *lookAhead) notices(partitions []*partition) []source.Notice {
	if !l.denied || !slices.ContainsFunc(partitions, func(p *partition) bool { return p.pending() == 1 }) {
		return nil
	}
	return []source.Notice{{
		Reason:  "CannotCheckLag",
		Message: "a lag of 1 may be only a transaction's marker, which would keep the workload awake; allow the user to Read the topics so that Weir can tell",
	}}
}

func (p *partition) explored() bool { return p.recordNext || p.pending() == 0 }

// fetch reads a little from each position, outside any group and any fetch session.
func (c *cluster) fetch(ctx context.Context, leader int32, partitions []*partition, isolation int8) error {
	if err := c.link.Spend(ctx, 1); err != nil {
		return err
	}
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MaxBytes, request.SessionEpoch = isolation, fetchBytes, -1
	for _, p := range partitions {
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != p.id.topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: p.id.topic, TopicID: p.topicID})
		}
		from := kmsg.NewFetchRequestTopicPartition()
		from.Partition, from.FetchOffset, from.PartitionMaxBytes = p.id.number, p.position, partitionBytes
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, from)
	}
	response, err := request.RequestWith(ctx, c.client.Broker(int(leader)))
	if err != nil {
		return err
	}
	failures := []error{kerr.ErrorForCode(response.ErrorCode)}
	for _, topic := range response.Topics {
		for _, fetched := range topic.Partitions {
			i := slices.IndexFunc(partitions, func(p *partition) bool {
				return p.id.number == fetched.Partition && (p.id.topic == topic.Topic || topic.Topic == "" && p.topicID == topic.TopicID)
			})
			if fetched.ErrorCode != 0 {
				failures = append(failures, kerr.ErrorForCode(fetched.ErrorCode))
			} else if i >= 0 {
				partitions[i].skipToRecord(fetched)
			}
		}
	}
	return errors.Join(failures...)
}

// The layout of a record batch's header.
const (
	lengthAt, lengthEnd = 8, 12
	magicAt             = 16
	transactionalBit    = 0x10
	controlBit          = 0x20
)

// skipToRecord moves the position past batches that no consumer would be given. Their
// headers tell, so no record is ever decompressed or looked at.
func (p *partition) skipToRecord(fetched kmsg.FetchResponseTopicPartition) {
	aborted := fetched.AbortedTransactions
	for data := fetched.RecordBatches; len(data) > magicAt && !p.explored(); {
		size := lengthEnd + int64(binary.BigEndian.Uint32(data[lengthAt:]))
		if size > int64(len(data)) {
			return // The rest was cut off.
		}
		var batch kmsg.RecordBatch
		if data[magicAt] != 2 || batch.ReadFrom(data[:size]) != nil {
			p.recordNext = true // Older formats have no transactions.
			return
		}
		data = data[size:]

		next := batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
		inAborted := func(t kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
			return t.ProducerID == batch.ProducerID && t.FirstOffset < next
		}
		switch {
		case batch.Attributes&controlBit != 0:
			aborted = slices.DeleteFunc(aborted, inAborted)
		case next <= p.position, batch.NumRecords == 0:
		case batch.Attributes&transactionalBit != 0 && slices.ContainsFunc(aborted, inAborted):
		default:
			p.recordNext = true
			return
		}
		p.position = min(max(p.position, next), p.end)
		p.clearTo = p.position
	}
}
