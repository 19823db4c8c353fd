package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/fixture"
	"github.com/weir-autoscaler/weir/test/redisserver"
)

func TestCrashingWorkersAreCalledThat(t *testing.T) {
	f := fixture.New(t)
	app := f.NewApp("crash").SetCommand("sh", "-c", "sleep 1; exit 1")
	app.Scaler.Spec.MaxReplicas = 2
	app.Publish(100)
	app.Create()
	app.AwaitCondition(v1alpha1.ConditionPodsFailing, metav1.ConditionTrue, "Crashing", "2 of 2 pods are crashing", "logs --previous crash-")
	app.AwaitCondition(v1alpha1.ConditionLimited, metav1.ConditionTrue, "Crashing")
	awaitPluginFailure(f, []string{"doctor"}, "PodsFailing is True (Crashing)", "are crashing")
}

// newUnreadListApp prepares an App on the list "jobs", whose pods take nothing from it.
func newUnreadListApp(f *fixture.Fixture, policy v1alpha1.Policy) (*fixture.App, redis.UniversalClient) {
	f.Helper()
	server := startRedis(f)
	client := redis.NewClient(&redis.Options{Addr: server.Address, Password: redisserver.Password})
	f.Cleanup(func() { _ = client.Close() })
	return f.NewAppOn("list", "example.test/idle", nil, v1alpha1.Source{
		RedisList: &v1alpha1.RedisListSource{RedisServer: v1alpha1.RedisServer{Address: server.Address}, Keys: []string{"jobs"}},
		Auth:      createCredentials(f, "redis", map[string]string{"password": redisserver.Password}),
		Policy:    policy,
	}), client
}

func TestAListThatNoWorkerReadsIsStalledAndLate(t *testing.T) {
	f := fixture.New(t)
	app, client := newUnreadListApp(f, v1alpha1.Policy{Deadline: &v1alpha1.DeadlinePolicy{MaxWait: v1alpha1.NewDuration(10 * time.Second), ReplicaRate: new(4.0)}})
	app.Scaler.Spec.MinReplicas, app.Scaler.Spec.MaxReplicas = 1, 1
	f.Check(client.RPush(f.Context(), "jobs", slices.Repeat([]string{"work"}, 20)).Err())
	app.Create()
	app.AwaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, "NothingCompletes")
	app.AwaitCondition(v1alpha1.ConditionDeadlineMet, metav1.ConditionFalse, "Late")
	awaitPlugin(f, []string{"explain", "list"}, "Work is stalled", "is assumed to finish 4 a second")
}

func TestASlowPodGetsReadyBeforeItsWorkloadSleeps(t *testing.T) {
	f := fixture.New(t)
	app, client := newUnreadListApp(f, v1alpha1.Policy{Threshold: &v1alpha1.ThresholdPolicy{PerReplica: 10}})
	f.Check(client.RPush(f.Context(), "jobs", "work").Err())
	app.SetStartup(3 * fixture.Settle).Create()
	f.Eventually("its pod exists", func() error { return fixture.Equal(app.Usage().Starts, 1) })
	f.Check(client.Del(f.Context(), "jobs").Err())
	app.AwaitReplicas(1)
	app.AwaitReplicas(0)
}
