package redis_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/certs"
	"github.com/weir-autoscaler/weir/test/conformance"
	"github.com/weir-autoscaler/weir/test/process"
	"github.com/weir-autoscaler/weir/test/redisserver"
)

func TestAThousandScalersShareAHandfulOfConnections(t *testing.T) {
	t.Parallel()
	const scalers, handful = 1000, 3
	s, sources := start(t, redisserver.Redis), conformance.NewSources(t, "")
	readers := make([]*conformance.Reader, scalers)
	for i := range readers {
		spec := streamSpec(s.Address, fmt.Sprint("jobs-", i))
		spec.Auth = sources.Put(fmt.Sprint("secret-", i), streams)
		newStream(t, s.Client, spec.RedisStream.Stream).publish(i % 7)
		readers[i] = sources.Open(spec)
	}
	// A Scaler with a mistake shares their pipelines, and spoils none.
	check(t, s.Client.Set(t.Context(), "text", 1, 0).Err())
	mistaken := streamSpec(s.Address, "text")
	mistaken.Auth = sources.Put("secret", streams)

	for range 3 {
		var round sync.WaitGroup
		for i, reader := range readers {
			round.Go(func() {
				if reading, err := reader.Try(); err != nil || reading.Waiting != int64(i%7) {
					t.Errorf("Scaler %d reads %+v, %v", i, reading, err)
				}
			})
		}
		sources.Open(mistaken).Fails("WrongKeyType")
		round.Wait()
	}
	if open := strings.Count(s.Client.ClientList(t.Context()).Val(), "user=streams"); open < 1 || open > handful {
		t.Errorf("there are %d connections, want 1 to %d", open, handful)
	}
}

func TestADatabaseIsPickedByTheAddress(t *testing.T) {
	t.Parallel()
	s := start(t, redisserver.Redis)
	third := redis.NewClient(&redis.Options{Addr: s.Address, Password: redisserver.Password, DB: 3})
	defer third.Close()
	check(t, third.RPush(t.Context(), "jobs", 1, 2).Err())

	sources := conformance.NewSources(t, "")
	open := func(path string) *conformance.Reader {
		spec := listSpec("redis://"+s.Address+path, "jobs")
		spec.Auth = sources.Put("default", defaultUser)
		return sources.Open(spec)
	}
	open("/3").AwaitDepth(2, 0)
	open("").AwaitDepth(0, 0)
	open("/99").Fails("InvalidAddress", "no database 99")
	open("/jobs").Fails("InvalidAddress", "number")
	open(", 127.0.0.1:1").Fails("InvalidAddress", "several servers")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	set, err1 := certs.New(t.TempDir())
	port, err2 := process.Port()
	check(t, errors.Join(err1, err2))
	start(t, redisserver.Redis, "tls-port "+strconv.Itoa(port), "tls-ca-cert-file "+set.CAFile, "tls-cert-file "+set.CertificateFile, "tls-key-file "+set.KeyFile)
	conformance.RunTLS(t, listSpec(process.Address(port), "jobs"), lists, set)
	conformance.Open(t, listSpec("rediss://"+process.Address(port), "jobs"), lists).Fails("TLSFailed", "ca.crt")
}

func TestSentinel(t *testing.T) {
	t.Parallel()
	g, err := redisserver.StartSentinel(t.Context(), t.TempDir())
	check(t, err)
	t.Cleanup(g.Close)
	dead, err := process.Port()
	check(t, err)
	through := func(master string) v1alpha1.Source {
		spec := streamSpec(process.Address(dead)+", "+g.Sentinel.Address, "jobs")
		spec.RedisStream.SentinelMaster = master
		return spec
	}
	secret := conformance.Secret{"password": redisserver.Password, "sentinelPassword": redisserver.Password}
	newStream(t, g.Nodes[0].Client, "jobs").publish(12)
	conformance.Open(t, streamSpec(g.Nodes[1].Address, "jobs"), defaultUser).AwaitDepth(12, 0)

	conformance.Open(t, through("other"), secret).Fails("MasterNotFound", `"other"`)
	conformance.Open(t, through(redisserver.MasterName), defaultUser).Fails("AuthenticationFailed", "sentinelPassword")
	conformance.Open(t, streamSpec(g.Sentinel.Address, "jobs"), defaultUser).Fails("InvalidAddress", "sentinelMaster")

	reader := conformance.Open(t, through(redisserver.MasterName), secret)
	reader.AwaitDepth(12, 0)
	g.Nodes[0].Kill()
	conformance.Eventually(t, "the replica is read in its place", func() error {
		reading, err := reader.TryFor(2 * time.Second)
		if err == nil {
			conformance.Equal(t, "the waiting work", reading.Waiting, 12)
		}
		return err
	})
	stream{t, g.Nodes[1].Client, "jobs"}.publish(3)
	reader.AwaitDepth(15, 0)
}

