package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/fixture"
	"github.com/weir-autoscaler/weir/test/kafkaserver"
	"github.com/weir-autoscaler/weir/test/promserver"
	"github.com/weir-autoscaler/weir/test/rabbitserver"
	"github.com/weir-autoscaler/weir/test/redisserver"
	"github.com/weir-autoscaler/weir/test/worker"
)

// wakesGrowsAndSleeps tells Weir nothing of the work but maxWait.
func wakesGrowsAndSleeps(f *fixture.Fixture, app *fixture.App, publish func(count int)) {
	f.Helper()
	const first, burst, several = 1, 420, 3
	spec := &app.Scaler.Spec
	spec.Sources[0].Policy = v1alpha1.Policy{Deadline: &v1alpha1.DeadlinePolicy{MaxWait: v1alpha1.NewDuration(15 * time.Second)}}
	// Without direct scaling, all growth after the wake is the HPA's.
	spec.Pace, spec.DirectScaling, spec.MaxReplicas = nil, new(false), 6
	app.Create().AwaitReady()
	app.AwaitDesired(0)

	app.Jam()
	publish(first)
	f.Eventually("it has woken", func() error { return fixture.Equal(app.Usage().Ready > 0, true) })
	publish(burst)
	app.Release()
	f.AwaitEvent(hpaKind, app.AwaitHPA().Name, "SuccessfulRescale", "above target")
	app.AwaitFinished(first + burst)
	app.AwaitReplicas(0)
	if counts := app.Counts(); slices.Max(counts) < several || slices.Contains(counts[1:slices.Index(counts, slices.Max(counts))], 0) {
		f.Errorf("the counts were %v, want a rise to at least %d with no sleep on the way", counts, several)
	}
}

func startRedis(f *fixture.Fixture, settings ...string) *redisserver.Server {
	f.Helper()
	server, err := redisserver.Start(f.Context(), redisserver.Redis, f.TempDir(), settings...)
	f.Check(err)
	f.Cleanup(server.Close)
	return server
}

// newRedisStreamApp prepares an App on the stream "jobs", and returns a function that adds to that.
func newRedisStreamApp(f *fixture.Fixture, client redis.UniversalClient, server v1alpha1.RedisServer) (*fixture.App, func(count int) error) {
	f.Helper()
	f.Check(client.XGroupCreateMkStream(f.Context(), "jobs", "workers", "0").Err())
	app := f.NewAppOn("resize", worker.RedisStreamImage, worker.Env{
		worker.EnvURL: server.Address, worker.EnvSentinelMaster: server.SentinelMaster, worker.EnvPassword: redisserver.Password,
		worker.EnvStream: "jobs", worker.EnvConsumer: "workers",
	}, v1alpha1.Source{
		RedisStream: &v1alpha1.RedisStreamSource{RedisServer: server, Stream: "jobs", Group: "workers"},
		Auth:        createCredentials(f, "redis", map[string]string{"password": redisserver.Password, "sentinelPassword": redisserver.Password}),
		Policy:      v1alpha1.Policy{Threshold: &v1alpha1.ThresholdPolicy{PerReplica: fixture.PerReplica}},
	})
	return app, func(count int) error {
		_, err := client.Pipelined(f.Context(), func(p redis.Pipeliner) error {
			for range count {
				p.XAdd(f.Context(), &redis.XAddArgs{Stream: "jobs", Values: []string{"job", "work"}})
			}
			return nil
		})
		return err
	}
}

func TestARedisStreamScalesFromZeroAndBack(t *testing.T) {
	f := fixture.New(t)
	server := startRedis(f)
	app, publish := newRedisStreamApp(f, server.Client, v1alpha1.RedisServer{Address: server.Address})
	wakesGrowsAndSleeps(f, app, func(count int) { f.Check(publish(count)) })
}

