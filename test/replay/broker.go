package replay

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/natsserver"
	"github.com/weir-autoscaler/weir/test/redisserver"
	"github.com/weir-autoscaler/weir/test/worker"
)

type queue interface {
	Publish(ctx context.Context, count int) error
	Depth(ctx context.Context) (waiting, inFlight int, err error)
}

// broker is a running queue, with the worker and the source that read it.
type broker struct {
	queue  queue
	image  string
	env    worker.Env
	source v1alpha1.Source
}

func (r *replay) startJetStream(ctx context.Context, store string) (broker, error) {
	server, err := natsserver.Start(store)
	if err != nil {
		return broker{}, err
	}
	r.cluster.OnStop(server.Close)
	q, err := server.CreateQueue(ctx, r.options.Name, 0)
	if err != nil {
		return broker{}, err
	}
	return broker{q, worker.JetStreamImage, worker.JetStreamEnv(q.URL, q.Name, natsserver.ConsumerName),
		v1alpha1.Source{JetStream: &v1alpha1.JetStreamSource{URL: q.URL, Stream: q.Name, Consumer: natsserver.ConsumerName}}}, nil
}

func (r *replay) startList(ctx context.Context, store string) (broker, error) {
	server, err := redisserver.Start(ctx, redisserver.Redis, store)
	if err != nil {
		return broker{}, err
	}
	r.cluster.OnStop(server.Close)
	name := r.options.Name
	err = r.cluster.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name, Labels: map[string]string{v1alpha1.CredentialsLabel: "true"}},
		StringData: map[string]string{"password": redisserver.Password},
	})
	return broker{
		list{server.Client, name}, worker.RedisListImage,
		worker.Env{worker.EnvURL: server.Address, worker.EnvPassword: redisserver.Password, worker.EnvStream: name},
		v1alpha1.Source{
			RedisList: &v1alpha1.RedisListSource{RedisServer: v1alpha1.RedisServer{Address: server.Address}, Keys: []string{name}},
			Auth:      &v1alpha1.Auth{SecretName: name},
		},
	}, err
}

type list struct {
	client redis.Cmdable
	key    string
}

func (l list) Publish(ctx context.Context, count int) error {
	if count == 0 {
		return nil
	}
	return l.client.RPush(ctx, l.key, worker.ListItems(time.Now(), count)).Err()
}

// Depth cannot see the messages that workers hold.
func (l list) Depth(ctx context.Context) (waiting, inFlight int, err error) {
	length, err := l.client.LLen(ctx, l.key).Result()
	return int(length), 0, err
}
