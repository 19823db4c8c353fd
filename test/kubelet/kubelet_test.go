package kubelet_test

import (
	"context"
	"net/netip"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/test/cluster"
	"github.com/weir-autoscaler/weir/test/kubelet"
	"github.com/weir-autoscaler/weir/test/worker"
)

const gpu = corev1.ResourceName("nvidia.com/gpu")

type fixture struct {
	*testing.T
	cluster *cluster.Cluster
	kubelet *kubelet.Kubelet
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) create(name string, edit func(*corev1.Pod)) *corev1.Pod {
	f.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{worker.WorkloadLabel: name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: name}}},
	}
	edit(pod)
	f.check(f.cluster.Client.Create(f.Context(), pod))
	return pod
}

// await returns a pod's entry in the ledger once it passes a test.
func (f fixture) await(name string, passes func(kubelet.Life) bool) kubelet.Life {
	f.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		lives := f.kubelet.Ledger.Lives("default", name)
		if len(lives) == 1 && passes(lives[0]) {
			return lives[0]
		}
		if time.Now().After(deadline) {
			f.Fatalf("timed out; the ledger has %+v\n%s", lives, f.cluster.Scheduler.Tail(10))
		}
	}
}

func ready(life kubelet.Life) bool { return !life.Ready.IsZero() }
func gone(life kubelet.Life) bool  { return !life.Gone.IsZero() }

func TestKubelet(t *testing.T) {
	t.Setenv("OUTSIDE", "not for containers")
	c, err := cluster.Start(t.Context(), cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	k, err := c.StartKubelet(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]func(fixture){
		"start-up delay": startupDelay, "termination": termination, "own nodes only": ownNodesOnly, "GPU node": gpuNode,
		"environment": processEnvironment, "SIGTERM": processEndsOnSIGTERM, "SIGKILL": processIsKilledAfterItsGrace,
		"crash loop": processCrashLoop, "restart policies": processRestartPolicies, "nothing is left": processEndsWithTheKubelet,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(fixture{t, c, k})
		})
	}
}

func startupDelay(f fixture) {
	pod := f.create("slow", func(pod *corev1.Pod) { pod.Annotations = map[string]string{kubelet.StartupAnnotation: "1s"} })
	if life := f.await("slow", ready); life.Ready.Sub(life.Created) < time.Second {
		f.Errorf("ready before its start-up was over: %+v", life)
	}
	f.check(f.cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(pod), pod))
	if ip, err := netip.ParseAddr(pod.Status.PodIP); err != nil || !ip.IsLoopback() {
		f.Errorf("the pod's IP is %q", pod.Status.PodIP)
	}

	f.check(f.cluster.Client.Delete(f.Context(), pod))
	life := f.await("slow", gone)
	want := kubelet.Usage{Starts: 1, PodSeconds: life.Gone.Sub(life.Created).Seconds()}
	if got := f.kubelet.Ledger.Usage("default", "slow"); got != want {
		f.Errorf("usage is %+v, want %+v", got, want)
	}
}

func termination(f fixture) {
	killedAt := make(chan time.Time, 1)
	f.kubelet.Fleet.Register("stubborn", func(ctx context.Context, pod worker.Pod) error {
		pod.Ready()
		<-pod.Draining
		<-ctx.Done()
		killedAt <- time.Now()
		return nil
	})
	pod := f.create("stubborn", func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(2)) })
	f.await("stubborn", ready)
	f.check(f.cluster.Client.Delete(f.Context(), pod))
	life, killed := f.await("stubborn", gone), <-killedAt
	if killed.Sub(life.Deleted) < 2*time.Second || life.Gone.Before(killed) {
		f.Errorf("killed at %s, which does not respect the grace period: %+v", killed, life)
	}
}

func ownNodesOnly(f fixture) {
	foreign := f.create("foreign", func(pod *corev1.Pod) { pod.Spec.NodeName = "elsewhere" })
	version := foreign.ResourceVersion
	// Once a later pod has had its whole start-up, the kubelet has long seen the first.
	f.create("later", func(pod *corev1.Pod) { pod.Annotations = map[string]string{kubelet.StartupAnnotation: "1s"} })
	f.await("later", ready)
	f.check(f.cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(foreign), foreign))
	if foreign.ResourceVersion != version {
		f.Errorf("a pod on another node was changed: %+v", foreign.Status)
	}
	if f.kubelet.RemoveNode(f.Context(), "elsewhere") == nil {
		f.Error("another's node was removed")
	}
}

func gpuNode(f fixture) {
	one := corev1.ResourceList{gpu: resource.MustParse("1")}
	f.check(f.kubelet.AddNode(f.Context(), kubelet.Node{
		Name: "gpu", Allocatable: one, Taints: []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}},
	}))
	f.create("trainer", func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Limits = one
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}}
	})
	f.await("trainer", ready)
	f.check(f.kubelet.RemoveNode(f.Context(), "gpu"))
	f.await("trainer", gone)
}
