package rabbitmq

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-autoscaler/weir/pkg/known"
	"github.com/weir-autoscaler/weir/pkg/source"
)

// arguments are those that a queue was declared with. Times are in milliseconds.
type arguments struct {
	MaxLength    float64  `json:"x-max-length"`
	MaxBytes     float64  `json:"x-max-length-bytes"`
	Overflow     string   `json:"x-overflow"`
	Expires      float64  `json:"x-expires"`
	MessageTTL   *float64 `json:"x-message-ttl"`
	SingleActive bool     `json:"x-single-active-consumer"`
}

// policy is what the policies that match a queue add up to.
type policy struct {
	MaxLength  float64  `json:"max-length"`
	MaxBytes   float64  `json:"max-length-bytes"`
	Overflow   string   `json:"overflow"`
	Expires    float64  `json:"expires"`
	MessageTTL *float64 `json:"message-ttl"`
}

// UnmarshalJSON also takes an empty list, which is how Erlang can spell an empty object.
func (p *policy) UnmarshalJSON(data []byte) error {
	if string(data) == "[]" {
		return nil
	}
	type plain policy
	return json.Unmarshal(data, (*plain)(p))
}

// refusesWhenFull follows RabbitMQ's rules. On a classic queue the argument overrides a policy.
// On a quorum queue the policy wins, and reject-publish-dlx falls back to dropping old messages.
func (i queueInfo) refusesWhenFull() bool {
	if i.Type == quorum {
		return cmp.Or(i.Policy.Overflow, i.Arguments.Overflow) == "reject-publish"
	}
	return strings.HasPrefix(cmp.Or(i.Arguments.Overflow, i.Policy.Overflow), "reject-publish")
}

// buffer is the lowest of the limits. Only ready messages count towards it.
func (i queueInfo) buffer() known.Value[source.Buffer] {
	if !i.refusesWhenFull() {
		return known.Value[source.Buffer]{}
	}
	limits := []float64{i.Arguments.MaxLength, i.Policy.MaxLength}
	if i.ReadyBytes > 0 {
		perByte := float64(*i.Ready) / float64(i.ReadyBytes)
		limits = append(limits, i.Arguments.MaxBytes*perByte, i.Policy.MaxBytes*perByte)
	}
	limits = slices.DeleteFunc(limits, func(limit float64) bool { return limit <= 0 || limit >= 1<<53 })
	if len(limits) == 0 {
		return known.Value[source.Buffer]{}
	}
	return known.Of(source.Buffer{Length: max(int64(slices.Min(limits)+0.5), 1), Used: *i.Ready})
}

// lostInSleep says why the queue or its messages would not survive without a consumer, if so.
func (i queueInfo) lostInSleep(refresh time.Duration) source.Notice {
	because := func(reason, cause, step string) source.Notice {
		return source.Notice{Reason: reason, Message: fmt.Sprintf("queue %q %s, so a replica keeps running; to let it sleep, %s", i.Name, cause, step)}
	}
	// A message can take two intervals to show in the statistics.
	unseen := func(ttl *float64) bool { return ttl != nil && *ttl <= float64(2*refresh.Milliseconds()) }
	switch {
	case i.Exclusive:
		return because("QueueIsTemporary", "is exclusive, and is deleted with its connection", "declare it without exclusive")
	case i.AutoDelete:
		return because("QueueIsTemporary", "is auto-delete, and is deleted with its last consumer", "declare it without auto-delete")
	case i.Arguments.Expires > 0 || i.Policy.Expires > 0:
		return because("QueueIsTemporary", "expires with its messages when it has no consumer", "remove x-expires, or expires from its policy")
	case unseen(i.Arguments.MessageTTL) || unseen(i.Policy.MessageTTL):
		return because("MessagesExpire", "drops messages sooner than they could wake the workload", "raise its message TTL above a pod's start-up time")
	}
	return source.Notice{}
}
