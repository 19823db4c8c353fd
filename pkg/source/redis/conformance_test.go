package redis_test

import (
	"context"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/conformance"
	"github.com/weir-autoscaler/weir/test/redisserver"
)

// The users have the rights that the manual asks for.
const (
	streamUser = "user streams on >streams-password %R~* +xinfo|groups +xinfo|stream +xinfo|consumers +xrange"
	listUser   = "user lists on >lists-password %R~* +llen +type +hlen +scard +zcard +zcount"
)

var (
	check       = conformance.Check
	defaultUser = conformance.Secret{"password": redisserver.Password}
	streams     = conformance.Secret{"username": "streams", "password": "streams-password"}
	lists       = conformance.Secret{"username": "lists", "password": "lists-password"}
)

func TestMain(m *testing.M) { conformance.Main(m) }

func start(t *testing.T, program string, settings ...string) *redisserver.Server {
	t.Helper()
	s, err := redisserver.Start(t.Context(), program, t.TempDir(), append(settings, streamUser, listUser)...)
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

func streamSpec(address, key string) v1alpha1.Source {
	return v1alpha1.Source{RedisStream: &v1alpha1.RedisStreamSource{RedisServer: v1alpha1.RedisServer{Address: address}, Stream: key, Group: "workers"}}
}

func listSpec(address string, keys ...string) v1alpha1.Source {
	return v1alpha1.Source{RedisList: &v1alpha1.RedisListSource{RedisServer: v1alpha1.RedisServer{Address: address}, Keys: keys}}
}

// stream plays the producer and the group "workers".
type stream struct {
	t      *testing.T
	client redis.UniversalClient
	key    string
}

func newStream(t *testing.T, client redis.UniversalClient, key string) stream {
	t.Helper()
	check(t, client.XGroupCreateMkStream(t.Context(), key, "workers", "0").Err())
	return stream{t, client, key}
}

func (s stream) publish(count int) []string { return s.publishText(count, "work") }

func (s stream) publishText(count int, text string) (ids []string) {
	s.t.Helper()
	added, err := s.client.Pipelined(s.t.Context(), func(p redis.Pipeliner) error {
		for range count {
			p.XAdd(s.t.Context(), &redis.XAddArgs{Stream: s.key, Values: []string{"job", text}})
		}
		return nil
	})
	check(s.t, err)
	for _, cmd := range added {
		ids = append(ids, cmd.(*redis.StringCmd).Val())
	}
	return ids
}

func (s stream) take(count int) (ids []string) {
	s.t.Helper()
	read, err := s.client.XReadGroup(s.t.Context(), &redis.XReadGroupArgs{
		Group: "workers", Consumer: "pod", Streams: []string{s.key, ">"}, Count: int64(count), Block: -1,
	}).Result()
	check(s.t, err)
	for _, message := range read[0].Messages {
		ids = append(ids, message.ID)
	}
	conformance.Equal(s.t, "the number taken", len(ids), count)
	return ids
}

func (s stream) finish(ids []string) {
	s.t.Helper()
	check(s.t, s.client.XAck(s.t.Context(), s.key, "workers", ids...).Err())
}

var oversized = conformance.Reply("*4611686018427387904\r\n")

func TestStreamConformance(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *redisserver.Server) {
		conformance.Run(t, conformance.System{
			Spec: streamSpec, Scheme: "redis://", Secret: streams, Oversized: oversized, MissingIsEmpty: true,
			Server: func(t *testing.T, _ string) conformance.Server {
				return conformance.Server{Address: s.Address, Create: func(name string) conformance.Queue {
					q := newStream(t, s.Client, name)
					return conformance.Queue{Publish: func(count int) { q.publish(count) }, Take: func(count int) func() {
						taken := q.take(count)
						return func() { q.finish(taken) }
					}}
				}}
			},
		})
	})
}

func TestListConformance(t *testing.T) {
	t.Parallel()
	s, ctx := start(t, redisserver.Redis), context.Background()
	conformance.Run(t, conformance.System{
		Scheme: "redis://", Secret: lists, Oversized: oversized, MissingIsEmpty: true,
		Spec: func(address, key string) v1alpha1.Source {
			spec := listSpec(address, key)
			spec.RedisList.InFlightKeys = []string{key + ":taken"}
			return spec
		},
		Server: func(t *testing.T, _ string) conformance.Server {
			return conformance.Server{Address: s.Address, Create: func(name string) conformance.Queue {
				return conformance.Queue{
					Publish: func(count int) {
						check(t, s.Client.RPush(ctx, name, strings.Split(strings.Repeat("x", count), "")).Err())
					},
					Take: func(count int) func() {
						for range count {
							check(t, s.Client.LMove(ctx, name, name+":taken", "left", "right").Err())
						}
						return func() { check(t, s.Client.Del(ctx, name+":taken").Err()) }
					},
				}
			}}
		},
	})
}

func onBoth(t *testing.T, test func(*testing.T, *redisserver.Server)) {
	t.Helper()
	for _, program := range []string{redisserver.Redis, redisserver.Valkey} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			test(t, start(t, program))
		})
	}
}
