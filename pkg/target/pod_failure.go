package target

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/weir-autoscaler/weir/pkg/signal"
)

// waitingFailures are the kubelet's reasons for a container that it cannot start.
var waitingFailures = map[string]signal.FailureKind{
	"ErrImagePull":               signal.ImagePull,
	"ImagePullBackOff":           signal.ImagePull,
	"ErrImageNeverPull":          signal.ImagePull,
	"InvalidImageName":           signal.ImagePull,
	"ImageInspectError":          signal.ImagePull,
	"RegistryUnavailable":        signal.ImagePull,
	"CreateContainerConfigError": signal.CannotStart,
	"CreateContainerError":       signal.CannotStart,
	"RunContainerError":          signal.CannotStart,
}

// failureOf says what keeps a pod from working, whether it is trimmed or not.
func failureOf(pod *corev1.Pod) signal.PodFailure {
	if condition := unschedulable(pod); condition != nil {
		return signal.PodFailure{Kind: signal.Unschedulable, At: condition.LastTransitionTime.Time}
	}
	if status := failingContainer(pod); status != nil {
		return containerFailure(status)
	}
	return signal.PodFailure{}
}

func unschedulable(pod *corev1.Pod) *corev1.PodCondition {
	for i, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse && condition.Reason == corev1.PodReasonUnschedulable {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// failingContainer prefers a container that is down to one that runs again, and then the latest to fail.
func failingContainer(pod *corev1.Pod) (worst *corev1.ContainerStatus) {
	var latest signal.PodFailure
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch failure := containerFailure(&status); {
		case failure.Kind == "":
		case !failure.Recovered:
			return &status
		case worst == nil || failure.At.After(latest.At):
			worst, latest = &status, failure
		}
	}
	return worst
}

func containerFailure(status *corev1.ContainerStatus) signal.PodFailure {
	var waitingFor string
	if status.State.Waiting != nil {
		waitingFor = status.State.Waiting.Reason
	}
	if kind, ok := waitingFailures[waitingFor]; ok {
		return signal.PodFailure{Kind: kind}
	}
	exit, exits := status.LastTerminationState.Terminated, status.RestartCount
	if status.State.Terminated != nil {
		exit, exits = status.State.Terminated, exits+1
	}
	var failure signal.PodFailure
	if exit != nil {
		failure.At, failure.Recovered = exit.FinishedAt.Time, status.State.Running != nil
	}
	switch {
	case exit != nil && exit.Reason == "OOMKilled":
		failure.Kind = signal.OutOfMemory
	// One exit is no loop, and some workers exit cleanly after so many tasks.
	case waitingFor == "CrashLoopBackOff", exit != nil && exit.ExitCode != 0 && exits >= 2:
		failure.Kind = signal.Crashing
	default:
		return signal.PodFailure{}
	}
	return failure
}
