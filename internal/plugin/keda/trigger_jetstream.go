package keda

import (
	"net"
	"regexp"
	"strings"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

const natsClientPort = "4222"

var (
	jetStreamLookup = lookup{orders: map[string][]origin{
		"natsServerMonitoringEndpoint": authThenMetadata, "account": authThenMetadata, "accountID": authThenMetadata,
	}}
	jetStreamName = regexp.MustCompile(`^[^\s.*>/\\]+$`)
)

func jetStream(s *settings) queue {
	const endpoint = "natsServerMonitoringEndpoint"
	field := s.unread[endpoint].field
	address := s.address(endpoint)
	if address != placeholder {
		if strings.ContainsAny(address, "/,") {
			s.refuse("%s must be one host and port, such as nats.nats.svc:8222", endpoint)
		}
		if host, _, err := net.SplitHostPort(address); err == nil {
			address = host
		}
		address = "nats://" + net.JoinHostPort(strings.Trim(address, "[]"), natsClientPort)
	}
	s.note(ToDo, field, "Weir connects as a client, not to the monitoring port: check jetStream.url (port %s is assumed), and add auth if clients need credentials", natsClientPort)
	for _, parameter := range []string{"account", "accountID"} {
		if account, ok := s.take(parameter); ok && account.text != "$G" {
			s.note(Lost, account.field, "is left out: Weir sees the account that it logs in to, so name that account's credentials in auth.secretName")
		}
	}
	s.leaveOutFlag(ToDo, "useHttps", "if the client port has TLS too, begin jetStream.url with tls://")
	if s.choice("lagStrategy", "all", "pending") == "pending" {
		s.note(Lost, "metadata.lagStrategy", "KEDA counted only undelivered messages; "+addsHeldMessages)
	}
	source := &v1alpha1.JetStreamSource{URL: address, Stream: s.required("stream", longestQueueName), Consumer: s.required("consumer", longestQueueName)}
	if !jetStreamName.MatchString(source.Stream) || !jetStreamName.MatchString(source.Consumer) {
		s.refuse("stream and consumer must be names without spaces, dots, slashes, * or >")
	}
	return queue{v1alpha1.Source{JetStream: source}, s.whole("lagThreshold", 10), s.whole("activationLagThreshold", 0)}
}