func TestCluster(t *testing.T) {
	t.Parallel()
	g, err := redisserver.StartCluster(t.Context(), t.TempDir(), streamUser+" +llen +cluster|slots +command")
	check(t, err)
	t.Cleanup(g.Close)
	// These keys fall to the three nodes in turn.
	keys := []string{"{b}", "{c}", "{a}"}
	for i, key := range keys {
		newStream(t, g.Nodes[i].Client, key+"stream").publish(i + 1)
		check(t, g.Nodes[i].Client.RPush(t.Context(), key, "job").Err())
		spec := streamSpec(g.Nodes[0].Address, key+"stream")
		spec.RedisStream.Cluster = true
		conformance.Open(t, spec, streams).AwaitDepth(int64(i+1), 0)
	}
	spec := listSpec(g.Nodes[0].Address, keys...)
	conformance.Open(t, spec, streams).Fails("InvalidAddress", "set cluster: true")
	spec.RedisList.Cluster = true
	reader := conformance.Open(t, spec, streams)
	reader.AwaitDepth(3, 0)
	conformance.Open(t, spec, conformance.Secret{"password": "wrong"}).Fails("AuthenticationFailed")

	// The seed is allowed by its name, and the nodes that it advertises are not.
	sources := conformance.NewSources(t, "localhost")
	spec.RedisList.Address, spec.Auth = strings.Replace(g.Nodes[0].Address, "127.0.0.1", "localhost", 1), sources.Put("streams", streams)
	sources.Open(spec).Fails("AddressNotAllowed")

	g.Nodes[2].Kill()
	reader.Fails()

	spec = listSpec(start(t, redisserver.Redis).Address, "jobs")
	spec.RedisList.Cluster = true
	conformance.Open(t, spec, defaultUser).Fails("InvalidAddress", "remove cluster: true")
}

func TestAHugeReplySpoilsNoOtherScalersReading(t *testing.T) {
	t.Parallel()
	s, sources := start(t, redisserver.Redis), conformance.NewSources(t, "")
	open := func(key string) *conformance.Reader {
		spec := streamSpec(s.Address, key)
		spec.Auth = sources.Put("secret", streams)
		return sources.Open(spec)
	}
	newStream(t, s.Client, "huge")
	check(t, s.Client.XAdd(t.Context(), &redis.XAddArgs{Stream: "huge", Values: slices.Repeat([]string{strings.Repeat("x", 2000)}, 3000)}).Err())
	newStream(t, s.Client, "jobs").publish(2)
	for range 5 {
		var round sync.WaitGroup
		for i := range 20 {
			if i == 10 {
				round.Go(func() { open("huge").Fails("ReplyTooLarge") })
			}
			round.Go(func() {
				if reading, err := open("jobs").Try(); err != nil || reading.Waiting != 2 {
					t.Errorf("a neighbour reads %+v, %v", reading, err)
				}
			})
		}
		round.Wait()
	}
}

func TestAReplyMayTakeAsLongAsTheTimeout(t *testing.T) {
	t.Parallel()
	s := start(t, redisserver.Redis)
	reader := conformance.Open(t, listSpec(s.Address, "jobs"), lists)
	_, err := reader.TryFor(time.Minute)
	check(t, errors.Join(err, s.Client.ClientPause(t.Context(), 11*time.Second).Err()))
	_, err = reader.TryFor(time.Minute)
	check(t, err)
}

func TestAReplicaThatIsCutOffIsUnknown(t *testing.T) {
	t.Parallel()
	master := start(t, redisserver.Redis, "repl-diskless-sync-delay 0")
	replica := start(t, redisserver.Redis, "masterauth "+redisserver.Password, "replicaof "+strings.Replace(master.Address, ":", " ", 1))
	check(t, master.Client.RPush(t.Context(), "jobs", 1, 2).Err())
	reader := conformance.Open(t, listSpec(replica.Address, "jobs"), defaultUser)
	conformance.Advises(t, reader.AwaitDepth(2, 0))
	conformance.Advises(t, conformance.Open(t, listSpec(replica.Address, "jobs"), lists).AwaitDepth(2, 0), "ReplicaUnchecked", "+role")

	master.Kill()
	conformance.Eventually(t, "the replica has noticed", func() error {
		if info := replica.Client.Info(t.Context(), "replication").Val(); !strings.Contains(info, "master_link_status:down") {
			return errors.New(info)
		}
		return nil
	})
	reader.Fails("ReplicaCutOff")
	check(t, replica.Client.Do(t.Context(), "replicaof", "no", "one").Err())
	reader.AwaitDepth(2, 0)
}
