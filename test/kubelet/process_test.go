package kubelet_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/test/kubelet"
)

// run creates a pod that runs a shell script.
func (f fixture) run(name, script string, edit func(*corev1.Pod)) *corev1.Pod {
	f.Helper()
	return f.create(name, func(pod *corev1.Pod) {
		pod.Spec.Containers[0] = corev1.Container{Name: "main", Image: kubelet.ProcessImage, Command: []string{"sh", "-c"}, Args: []string{script}}
		edit(pod)
	})
}

func (f fixture) until(passes func() bool, state func() string) {
	f.Helper()
	if wait.PollUntilContextTimeout(f.Context(), 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return passes(), nil }) != nil {
		f.Fatalf("timed out: %s", state())
	}
}

func (f fixture) awaitLog(pod *corev1.Pod, part string) {
	f.Helper()
	log := func() string { return f.kubelet.Log(pod.Namespace, pod.Name) }
	f.until(func() bool { return strings.Contains(log(), part) }, func() string { return fmt.Sprintf("%q is not in %q", part, log()) })
}

// awaitContainer reads the pod until its container passes a test.
func (f fixture) awaitContainer(pod *corev1.Pod, passes func(corev1.ContainerStatus) bool) corev1.ContainerStatus {
	f.Helper()
	f.until(func() bool {
		var current corev1.Pod
		f.check(f.cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(pod), &current))
		*pod = current
		return len(pod.Status.ContainerStatuses) == 1 && passes(pod.Status.ContainerStatuses[0])
	}, pod.Status.String)
	return pod.Status.ContainerStatuses[0]
}

// children gives a script that starts processes which hold a pipe open, and a wait until none does.
func (f fixture) children() (script string, awaitNone func()) {
	f.Helper()
	path := filepath.Join(f.TempDir(), "pipe")
	f.check(syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	f.check(err)
	f.Cleanup(func() { _ = pipe.Close() })
	script = fmt.Sprintf(`exec 3>%q; (trap 'echo child got TERM' TERM; sleep 600 & wait) & `, path)
	if runtime.GOOS == "linux" {
		script += `setsid -f sleep 600; `
	}
	return script, func() {
		f.Helper()
		f.check(pipe.SetReadDeadline(time.Now().Add(2 * time.Minute)))
		if _, err := io.ReadAll(pipe); err != nil {
			f.Fatalf("a process is left: %v", err)
		}
	}
}

func processEnvironment(f fixture) {
	named := corev1.LocalObjectReference{Name: "settings"}
	pod := f.run("environment", `echo "$HOSTNAME $PLAIN $(PLAIN) $IP $PASSWORD $APP_LEVEL ${ABSENT-unset} ${OUTSIDE-clean}."; exec sleep 600`, func(pod *corev1.Pod) {
		pod.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{Prefix: "APP_", ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: named}}}
		pod.Spec.Containers[0].Env = []corev1.EnvVar{
			{Name: "PLAIN", Value: "level-$(APP_LEVEL)"},
			{Name: "IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}},
			{Name: "PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: named, Key: "password"}}},
			{Name: "ABSENT", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: named, Key: "none", Optional: new(true)}}},
		}
	})
	f.awaitContainer(pod, func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && c.State.Waiting.Reason == "CreateContainerConfigError" && pod.Status.Phase == corev1.PodPending
	})
	meta := metav1.ObjectMeta{Namespace: "default", Name: named.Name}
	f.check(f.cluster.Client.Create(f.Context(), &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"LEVEL": "3"}}))
	f.check(f.cluster.Client.Create(f.Context(), &corev1.Secret{ObjectMeta: meta, StringData: map[string]string{"password": "dummy"}}))
	f.awaitContainer(pod, func(c corev1.ContainerStatus) bool { return c.Ready })
	f.awaitLog(pod, "environment level-3 level-3 "+pod.Status.PodIP+" dummy 3 unset clean.")
}

func processEndsOnSIGTERM(f fixture) {
	children, awaitNone := f.children()
	pod := f.run("polite", children+`trap 'echo leaving; exit 0' TERM; echo up; wait`, func(pod *corev1.Pod) {
		pod.Spec.TerminationGracePeriodSeconds = new(int64(3600))
	})
	f.awaitLog(pod, "up")
	f.check(f.cluster.Client.Delete(f.Context(), pod))
	f.await("polite", gone)
	awaitNone()
	if log := f.kubelet.Log(pod.Namespace, pod.Name); log != "up\nleaving\n" {
		f.Errorf("the main process alone should get SIGTERM, but the log is %q", log)
	}
}

