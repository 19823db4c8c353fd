package keda

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

const mostBrokers, mostTopics = 16, 64

var (
	kafkaLookup = lookup{orders: map[string][]origin{
		"bootstrapServers": metadataThenEnv, "consumerGroup": metadataThenEnv, "topic": metadataThenEnv,
		"tls": metadataThenAuth, "sasl": metadataThenAuth, "username": authOnly, "password": authOnly,
	}}
	saslMechanisms = map[string]v1alpha1.SASLMechanism{"plaintext": "PLAIN", "scram_sha256": "SCRAM-SHA-256", "scram_sha512": "SCRAM-SHA-512"}
	topicName      = regexp.MustCompile(`^[-A-Za-z0-9._]{1,249}$`)
)

func kafka(s *settings) queue {
	if !s.has("topic") || s.unread["topic"].place != "" {
		s.refuse("Weir does not look for a group's topics; write the topic in the trigger's metadata, and import again")
	}
	for _, parameter := range []string{"bootstrapServers", "consumerGroup", "topic"} {
		for _, other := range s.overruled[parameter] {
			if s.Type == "kafka" && strings.HasSuffix(other.field, "FromEnv") && other.text != s.unread[parameter].text {
				s.note(Lost, other.field, "comes before %s in older versions of KEDA, and after it in newer ones; remove the one that is not in use", parameter)
			}
		}
	}
	source := &v1alpha1.KafkaSource{
		Brokers: list(s.address("bootstrapServers")), Topics: list(s.required("topic", longestQuery)), Group: s.required("consumerGroup", longestQueueName),
		OffsetReset: v1alpha1.OffsetResetLatest,
	}
	switch {
	case len(source.Brokers) == 0 || len(source.Brokers) > mostBrokers:
		s.refuse("bootstrapServers must list 1 to %d brokers", mostBrokers)
	case len(source.Topics) == 0 || len(source.Topics) > mostTopics || slices.ContainsFunc(source.Topics, func(topic string) bool { return !topicName.MatchString(topic) }):
		s.refuse("topic must list 1 to %d names of letters, digits, dots, hyphens and underscores", mostTopics)
	case len(source.Topics) > 1 && s.Type == "kafka":
		s.refusedByKEDA("metadata.topic", "only apache-kafka takes a list of topics")
	}
	if s.choice("offsetResetPolicy", "latest", "earliest") == "earliest" {
		source.OffsetReset = v1alpha1.OffsetResetEarliest
	}
	secure := s.tlsEnabled()
	s.settleTLS(secure)
	for i, broker := range source.Brokers {
		if strings.Contains(broker, "://") {
			s.refusedByKEDA("metadata.bootstrapServers", "it takes a broker as host:port")
		} else if secure {
			source.Brokers[i] = "tls://" + broker
		}
	}
	source.SASLMechanism = s.saslMechanism(secure)
	s.leaveOutFlag(Lost, "allowIdleConsumers", "Weir never runs more replicas than there are partitions")
	s.leaveOutFlag(Lost, "scaleToZeroOnInvalidOffset", "a partition with no commit keeps a replica running, or counts from the log's start")
	s.leaveOutFlag(Lost, "excludePersistentLag", "the lag of a stuck partition may count")
	s.leaveOutFlag(Lost, "limitToPartitionsWithLag", "idle partitions count towards the ceiling")
	s.leaveOutFlag(Lost, "ensureEvenDistributionOfPartitions", "the threshold policy does not round to a divisor of the partitions")
	s.leaveOut(Lost, "partitionLimitation", "the lag of every partition counts")
	s.leaveOut(Differs, "version", "Weir asks the brokers for their version")
	return queue{v1alpha1.Source{Kafka: source}, s.whole("lagThreshold", 10), s.whole("activationLagThreshold", 0)}
}

func (s *settings) saslMechanism(secure bool) v1alpha1.SASLMechanism {
	sasl, _ := s.take("sasl")
	switch {
	case sasl.place != "" && secure:
		s.note(Differs, sasl.field, "is in %s, which is not read; Weir takes the strongest mechanism on offer", sasl.place)
	case sasl.place != "":
		s.note(Lost, sasl.field, "is in %s, which is not read; if it is plaintext, set saslMechanism to PLAIN, which Weir does not choose without TLS", sasl.place)
	case sasl.text == "" || sasl.text == "none":
		s.dropUnused("sasl is not set", "username", "password")
	case saslMechanisms[sasl.text] == "":
		s.refuse("of the SASL mechanisms, Weir has only plaintext, scram_sha256 and scram_sha512")
	case !s.has("username") || !s.has("password"):
		s.note(Lost, sasl.field, "needs a username and a password, and the authentication does not give both; name them in auth.secretName")
	}
	return saslMechanisms[sasl.text]
}
