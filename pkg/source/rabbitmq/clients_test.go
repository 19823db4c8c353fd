package rabbitmq_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	amqp10 "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/test/conformance"
)

func advises(r source.Reading, reason string) bool {
	return slices.ContainsFunc(r.Notices, func(n source.Notice) bool { return n.Reason == reason })
}

func aMissingQueueGetsOneReplica(b broker) {
	reader := conformance.Open(b.T, spec(b.Management, "undeclared"), secret)
	reading := reader.Next()
	conformance.Equal(b.T, "whether there is advice", advises(reading, "QueueNotFound"), true)
	conformance.Equal(b.T, "the count from 0", conformance.NewWorkload(reader.Spec, 0).Step(reading), 1)
	conformance.Equal(b.T, "the count from 8", conformance.NewWorkload(conformance.PerReplica(reader.Spec, 10), 8).Settle(reading), 1)
	conformance.Open(b.T, reader.Spec, conformance.Secret{"username": "weir", "password": "wrong"}).Fails("AuthenticationFailed")

	b.declare("undeclared", nil)
	reading = reader.Await("the queue shows", func(r source.Reading) bool { return len(r.Notices) == 0 })
	conformance.Equal(b.T, "the count once it is declared", conformance.NewWorkload(reader.Spec, 1).Settle(reading), 0)
}

func noSleepDeletesAQueue(b broker) {
	check(b.T, b.Call(b.Context(), http.MethodPut, "policies/%2F/expiring", `{"pattern":"^expiring","definition":{"expires":3600000}}`))
	owner, _ := b.declare("owner", nil)
	for name, c := range map[string]struct {
		autoDelete, exclusive bool
		arguments             amqp.Table
		reason                string
	}{
		"auto-delete":          {autoDelete: true, reason: "QueueIsTemporary"},
		"exclusive":            {exclusive: true, reason: "QueueIsTemporary"},
		"x-expires":            {arguments: amqp.Table{"x-expires": 3600000}, reason: "QueueIsTemporary"},
		"expiring by a policy": {reason: "QueueIsTemporary"},
		"no time to live":      {arguments: amqp.Table{"x-message-ttl": 0}, reason: "MessagesExpire"},
	} {
		_, err := owner.Channel.QueueDeclare(name, true, c.autoDelete, c.exclusive, false, c.arguments)
		check(b.T, err)
		reader := conformance.Open(b.T, spec(b.Management, name), secret)
		reading := reader.Await(name+" needs a replica", func(r source.Reading) bool { return r.NeedsReplica.Reason == c.reason })
		conformance.Equal(b.T, "the count for "+name, conformance.NewWorkload(reader.Spec, 1).Settle(reading), 1)
	}
}

func hiddenWorkPreventsSleep(b broker) {
	// Celery 5.6 calls its consumer None2, and acknowledges as a task starts.
	for tag, autoAck := range map[string]bool{"auto-ack": true, "None2": false} {
		q, reader := b.declare("hidden "+tag, nil)
		check(b.T, q.Publish(b.Context(), 1))
		check(b.T, b.take(q, 1).Ack(false))
		_, err := q.Channel.Consume(q.Name, tag, autoAck, false, false, false, nil)
		check(b.T, err)
		reading := reader.Await(tag+" is seen", func(r source.Reading) bool { return r.InFlightIsPartial && r.Pending() == 0 })
		workload := conformance.NewWorkload(reader.Spec, 1)
		conformance.Equal(b.T, "the count with "+tag, workload.Settle(reading), 1)
		workload = conformance.NewWorkload(reader.Spec, 1)
		workload.Scaler.Spec.IdleAfter = v1alpha1.NewDuration(5 * time.Minute)
		conformance.Equal(b.T, "the count with idleAfter", workload.Settle(reading), 0)
	}
}

