package keda

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"strings"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// managementAPIs holds the scheme and usual port of the management API beside each of AMQP's.
var managementAPIs = map[string]struct{ scheme, port string }{"amqp": {"http", "15672"}, "amqps": {"https", "15671"}}

var rabbitMQLookup = lookup{orders: map[string][]origin{
	"host": envLast, "protocol": metadataThenAuth, "vhostName": metadataThenAuth, "username": authThenEnv, "password": authThenEnv, "tls": authOnly,
}}

func rabbitMQ(s *settings) queue {
	if modern := s.has("mode") || s.has("value"); modern && s.has("queueLength") {
		s.refusedByKEDA("metadata.queueLength", "it takes either queueLength, or mode and value")
	} else if s.has("mode") != s.has("value") {
		s.refusedByKEDA("metadata.mode", "it takes mode and value only together")
	}
	if s.option("mode", "QueueLength") != "QueueLength" {
		s.refuse("only the mode QueueLength is a threshold on a backlog; to size from rates, write a source with the deadline policy")
	}
	if s.flag("useRegex", false) {
		s.refuse("Weir reads one queue a source, and no pattern; write a source for each queue")
	}
	s.dropUnused("useRegex is not set", "operation", "pageSize")
	source := &v1alpha1.RabbitMQSource{Queue: s.required("queueName", longestQueueName)}
	protocol, amqp := s.choice("protocol", "auto", "amqp", "http"), s.locateRabbitMQ(source)
	if source.URL != placeholder && protocol != "auto" && amqp != (protocol == "amqp") {
		s.refusedByKEDA("metadata.protocol", "it is not the protocol of host")
	}
	if source.VHost = cmp.Or(s.text("vhostName"), source.VHost, "/"); len(source.VHost) > longestQueueName {
		s.refuse("the virtual host is longer than the %d characters that Weir takes", longestQueueName)
	}
	switch excluded := s.flag("excludeUnacknowledged", false); {
	case excluded:
		s.note(Lost, "metadata.excludeUnacknowledged", "KEDA counted only ready messages; "+addsHeldMessages)
	case amqp || protocol == "amqp":
		s.note(Lost, "", "over AMQP, KEDA counted only ready messages; "+addsHeldMessages)
	case source.URL == placeholder && protocol == "auto":
		s.note(Lost, "", "if host begins with amqp, KEDA counted only ready messages; "+addsHeldMessages)
	}
	s.take("tls") // The address's scheme says the same.
	s.settleTLS(source.URL == placeholder || isHTTPS(source.URL))
	return queue{v1alpha1.Source{RabbitMQ: source, Timeout: s.timeout()}, s.number("value", s.number("queueLength", 20)), s.number("activationValue", 0)}
}

// locateRabbitMQ fills in the URL and virtual host, and reports whether KEDA spoke AMQP.
func (s *settings) locateRabbitMQ(source *v1alpha1.RabbitMQSource) (amqp bool) {
	host := s.unread["host"]
	if source.URL = s.address("host"); source.URL == placeholder {
		for _, key := range []string{"username", "password"} {
			s.credentials[key] = value{place: "the address in " + host.place}
		}
		s.note(ToDo, host.field, "rabbitMQ.url is the management API, such as http://rabbitmq:15672; put any virtual host in rabbitMQ.vhost")
		return false
	}
	address, err := url.Parse(source.URL)
	if err != nil || address.Host == "" {
		s.refuse("host must be a URL, such as amqp://rabbitmq:5672/vhost")
		return false
	}
	if management, amqp := managementAPIs[address.Scheme]; amqp {
		source.URL, source.VHost = management.scheme+"://"+net.JoinHostPort(address.Hostname(), management.port), strings.TrimPrefix(address.Path, "/")
		s.note(ToDo, host.field, "Weir reads the management API, not AMQP: check that it is at %s, and that the user may log in to it", source.URL)
		return true
	}
	// Weir would take a missing port for the management API's own.
	if address.Scheme == "http" && address.Port() == "" {
		address.Host = net.JoinHostPort(address.Hostname(), "80")
	} else if address.Scheme != "http" && address.Scheme != "https" {
		s.refuse("host must begin with amqp://, amqps://, http:// or https://")
	}
	prefix, vhost := path.Split(address.EscapedPath())
	source.VHost, _ = url.PathUnescape(vhost) // It was escaped just now.
	source.URL = address.Scheme + "://" + address.Host + strings.TrimRight(prefix, "/")
	return false
}