// newListApp prepares an App on the list "jobs" whose workers' figures are in a Prometheus, and
// returns a function that adds to the list.
func newListApp(f *fixture.Fixture, source func(v1alpha1.RedisListSource, v1alpha1.PrometheusQueries) v1alpha1.Source) (*fixture.App, func(count int)) {
	f.Helper()
	server := startRedis(f)
	prometheus, err := promserver.Start(f.Context(), f.TempDir(), nil)
	f.Check(err)
	f.Cleanup(prometheus.Close)
	createCredentials(f, "redis", map[string]string{"password": redisserver.Password})
	createCredentials(f, "prometheus", map[string]string{"username": promserver.Username, "password": promserver.Password})

	app := f.NewAppOn("resize", worker.RedisListImage,
		worker.Env{worker.EnvURL: server.Address, worker.EnvPassword: redisserver.Password, worker.EnvStream: "jobs"},
		source(
			v1alpha1.RedisListSource{RedisServer: v1alpha1.RedisServer{Address: server.Address}, Keys: []string{"jobs"}},
			v1alpha1.PrometheusQueries{URL: prometheus.Address, InFlight: "jobs_running", Done: "jobs_done_total", ScrapeInterval: v1alpha1.NewDuration(promserver.ScrapeInterval)},
		))
	prometheus.Follow("jobs_waiting", func() float64 { return float64(server.Client.LLen(f.Context(), "jobs").Val()) })
	prometheus.Follow("jobs_running", func() float64 {
		started, finished := app.Progress()
		return float64(started - finished)
	})
	prometheus.Follow("jobs_done_total", func() float64 {
		_, finished := app.Progress()
		return float64(finished)
	})
	return app, func(count int) {
		f.Check(server.Client.RPush(f.Context(), "jobs", worker.ListItems(time.Now(), count)).Err())
	}
}

func TestARedisListWithASupplementScalesFromZeroAndBack(t *testing.T) {
	f := fixture.New(t)
	app, publish := newListApp(f, func(list v1alpha1.RedisListSource, queries v1alpha1.PrometheusQueries) v1alpha1.Source {
		return v1alpha1.Source{RedisList: &list, Auth: &v1alpha1.Auth{SecretName: "redis"}, Supplement: &v1alpha1.Supplement{
			Prometheus: &v1alpha1.PrometheusSupplement{PrometheusQueries: queries}, Auth: &v1alpha1.Auth{SecretName: "prometheus"},
		}}
	})
	wakesGrowsAndSleeps(f, app, publish)
}

func TestPrometheusQueriesScaleFromZeroAndBack(t *testing.T) {
	f := fixture.New(t)
	app, publish := newListApp(f, func(_ v1alpha1.RedisListSource, queries v1alpha1.PrometheusQueries) v1alpha1.Source {
		return v1alpha1.Source{Prometheus: &v1alpha1.PrometheusSource{Waiting: "jobs_waiting", PrometheusQueries: queries}, Auth: &v1alpha1.Auth{SecretName: "prometheus"}}
	})
	wakesGrowsAndSleeps(f, app, publish)
}

func TestKafkaScalesFromZeroAndBack(t *testing.T) {
	f := fixture.New(t)
	server, err := kafkaserver.Start(kafkaserver.Options{})
	f.Check(err)
	f.Cleanup(server.Close)
	partitions := []int32{0, 1, 2, 3, 4, 5}
	f.Check(server.CreateTopic("jobs", int32(len(partitions)), nil))
	app := f.NewAppOn("resize", worker.KafkaImage, worker.Env{
		worker.EnvURL: server.Address, worker.EnvUsername: kafkaserver.Username, worker.EnvPassword: kafkaserver.Password,
		worker.EnvStream: "jobs", worker.EnvConsumer: "workers",
	}, v1alpha1.Source{
		Kafka: &v1alpha1.KafkaSource{Brokers: []string{server.Address}, Topics: []string{"jobs"}, Group: "workers", OffsetReset: v1alpha1.OffsetResetEarliest},
		Auth:  createCredentials(f, "kafka", map[string]string{"username": kafkaserver.Username, "password": kafkaserver.Password}),
	})
	wakesGrowsAndSleeps(f, app, func(count int) {
		f.Check(server.Publish(t.Context(), "jobs", count/len(partitions), partitions...))
		f.Check(server.Publish(t.Context(), "jobs", count%len(partitions), 0))
	})
}