func anExclusiveConsumerIsACeiling(b broker) {
	q, reader := b.declare("exclusive consumer", nil)
	err := q.Channel.Qos(1, 0, false)
	_, err2 := q.Channel.Consume(q.Name, "only", false, true, false, false, nil)
	check(b.T, errors.Join(err, err2, q.Publish(b.Context(), 50)))
	reading := reader.Await("the consumer shows", func(r source.Reading) bool { return r.Pending() == 50 && len(r.Partitions) == 1 })
	conformance.Equal(b.T, "the count", conformance.NewWorkload(conformance.PerReplica(reader.Spec, 10), 0).Step(reading), 1)
}

func uncountedClientsAreReported(b broker) {
	q, reader := b.declare("amqp10", nil)
	conn, err := amqp10.Dial(b.Context(), b.AMQP, nil)
	check(b.T, err)
	b.Cleanup(func() { _ = conn.Close() })
	session, err := conn.NewSession(b.Context(), nil)
	check(b.T, err)
	sender, err := session.NewSender(b.Context(), "/queues/"+q.Name, nil)
	check(b.T, err)
	for range 5 {
		check(b.T, sender.Send(b.Context(), amqp10.NewMessage([]byte("work")), nil))
	}
	_, err = session.NewReceiver(b.Context(), "/queues/"+q.Name, &amqp10.ReceiverOptions{Credit: 2})
	check(b.T, err)
	reading := reader.Await("it is reported", func(r source.Reading) bool { return r.InFlight.Or(0) == 2 && advises(r, "NoCounters") })
	conformance.Equal(b.T, "whether there are counters", reading.Arrived.Known() || reading.Done.Known(), false)
}

func aFollowerWithoutStatisticsIsRight(b broker) {
	second, err := b.Join(b.Context(), b.TempDir(), "management.disable_stats = true\n")
	check(b.T, err)
	b.Cleanup(second.Close)
	for _, kind := range []string{"quorum", "classic"} {
		q, atLeader := b.declare("followed "+kind, amqp.Table{"x-queue-type": kind, "x-queue-leader-locator": "client-local"})
		reader := conformance.Open(b.T, spec(second.Management, q.Name), secret)
		idle := reader.AwaitDepth(0, 0)
		conformance.Equal(b.T, "whether there is advice", advises(idle, "NoStatistics"), true)
		conformance.Equal(b.T, "the count while consumers cannot be seen", conformance.NewWorkload(reader.Spec, 1).Settle(idle), 1)
		check(b.T, q.Publish(b.Context(), 5))
		atLeader.AwaitDepth(5, 0)
		reader.AwaitDepth(5, 0)
	}
}

// These are the replies of RabbitMQ 3.12, which gives totals only in a listing.
func TestAnOlderServer(t *testing.T) {
	t.Parallel()
	const (
		bare  = `{"name":"jobs","type":"classic","state":"live"}`
		empty = `{"name":"jobs","type":"classic","state":"running","consumers":0,"messages_ready":0,"messages_unacknowledged":0}`
		five  = `[{"name":"other","state":"down","messages_ready":""},{"name":"jobs","state":"running","messages_ready":5,"messages_unacknowledged":0}]`
	)
	replies(t, empty, bare, "").AwaitDepth(0, 0)
	replies(t, bare, bare, five).AwaitDepth(5, 0)
	replies(t, "", "", `[{"name":"jobs","state":"down"}]`).Fails("Unavailable", "not running")
}

func TestA404AloneProvesNothing(t *testing.T) {
	t.Parallel()
	replies(t, "", "", "").Fails("QueueNotFound", "vhost")
	replies(t, "", "", "<html>Sign in</html>").Fails("UnexpectedReply")
	replies(t, "", "", "null").Fails("UnexpectedReply")
	replies(t, "", "", `[{"name":"jobs","state":"running"}]`).Fails("Unavailable", "proxy")
}

// replies reads the queue "jobs" from a stand-in, which answers 404 in place of an empty text.
func replies(t *testing.T, statistics, totals, listing string) *conformance.Reader {
	t.Helper()
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := statistics
		if !strings.HasSuffix(r.URL.Path, "/jobs") {
			reply = listing
		} else if r.URL.Query().Has("disable_stats") {
			reply = totals
		}
		if reply == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte(reply))
	}))
	t.Cleanup(s.Close)
	return conformance.Open(t, spec(s.URL, "jobs"), nil)
}
