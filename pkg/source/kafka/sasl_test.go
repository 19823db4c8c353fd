package kafka_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-autoscaler/weir/test/certs"
	"github.com/weir-autoscaler/weir/test/conformance"
	"github.com/weir-autoscaler/weir/test/kafkaserver"
)

func TestABrokerWithOneMechanism(t *testing.T) {
	t.Parallel()
	set, err := certs.New(t.TempDir())
	check(t, err)
	for name, c := range map[string]struct {
		offered     string
		tls, silent bool
		failure     []string
	}{
		"SCRAM-SHA-256":           {offered: "SCRAM-SHA-256"},
		"refusing without a word": {offered: "SCRAM-SHA-256", silent: true},
		"PLAIN with TLS":          {offered: "PLAIN", tls: true},
		"PLAIN without TLS":       {offered: "PLAIN", failure: []string{"AuthenticationFailed", "but PLAIN;", "saslMechanism to PLAIN"}},
		"Kerberos":                {offered: "GSSAPI", failure: []string{"AuthenticationFailed", "but GSSAPI;"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := kafkaserver.Options{More: []kfake.Opt{kfake.SeedTopics(1, "jobs"), kfake.Superuser("PLAIN", "u", "p"), kfake.Superuser("SCRAM-SHA-256", "u", "p")}}
			secret := conformance.Secret{"username": "u", "password": "p"}
			if c.tls {
				options.TLS = set.Server
				secret["ca.crt"], secret["tls.crt"], secret["tls.key"] = set.CA, set.Certificate, set.Key
			}
			s := start(t, options)
			var triedPlain atomic.Bool
			s.ControlKey(int16(kmsg.SASLHandshake), func(request kmsg.Request) (kmsg.Response, error, bool) {
				s.KeepControl()
				mechanism := request.(*kmsg.SASLHandshakeRequest).Mechanism
				triedPlain.CompareAndSwap(false, mechanism == "PLAIN")
				switch {
				case mechanism == c.offered:
					return nil, nil, false
				case c.silent:
					return nil, errors.New("hang up"), true
				}
				response := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
				response.ErrorCode, response.SupportedMechanisms = kerr.UnsupportedSaslMechanism.Code, []string{c.offered, "TEXT OF A REPLY"}
				return response, nil, true
			})
			address := s.Address
			if !c.tls {
				address = closingAfterRefusal(t, s.Address)
			}
			if reader := conformance.Open(t, spec(address, "jobs"), secret); c.failure == nil {
				reader.AwaitDepth(0, 0)
			} else {
				reader.Fails(c.failure...)
			}
			conformance.Equal(t, "whether PLAIN was tried", triedPlain.Load(), c.tls)
		})
	}
}

// closingAfterRefusal relays to a broker, and hangs up once that has refused a mechanism, as
// Kafka does and kfake does not.
func closingAfterRefusal(t *testing.T, broker string) string {
	t.Helper()
	return conformance.Impostor(t, func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", broker)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		for reply := make([]byte, 1<<16); ; {
			n, err := server.Read(reply)
			_, _ = client.Write(reply[:n])
			if err != nil || bytes.Contains(reply[:n], []byte("TEXT OF A REPLY")) {
				return
			}
		}
	})
}
