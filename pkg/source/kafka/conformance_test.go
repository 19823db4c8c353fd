package kafka_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/certs"
	"github.com/weir-autoscaler/weir/test/conformance"
	"github.com/weir-autoscaler/weir/test/kafkaserver"
)

var (
	check = conformance.Check
	admin = conformance.Secret{"username": kafkaserver.Username, "password": kafkaserver.Password}
)

func TestMain(m *testing.M) { conformance.Main(m) }

func spec(broker string, topics ...string) v1alpha1.Source {
	return v1alpha1.Source{Kafka: &v1alpha1.KafkaSource{Brokers: []string{broker}, Topics: topics, Group: "workers"}}
}

func start(t *testing.T, options kafkaserver.Options) *kafkaserver.Server {
	t.Helper()
	s, err := kafkaserver.Start(options)
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

func allow(resource kmsg.ACLResourceType, operation kmsg.ACLOperation) kfake.ACL {
	return kfake.ACL{Resource: resource, Name: "*", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
}

var (
	describeTopics = allow(kmsg.ACLResourceTypeTopic, kmsg.ACLOperationDescribe)
	describeGroups = allow(kmsg.ACLResourceTypeGroup, kmsg.ACLOperationDescribe)
)

func TestConformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, conformance.System{
		Spec:   func(broker, topic string) v1alpha1.Source { return spec(broker, topic) },
		Scheme: "PLAINTEXT://", Secret: conformance.Secret{"username": "weir", "password": "kafka-password"},
		Oversized: conformance.Reply("\x7f\x00\x00\x00"), ClosesOnRefusal: true, MissingIsEmpty: true,
		Server: func(t *testing.T, front string) conformance.Server {
			s := start(t, kafkaserver.Options{Advertise: front, More: []kfake.Opt{
				kfake.AllowAutoTopicCreation(), kfake.EnableACLs(), kfake.User("SCRAM-SHA-512", "weir", "kafka-password", describeTopics, describeGroups),
			}})
			return conformance.Server{Address: s.Address, Create: func(topic string) conformance.Queue {
				check(t, s.CreateTopic(topic, 1, nil))
				var taken int64
				return conformance.Queue{Publish: func(count int) { check(t, s.Publish(t.Context(), topic, count, 0)) }, Take: func(count int) func() {
					taken += int64(count)
					return func() { check(t, s.Commit(t.Context(), "workers", topic, taken, 0)) }
				}}
			}}
		},
	})
}

func TestSASL(t *testing.T) {
	t.Parallel()
	s := start(t, kafkaserver.Options{More: []kfake.Opt{
		kfake.SeedTopics(1, "jobs"), kfake.Superuser("PLAIN", "PLAIN", "p"), kfake.Superuser("SCRAM-SHA-256", "SCRAM-SHA-256", "p"),
	}})
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256"} {
		chosen := spec(s.Address, "jobs")
		chosen.Kafka.SASLMechanism = v1alpha1.SASLMechanism(mechanism)
		conformance.Open(t, chosen, conformance.Secret{"username": mechanism, "password": "p"}).AwaitDepth(0, 0)
		conformance.Open(t, chosen, conformance.Secret{"username": mechanism, "password": "wrong"}).Fails("credentials")
		conformance.Open(t, chosen, nil).Fails("InvalidCredentials")
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	set, err := certs.New(t.TempDir())
	check(t, err)
	s := start(t, kafkaserver.Options{TLS: set.Server, More: []kfake.Opt{kfake.SeedTopics(3, "jobs")}})
	conformance.RunTLS(t, spec(s.Address, "jobs"), admin, set)
}

func TestMissingPermissionsAreNamed(t *testing.T) {
	t.Parallel()
	s := start(t, kafkaserver.Options{More: []kfake.Opt{
		kfake.SeedTopics(1, "jobs"), kfake.EnableACLs(),
		kfake.User("SCRAM-SHA-512", "topics", "p", describeTopics), kfake.User("SCRAM-SHA-512", "groups", "p", describeGroups),
		kfake.User("SCRAM-SHA-512", "both", "p", describeTopics, describeGroups),
	}})
	as := func(user string) *conformance.Reader {
		return conformance.Open(t, spec(s.Address, "jobs"), conformance.Secret{"username": user, "password": "p"})
	}
	as("topics").Fails("PermissionDenied", `group "workers"`)
	as("groups").Fails("PermissionDenied", `topic "jobs"`)

	check(t, s.Publish(t.Context(), "jobs", 1, 0))
	if notices := as("both").AwaitDepth(1, 0).Notices; len(notices) != 1 || notices[0].Reason != "CannotCheckLag" {
		t.Errorf("with no right to read, the notices are %v", notices)
	}
}

func TestAnAdvertisedBrokerMustBeAllowedToo(t *testing.T) {
	t.Parallel()
	s := start(t, kafkaserver.Options{Advertise: "127.0.0.2:1", More: []kfake.Opt{kfake.SeedTopics(1, "jobs")}})
	sources, jobs := conformance.NewSources(t, "127.0.0.1"), spec(s.Address, "jobs")
	jobs.Auth = sources.Put("admin", admin)
	sources.Open(jobs).Fails("AddressNotAllowed", "127.0.0.2")
}