func TestRabbitMQScalesFromZeroAndBack(t *testing.T) {
	f := fixture.New(t)
	server, err := rabbitserver.Start(t.Context(), t.TempDir(), 5*time.Second)
	f.Check(err)
	f.Cleanup(server.Close)
	queue, err := server.Declare("jobs", amqp.Table{"x-queue-type": "quorum"})
	f.Check(err)
	f.Cleanup(queue.Close)
	app := f.NewAppOn("resize", worker.RabbitMQImage, worker.Env{worker.EnvURL: server.AMQP, worker.EnvStream: queue.Name}, v1alpha1.Source{
		RabbitMQ: &v1alpha1.RabbitMQSource{URL: server.Management, Queue: queue.Name},
		Auth:     createCredentials(f, "rabbitmq", map[string]string{"username": rabbitserver.Username, "password": rabbitserver.Password}),
	})
	wakesGrowsAndSleeps(f, app, func(count int) { f.Check(queue.Publish(t.Context(), count)) })
}

// keepsItsCountThrough disturbs a broker while producers and workers are busy and the backlog calls for the maximum.
func keepsItsCountThrough(f *fixture.Fixture, app *fixture.App, publish func(count int) error, disturb func()) {
	f.Helper()
	const most = 4
	app.Scaler.Spec.MaxReplicas = most
	app.Throttle(5)
	f.Check(publish(100 * most))
	producing := make(chan struct{})
	f.Cleanup(func() { <-producing })
	go func() {
		defer close(producing)
		for ; f.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			_ = publish(1) // Fails while the broker is away.
		}
	}()
	app.Create().AwaitReplicas(most)
	// Any new Scaler keeps its count for 10 s, whatever it reads.
	app.StaysAt(most, 10*time.Second)

	disturb()
	const sign = 5000
	f.Eventually("the broker takes messages again", func() error { return publish(sign) })
	app.AwaitScaler("reads the broker again", func(scaler *v1alpha1.Scaler) error {
		if pending := scaler.Status.Pending; pending == nil || *pending < sign {
			return fmt.Errorf("its status is %+v", scaler.Status)
		}
		return nil
	})
	if counts := app.Counts(); !slices.Equal(counts, []int{0, most}) {
		f.Errorf("the count changed: %v", counts)
	}
}

func TestASentinelFailoverUnderLoadLowersNoCount(t *testing.T) {
	f := fixture.New(t)
	group, err := redisserver.StartSentinel(t.Context(), t.TempDir())
	f.Check(err)
	f.Cleanup(group.Close)
	client := redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: redisserver.MasterName, SentinelAddrs: []string{group.Sentinel.Address}, Password: redisserver.Password, SentinelPassword: redisserver.Password,
	})
	f.Cleanup(func() { _ = client.Close() })
	app, publish := newRedisStreamApp(f, client, v1alpha1.RedisServer{Address: group.Sentinel.Address, SentinelMaster: redisserver.MasterName})
	keepsItsCountThrough(f, app, publish, group.Nodes[0].Kill)
}

func TestARedisRestartUnderLoadLowersNoCount(t *testing.T) {
	f := fixture.New(t)
	server := startRedis(f, "appendonly yes")
	app, publish := newRedisStreamApp(f, server.Client, v1alpha1.RedisServer{Address: server.Address})
	keepsItsCountThrough(f, app, publish, func() {
		server.Kill()
		app.StaysAt(int(app.Scaler.Spec.MaxReplicas), fixture.Settle)
		f.Check(server.Restart(t.Context()))
	})
}