func processIsKilledAfterItsGrace(f fixture) {
	children, awaitNone := f.children()
	pod := f.run("deaf", children+`trap '' TERM; echo up; wait`, func(pod *corev1.Pod) {
		pod.Spec.TerminationGracePeriodSeconds = new(int64(2))
		pod.Finalizers = []string{"test.weir.dev/keep"}
	})
	f.awaitLog(pod, "up")
	deleted := time.Now()
	f.check(f.cluster.Client.Delete(f.Context(), pod))
	awaitNone()
	if lasted := time.Since(deleted); lasted < 2*time.Second {
		f.Errorf("killed after %s, within the grace period", lasted)
	}
	status := f.awaitContainer(pod, func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil })
	if status.State.Terminated.ExitCode != 137 || pod.Status.Phase != corev1.PodFailed {
		f.Errorf("the status is %+v", pod.Status)
	}
}

func processCrashLoop(f fixture) {
	pod := f.run("crashing", `echo run; exit 3`, func(pod *corev1.Pod) { pod.Annotations = map[string]string{kubelet.BackOffAnnotation: "1h"} })
	status := f.awaitContainer(pod, func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && c.State.Waiting.Reason == "CrashLoopBackOff"
	})
	last := status.LastTerminationState.Terminated
	if status.Ready || status.RestartCount != 1 || last.ExitCode != 3 || last.Reason != "Error" || pod.Status.Phase != corev1.PodRunning ||
		!strings.HasPrefix(status.State.Waiting.Message, "back-off 5m0s") {
		f.Errorf("the status is %+v", pod.Status)
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status != corev1.ConditionFalse {
			f.Error("the pod is Ready")
		}
	}
	f.awaitLog(pod, "run\nrun\n")
	f.check(f.cluster.Client.Delete(f.Context(), pod))
	f.await("crashing", gone)
}

func processRestartPolicies(f fixture) {
	missing := f.run("missing", "", func(pod *corev1.Pod) {
		pod.Spec.RestartPolicy, pod.Spec.Containers[0].Command = corev1.RestartPolicyNever, []string{"no-such-program"}
	})
	status := f.awaitContainer(missing, func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil })
	if status.State.Terminated.Reason != "StartError" || missing.Status.Phase != corev1.PodFailed {
		f.Errorf("the status is %+v", missing.Status)
	}

	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "third-try"}}
	job.Spec.Template.Annotations = map[string]string{kubelet.BackOffAnnotation: "100ms"}
	job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyOnFailure, Containers: []corev1.Container{{
		Name: "main", Image: kubelet.ProcessImage, WorkingDir: f.TempDir(), Command: []string{"sh", "-c", `printf x >>tries; grep -q xxx tries`},
	}}}
	f.check(f.cluster.Client.Create(f.Context(), job))
	f.until(func() bool {
		f.check(f.cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(job), job))
		return job.Status.CompletionTime != nil
	}, job.Status.String)
	var pods corev1.PodList
	f.check(f.cluster.Client.List(f.Context(), &pods, client.MatchingLabels{batchv1.JobNameLabel: job.Name}))
	if len(pods.Items) != 1 || pods.Items[0].Status.Phase != corev1.PodSucceeded || pods.Items[0].Status.ContainerStatuses[0].RestartCount != 2 {
		f.Errorf("the Job's pods are %+v", pods.Items)
	}
}

func processEndsWithTheKubelet(f fixture) {
	var err error
	f.kubelet, err = kubelet.Start(f.Context(), f.cluster.Clientset, f.TempDir())
	f.check(err)
	defer f.kubelet.Stop()
	f.check(f.kubelet.AddNode(f.Context(), kubelet.Node{Name: "brief", Taints: []corev1.Taint{{Key: "brief", Effect: corev1.TaintEffectNoSchedule}}}))
	children, awaitNone := f.children()
	f.awaitLog(f.run("left", children+`trap '' TERM; echo up; wait`, func(pod *corev1.Pod) { pod.Spec.NodeName = "brief" }), "up")
	f.kubelet.Stop()
	awaitNone()
}
