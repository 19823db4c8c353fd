package target

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/weir-autoscaler/weir/pkg/signal"
)

func TestAPodsFailureSurvivesTrimming(t *testing.T) {
	type state = corev1.ContainerState
	waiting := func(reason string) state { return state{Waiting: &corev1.ContainerStateWaiting{Reason: reason}} }
	exited := func(reason string, code int32) state {
		return state{Terminated: &corev1.ContainerStateTerminated{Reason: reason, ExitCode: code, FinishedAt: at(7)}}
	}
	running := state{Running: &corev1.ContainerStateRunning{}}
	container := func(restarts int32, now, before state) corev1.PodStatus {
		return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: running}, {RestartCount: restarts, State: now, LastTerminationState: before}}}
	}
	for name, c := range map[string]struct {
		status corev1.PodStatus
		want   signal.PodFailure
	}{
		"a start":                {container(0, waiting("ContainerCreating"), state{}), signal.PodFailure{}},
		"one crash":              {container(1, running, exited("Error", 1)), signal.PodFailure{}},
		"clean exits":            {container(9, running, exited("Completed", 0)), signal.PodFailure{}},
		"a second crash":         {container(1, exited("Error", 1), exited("Error", 1)), signal.PodFailure{Kind: signal.Crashing, At: at(7).Time}},
		"between two crashes":    {container(2, running, exited("Error", 1)), signal.PodFailure{Kind: signal.Crashing, At: at(7).Time, Recovered: true}},
		"clean exits, in a loop": {container(3, waiting("CrashLoopBackOff"), exited("Completed", 0)), signal.PodFailure{Kind: signal.Crashing, At: at(7).Time}},
		"out of memory":          {container(1, running, exited("OOMKilled", 137)), signal.PodFailure{Kind: signal.OutOfMemory, At: at(7).Time, Recovered: true}},
		"a missing image":        {container(0, waiting("ImagePullBackOff"), state{}), signal.PodFailure{Kind: signal.ImagePull}},
		"a missing Secret":       {container(0, waiting("CreateContainerConfigError"), state{}), signal.PodFailure{Kind: signal.CannotStart}},
		"an init container": {
			corev1.PodStatus{InitContainerStatuses: container(4, waiting("CrashLoopBackOff"), exited("Error", 2)).ContainerStatuses},
			signal.PodFailure{Kind: signal.Crashing, At: at(7).Time},
		},
		"no node": {
			corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: "False", Reason: "Unschedulable", LastTransitionTime: at(3)}}},
			signal.PodFailure{Kind: signal.Unschedulable, At: at(3).Time},
		},
	} {
		pod := &corev1.Pod{Status: c.status}
		if trimTwice(t, pod); failureOf(pod) != c.want {
			t.Errorf("%s: got %+v, want %+v", name, failureOf(pod), c.want)
		}
	}
}
