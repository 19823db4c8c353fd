package jetstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/nats-io/nats.go"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

// The server's error codes.
const (
	codeConsumerNotFound     = 10014
	codeNotEnabledForAccount = 10039
	codeStreamNotFound       = 10059
	codeNotEnabled           = 10076
)

var errNoConsumer = errors.New("no such consumer")

// api asks JetStream about one consumer and its stream. The client library's own types
// would turn a missing figure into zero.
type api struct {
	conn             *connection
	prefix           string
	stream, consumer string
}

func newAPI(spec v1alpha1.JetStreamSource) (api, error) {
	a := api{prefix: "$JS.API.", stream: spec.Stream, consumer: spec.Consumer}
	names := []string{spec.Stream, spec.Consumer}
	if spec.Domain != "" {
		a.prefix, names = "$JS."+spec.Domain+".API.", append(names, spec.Domain)
	}
	for _, name := range names {
		// Each becomes one token of a subject.
		if name == "" || strings.ContainsAny(name, ".*>") || strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
			return api{}, remote.Errorf("InvalidName", "%q is not a JetStream name; remove any dots, spaces, * and >", name)
		}
	}
	return a, nil
}

func (a api) String() string { return fmt.Sprintf("consumer %q of stream %q", a.consumer, a.stream) }

func (a api) consumerInfo(ctx context.Context) (consumerInfo, error) {
	var info consumerInfo
	if err := a.ask(ctx, "CONSUMER.INFO."+a.stream+"."+a.consumer, &info); err != nil {
		return info, err
	}
	if !info.whole() || info.Name != a.consumer {
		return info, a.conn.link.Unexpected()
	}
	return info, nil
}

func (a api) streamInfo(ctx context.Context) (streamInfo, error) {
	var info streamInfo
	if err := a.ask(ctx, "STREAM.INFO."+a.stream, &info); err != nil {
		return info, err
	}
	if info.Config.Name != a.stream || info.State == nil || info.State.Messages < 0 {
		return info, a.conn.link.Unexpected()
	}
	if !info.Cluster.answeredByLeader() {
		return info, a.leaderless()
	}
	return info, nil
}

func (a api) ask(ctx context.Context, subject string, into interface{ failure() *apiError }) error {
	link := a.conn.link
	body, err := a.conn.request(ctx, a.prefix+subject)
	if errors.Is(err, nats.ErrNoResponders) {
		return a.notEnabled()
	}
	if err != nil {
		return err
	}
	if json.Unmarshal(body, into) != nil {
		return link.Unexpected()
	}
	failure := into.failure()
	switch {
	case failure == nil:
		return nil
	case failure.TooLarge:
		return link.Explain(remote.ErrReplyTooLarge)
	case failure.Code == codeConsumerNotFound:
		return errNoConsumer
	case failure.Code == codeStreamNotFound:
		return remote.Errorf("StreamNotFound", "%s has no stream %q in this account; create it, or correct jetStream.stream", link, a.stream)
	case failure.Code == codeNotEnabled, failure.Code == codeNotEnabledForAccount:
		return a.notEnabled()
	}
	return remote.Errorf(remote.ReasonUnavailable, "%s cannot report on %s (JetStream error %d); check the health of its servers", link, a, failure.Code)
}

func (a api) notEnabled() error {
	return remote.Errorf("JetStreamNotEnabled", "JetStream does not answer on %s; if it is not starting, enable it for the account and check jetStream.domain", a.conn.link)
}

func (a api) leaderless() error {
	return remote.Errorf("LeaderChanging", "%s has no settled leader, so its figures may be stale; if this lasts, check the health of the NATS cluster", a)
}
