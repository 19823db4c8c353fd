package rabbitmq

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"strings"

	"github.com/weir-autoscaler/weir/internal/kedatrigger"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// managementAPIs holds the scheme and usual port of the management API beside each of AMQP's.
var managementAPIs = map[string]struct{ scheme, port string }{"amqp": {"http", "15672"}, "amqps": {"https", "15671"}}

var kedaLookup = kedatrigger.Lookup{Orders: map[string][]kedatrigger.Origin{
	"host": kedatrigger.EnvLast, "protocol": kedatrigger.MetadataThenAuth, "vhostName": kedatrigger.MetadataThenAuth, "username": kedatrigger.AuthThenEnv, "password": kedatrigger.AuthThenEnv, "tls": kedatrigger.AuthOnly,
}}

func fromKEDA(s *kedatrigger.Settings) kedatrigger.Queue {
	if modern := s.Has("mode") || s.Has("value"); modern && s.Has("queueLength") {
		s.RefusedByKEDA("metadata.queueLength", "it takes either queueLength, or mode and value")
	} else if s.Has("mode") != s.Has("value") {
		s.RefusedByKEDA("metadata.mode", "it takes mode and value only together")
	}
	if s.Option("mode", "QueueLength") != "QueueLength" {
		s.Refuse("only the mode QueueLength is a threshold on a backlog; to size from rates, write a source with the deadline policy")
	}
	if s.Flag("useRegex", false) {
		s.Refuse("Weir reads one queue a source, and no pattern; write a source for each queue")
	}
	s.DropUnused("useRegex is not set", "operation", "pageSize")
	source := &v1alpha1.RabbitMQSource{Queue: s.Required("queueName", kedatrigger.LongestQueueName)}
	protocol, amqp := s.Choice("protocol", "auto", "amqp", "http"), locateRabbitMQ(s, source)
	if source.URL != kedatrigger.Placeholder && protocol != "auto" && amqp != (protocol == "amqp") {
		s.RefusedByKEDA("metadata.protocol", "it is not the protocol of host")
	}
	if source.VHost = cmp.Or(s.Text("vhostName"), source.VHost, "/"); len(source.VHost) > kedatrigger.LongestQueueName {
		s.Refuse("the virtual host is longer than the %d characters that Weir takes", kedatrigger.LongestQueueName)
	}
	switch excluded := s.Flag("excludeUnacknowledged", false); {
	case excluded:
		s.Note(kedatrigger.Lost, "metadata.excludeUnacknowledged", "KEDA counted only ready messages; "+kedatrigger.AddsHeldMessages)
	case amqp || protocol == "amqp":
		s.Note(kedatrigger.Lost, "", "over AMQP, KEDA counted only ready messages; "+kedatrigger.AddsHeldMessages)
	case source.URL == kedatrigger.Placeholder && protocol == "auto":
		s.Note(kedatrigger.Lost, "", "if host begins with amqp, KEDA counted only ready messages; "+kedatrigger.AddsHeldMessages)
	}
	s.Take("tls") // The address's scheme says the same.
	s.SettleTLS(source.URL == kedatrigger.Placeholder || kedatrigger.IsHTTPS(source.URL))
	return kedatrigger.Queue{
		Source:    v1alpha1.Source{RabbitMQ: source, Timeout: s.Timeout()},
		Threshold: s.Number("value", s.Number("queueLength", 20)), Activation: s.Number("activationValue", 0),
	}
}

// locateRabbitMQ fills in the URL and virtual host, and reports whether KEDA spoke AMQP.
func locateRabbitMQ(s *kedatrigger.Settings, source *v1alpha1.RabbitMQSource) (amqp bool) {
	host := s.Unread["host"]
	if source.URL = s.Address("host"); source.URL == kedatrigger.Placeholder {
		for _, key := range []string{"username", "password"} {
			s.Credentials[key] = kedatrigger.Value{Place: "the address in " + host.Place}
		}
		s.Note(kedatrigger.ToDo, host.Field, "rabbitMQ.url is the management API, such as http://rabbitmq:15672; put any virtual host in rabbitMQ.vhost")
		return false
	}
	address, err := url.Parse(source.URL)
	if err != nil || address.Host == "" {
		s.Refuse("host must be a URL, such as amqp://rabbitmq:5672/vhost")
		return false
	}
	if management, amqp := managementAPIs[address.Scheme]; amqp {
		source.URL, source.VHost = management.scheme+"://"+net.JoinHostPort(address.Hostname(), management.port), strings.TrimPrefix(address.Path, "/")
		s.Note(kedatrigger.ToDo, host.Field, "Weir reads the management API, not AMQP: check that it is at %s, and that the user may log in to it", source.URL)
		return true
	}
	// Weir would take a missing port for the management API's own.
	if address.Scheme == "http" && address.Port() == "" {
		address.Host = net.JoinHostPort(address.Hostname(), "80")
	} else if address.Scheme != "http" && address.Scheme != "https" {
		s.Refuse("host must begin with amqp://, amqps://, http:// or https://")
	}
	prefix, vhost := path.Split(address.EscapedPath())
	source.VHost, _ = url.PathUnescape(vhost) // It was escaped just now.
	source.URL = address.Scheme + "://" + address.Host + strings.TrimRight(prefix, "/")
	return false
}
