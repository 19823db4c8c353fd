package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/test/process"
	"github.com/weir-autoscaler/weir/test/programs"
)

const (
	// ProcessImage is the image of a container whose command runs as a local process.
	ProcessImage = "weir.test/process"
	// BackOffAnnotation on a pod replaces the kubelet's first wait of 10s before a restart.
	BackOffAnnotation = "test.weir.dev/backoff"

	longestBackOff = 5 * time.Minute
	// A run of this length resets the back-off.
	healthyRun = 10 * time.Minute
	// startErrorCode is what containerd reports for a command that could not be started.
	startErrorCode = 128
)

// Log returns what a pod's processes have printed, over all their runs.
func (k *Kubelet) Log(namespace, pod string) string {
	files, _ := filepath.Glob(k.logPath(namespace, pod, "*")) // Names hold no pattern characters.
	var log strings.Builder
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return "cannot read the log: " + err.Error()
		}
		log.Write(text)
	}
	return log.String()
}

func (k *Kubelet) logPath(namespace, pod, container string) string {
	return filepath.Join(k.logDir, namespace+"_"+pod+"_"+container+".log")
}

// runProcess runs a container's command, and restarts it as the pod's restartPolicy says. As under a
// kubelet, the first restart comes at once, and the wait before each later one doubles.
func (r *podRun) runProcess(ctx context.Context, index int, draining, killed <-chan struct{}) {
	stopping := func(after time.Duration) bool {
		select {
		case <-draining:
		case <-killed:
		case <-time.After(after):
			return false
		}
		return true
	}
	wait := func(reason, message string) {
		r.update(ctx, index, nil, func(c *container) {
			c.setState(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
		})
	}
	spec := r.pod.Spec.Containers[index]
	firstBackOff, badAnnotation := time.ParseDuration(cmp.Or(r.pod.Annotations[BackOffAnnotation], "10s"))
	if badAnnotation != nil {
		wait("CreateContainerConfigError", fmt.Sprintf("annotation %s: %v", BackOffAnnotation, badAnnotation))
		return
	}

	var backOff time.Duration
	for restarts := int32(0); ; restarts++ {
		env, err := r.environment(ctx, spec)
		for ; err != nil; env, err = r.environment(ctx, spec) {
			wait("CreateContainerConfigError", err.Error())
			if stopping(restartDelay) {
				return
			}
		}

		end := r.runOnce(ctx, spec, env, draining, killed, func(started metav1.Time) {
			r.update(ctx, index, nil, func(c *container) {
				c.setState(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}})
				c.RestartCount = restarts
			})
		})
		policy := r.pod.Spec.RestartPolicy
		done := closed(draining) || closed(killed) || policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && end.ExitCode == 0
		r.update(ctx, index, nil, func(c *container) {
			c.setState(corev1.ContainerState{Terminated: end})
			c.RestartCount, c.done = restarts, done
		})
		if done {
			return
		}

		if end.FinishedAt.Sub(end.StartedAt.Time) >= healthyRun {
			backOff = 0
		}
		if backOff > 0 {
			wait("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s(%s)", backOff, spec.Name, r.pod.Name, r.pod.Namespace, r.pod.UID))
		}
		// A kubelet notices an end at its next listing of containers, which it makes each second.
		if stopping(cmp.Or(backOff, min(firstBackOff, restartDelay))) {
			return
		}
		backOff = min(max(2*backOff, firstBackOff), longestBackOff)
	}
}

// runOnce returns when the command and all that it started have ended.
func (r *podRun) runOnce(
	ctx context.Context, spec corev1.Container, env environment, draining, killed <-chan struct{}, running func(metav1.Time),
) *corev1.ContainerStateTerminated {
	end := &corev1.ContainerStateTerminated{StartedAt: metav1.Now()}
	// Each run starts with an empty folder, as a container starts with a fresh file system.
	home, err := os.MkdirTemp("", "weir-container-")
	var p *process.Process
	if err == nil {
		defer func() { _ = os.RemoveAll(home) }()
		p, err = r.startProcess(ctx, spec, env, home)
	}
	if err != nil {
		end.FinishedAt, end.ExitCode, end.Reason, end.Message = metav1.Now(), startErrorCode, "StartError", err.Error()
		return end
	}

	// Signals must not wait for a status write, which lasts as long as an outage of the API server.
	go func() {
		select {
		case <-draining:
			p.Terminate()
		case <-killed:
		case <-p.Exited():
		}
		select {
		case <-killed:
			p.Kill()
		case <-p.Exited():
		}
	}()
	running(end.StartedAt)
	end.ExitCode = int32(p.ExitCode())
	end.FinishedAt, end.Reason = metav1.Now(), "Error"
	if end.ExitCode == 0 {
		end.Reason = "Completed"
	}
	return end
}

func (r *podRun) startProcess(ctx context.Context, spec corev1.Container, env environment, home string) (*process.Process, error) {
	command := slices.Concat(spec.Command, spec.Args)
	if len(command) == 0 {
		return nil, errors.New("the image " + ProcessImage + " has no entry point: set the container's command")
	}
	for i := range command {
		command[i] = env.expand(command[i])
	}
	searchPath := cmp.Or(env["PATH"], os.Getenv("PATH"))
	path, err := findCommand(ctx, command[0], searchPath)
	if err != nil {
		return nil, err
	}
	variables := []string{"PATH=" + searchPath, "HOME=" + home, "HOSTNAME=" + r.pod.Name}
	for name, value := range env {
		variables = append(variables, name+"="+value)
	}
	return process.Start(ctx, process.Spec{
		Path: path, Args: command[1:], Env: variables, Contained: true, Dir: cmp.Or(spec.WorkingDir, home),
		Log: r.kubelet.logPath(r.pod.Namespace, r.pod.Name, spec.Name),
	})
}

// findCommand takes a bare name for one of the pinned programs, such as celery, or else looks it up in the container's PATH.
func findCommand(ctx context.Context, name, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	if path, err := programs.Path(ctx, name); !errors.Is(err, programs.ErrUnknown) {
		return path, err
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
