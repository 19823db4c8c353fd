// Package redis reads streams and lists in Redis and Valkey. It may import the API, the
// shared packages of pkg/source and the Redis client.
package redis

import (
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/source"
	"github.com/weir-autoscaler/weir/pkg/source/remote"
)

var system = remote.System{Name: "Redis", RequestsPerSecond: 20000}

// The client has one logger for the whole process, which would print replies.
var silence = sync.OnceFunc(logging.Disable)

// Servers holds the connections that Redis sources share.
type Servers struct {
	network     *remote.Network
	connections remote.Pool[target, *connection]
}

// target is all that a connection depends on.
type target struct {
	remote.Endpoint
	database       int
	sentinelMaster string
	cluster        bool
	// replyTimeout is here so that a patient source holds up only others as patient.
	replyTimeout time.Duration
}

// New returns Servers with no connections.
func New(network *remote.Network) *Servers {
	silence()
	return &Servers{network: network}
}

// OpenStream returns a source for one group of a stream. It does no I/O.
func (s *Servers) OpenStream(spec v1alpha1.RedisStreamSource, access remote.Access) (source.Source, error) {
	conn, err := s.openSession("redisStream", spec.RedisServer, access)
	if err != nil {
		return nil, err
	}
	return &stream{conn: conn, key: spec.Stream, group: spec.Group}, nil
}

// OpenList returns a source for some lists. It does no I/O.
func (s *Servers) OpenList(spec v1alpha1.RedisListSource, access remote.Access) (source.Source, error) {
	conn, err := s.openSession("redisList", spec.RedisServer, access)
	if err != nil {
		return nil, err
	}
	return &list{
		conn: conn, waiting: spec.Keys, inFlight: spec.InFlightKeys, ignoreScores: spec.IgnoreScores,
		sharedUnacked: sharedUnacked(spec.Keys, spec.InFlightKeys), countWith: map[string]string{},
	}, nil
}

func (s *Servers) openSession(field string, spec v1alpha1.RedisServer, access remote.Access) (*session, error) {
	port := 6379
	if spec.SentinelMaster != "" {
		port = 26379
	}
	plain, secure := remote.Scheme{Port: port}, remote.Scheme{Port: port, TLS: true}
	syntax := remote.Syntax{Field: field + ".address", Path: true, Schemes: map[string]remote.Scheme{
		"": plain, "redis": plain, "valkey": plain, "rediss": secure, "valkeys": secure,
	}}
	address, path, err := syntax.Parse(spec.Address, access.Namespace)
	if err != nil {
		return nil, err
	}
	t := target{Endpoint: remote.Endpoint{Address: address, Credentials: access.Credentials}, sentinelMaster: spec.SentinelMaster, cluster: spec.Cluster}
	if path != "" {
		database, err := strconv.ParseUint(path, 10, 16)
		if err != nil || spec.Cluster && database != 0 {
			return nil, remote.Errorf(remote.ReasonInvalidAddress, "%s may end only in a database's number, such as /2, and in a cluster only in /0", syntax.Field)
		}
		t.database = int(database)
	}
	if len(address.Hosts()) > 1 && !t.cluster && t.sentinelMaster == "" {
		return nil, remote.Errorf(remote.ReasonInvalidAddress, "%s lists several servers; give one, or set cluster or sentinelMaster", syntax.Field)
	}
	t.replyTimeout = replyTimeout
	opened := &session{servers: s, release: func() {}}
	return opened, opened.use(t)
}
