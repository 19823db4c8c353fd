package jetstream_test

import (
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	js "github.com/nats-io/nats.go/jetstream"

	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/test/conformance"
)

func expectReplicas(t *testing.T, reader *conformance.Reader, reading source.Reading, want int32) {
	t.Helper()
	for _, from := range []int32{0, 8} {
		conformance.Equal(t, fmt.Sprint("the count from ", from), conformance.NewWorkload(conformance.PerReplica(reader.Spec, 2), from).Settle(reading), want)
	}
}

// setAckWait lets a test take its time at first, as a loaded machine needs.
func (q *queue) setAckWait(wait time.Duration) {
	q.t.Helper()
	config := q.consumer.CachedInfo().Config
	config.AckWait = wait
	_, err := q.stream.UpdateConsumer(q.t.Context(), config)
	check(q.t, err)
}

// putOff leaves messages that the server will not deliver for most of an hour.
func (q *queue) putOff(count int) {
	q.publish(count)
	q.answer("-NAK 2h", q.take(count))
	q.setAckWait(time.Second)
}

func TestMessagesThatArePutOffAreNotLoad(t *testing.T) {
	q, reader := newLoneQueue(t, js.StreamConfig{}, js.ConsumerConfig{})
	q.putOff(20)
	reading := reader.AwaitDepth(0, 0)
	expectCounters(t, reading, 20, 0, 0)
	expectReplicas(t, reader, reading, 1)
	conformance.Equal(t, "what a new adapter finds pending", q.open().Next().Pending(), 0)

	q.setAckWait(time.Minute)
	q.publish(3)
	taken := q.take(3)
	expectCounters(t, reader.AwaitDepth(0, 3), 23, 0, 0)
	q.answer("+ACK", taken)
	expectCounters(t, reader.AwaitDepth(0, 0), 23, 3, 0)

	check(t, q.stream.Purge(t.Context()))
	expectReplicas(t, reader, reader.Await("no replica is needed", func(r source.Reading) bool { return r.NeedsReplica.Reason == "" }), 0)
}

func TestMessagesOutOfDeliveriesAreNotLoad(t *testing.T) {
	q, reader := newLoneQueue(t, js.StreamConfig{}, js.ConsumerConfig{MaxDeliver: 2})
	q.publish(20)
	q.answer("-NAK", q.take(20))
	q.answer("-NAK", q.take(20))
	q.setAckWait(time.Second)
	reading := reader.AwaitDepth(0, 0)
	expectCounters(t, reading, 20, 0, 20)
	if replicas := conformance.NewWorkload(conformance.PerReplica(reader.Spec, 2), 8).Settle(reading); replicas > 1 {
		t.Errorf("%d replicas stay", replicas)
	}
}

func TestMessagesOfDeadWorkersAreLoadAgainOnceOneIsTaken(t *testing.T) {
	q, reader := newLoneQueue(t, js.StreamConfig{}, js.ConsumerConfig{AckWait: time.Second})
	q.publish(20)
	q.take(20)
	expectReplicas(t, reader, reader.AwaitDepth(0, 0), 1)
	q.setAckWait(time.Hour)
	q.take(1)
	reader.AwaitDepth(0, 20)
}

func TestLongWorkIsNeverTakenForPutOff(t *testing.T) {
	const ackWait = 3 * time.Second
	q, reader := newLoneQueue(t, js.StreamConfig{}, js.ConsumerConfig{AckWait: ackWait})
	q.publish(4)
	taken := q.take(4)
	for end := time.Now().Add(3 * ackWait); time.Now().Before(end); time.Sleep(ackWait / 10) {
		marked := time.Now()
		q.answer("+WPI", taken)
		if reading := reader.Next(); reading.InFlight.Or(0) != 4 && time.Since(marked) < ackWait {
			t.Fatalf("with marks of progress it reads %+v", reading)
		}
	}
	q.setAckWait(time.Hour)
	for end := time.Now().Add(2 * ackWait); time.Now().Before(end); time.Sleep(ackWait / 10) {
		conformance.Equal(t, "the work in flight within a long ack_wait", reader.Next().InFlight.Or(0), 4)
	}
}

func TestABacklogBehindMessagesThatArePutOffIsNotLoad(t *testing.T) {
	q, reader := newLoneQueue(t, js.StreamConfig{}, js.ConsumerConfig{MaxAckPending: 5})
	q.putOff(5)
	q.publish(50)
	_, err := q.consumer.Fetch(1, js.FetchMaxWait(5*time.Minute))
	check(t, err)
	reading := reader.AwaitDepth(0, 0)
	conformance.Advises(t, reading, "max_ack_pending")
	expectReplicas(t, reader, reading, 1)
}

func TestAPausedConsumersBacklogIsNotLoad(t *testing.T) {
	q, reader := newLoneQueue(t, js.StreamConfig{}, js.ConsumerConfig{})
	q.publish(2)
	running := q.take(2)
	reader.AwaitDepth(0, 2)
	_, err := q.stream.PauseConsumer(t.Context(), "workers", time.Now().Add(time.Hour))
	check(t, err)
	q.publish(50)
	expectCounters(t, reader.AwaitDepth(0, 2), 2, 0, 0)
	q.answer("+ACK", running)
	expectReplicas(t, reader, reader.AwaitDepth(0, 0), 1)

	_, err = q.stream.ResumeConsumer(t.Context(), "workers")
	check(t, err)
	expectCounters(t, reader.AwaitDepth(50, 0), 2, 2, 0)
}

func TestAcknowledgingAllProvesNoIdleness(t *testing.T) {
	q, reader := newLoneQueue(t, js.StreamConfig{}, js.ConsumerConfig{AckPolicy: js.AckAllPolicy})
	q.publish(3)
	q.answer("+ACK", q.take(3)[2:])
	conformance.Equal(t, "the count with two still running", conformance.NewWorkload(reader.Spec, 3).Settle(reader.AwaitDepth(0, 0)), 1)
}

func TestAnInterestStreamNeedsAReplicaToCreateItsConsumer(t *testing.T) {
	q, reader := newLoneQueue(t, js.StreamConfig{Retention: js.InterestPolicy}, js.ConsumerConfig{})
	check(t, q.stream.DeleteConsumer(t.Context(), "workers"))
	conformance.Equal(t, "the count from zero", conformance.NewWorkload(reader.Spec, 0).Settle(reader.Next()), 1)
}

func TestAHugeReplyLeavesTheSharedConnectionOpen(t *testing.T) {
	t.Parallel()
	var connections atomic.Int64
	serve := impostor(func(_, inbox string) string {
		return fmt.Sprintf("MSG %s 1 %d\r\n%s\r\n", inbox, 5<<20, strings.Repeat(" ", 5<<20))
	})
	reader := conformance.Open(t, spec(conformance.Impostor(t, func(conn net.Conn) {
		connections.Add(1)
		serve(conn)
	}), "jobs"), nil)
	reader.Fails("ReplyTooLarge")
	reader.Fails("ReplyTooLarge")
	conformance.Equal(t, "the connections", connections.Load(), 1)
}
