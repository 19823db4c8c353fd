package kubelet

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

// container is the state of one container.
type container struct {
	corev1.ContainerStatus
	// done is set once it has ended and will not be started again.
	done bool
}

// newContainer gives the state during the pod's start-up time. A worker runs, and a process does not yet.
func newContainer(spec corev1.Container, created time.Time) container {
	c := container{ContainerStatus: corev1.ContainerStatus{Name: spec.Name, Image: spec.Image}}
	if spec.Image == ProcessImage {
		c.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	} else {
		c.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(created)}
	}
	return c
}

// setState keeps the end of the last run, as lastState.
func (c *container) setState(state corev1.ContainerState) {
	if c.State.Terminated != nil {
		c.LastTerminationState = c.State
	}
	c.State, c.Ready = state, state.Running != nil
}

func phaseOf(containers []container) corev1.PodPhase {
	switch {
	case slices.ContainsFunc(containers, func(c container) bool { return c.State.Waiting != nil && c.LastTerminationState.Terminated == nil }):
		return corev1.PodPending
	case slices.ContainsFunc(containers, func(c container) bool { return !c.done }):
		return corev1.PodRunning
	case slices.ContainsFunc(containers, func(c container) bool { return c.State.Terminated.ExitCode != 0 }):
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}

// update edits a container's state and reports it.
func (r *podRun) update(ctx context.Context, index int, cause error, edit func(*container)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit(&r.containers[index])
	r.report(ctx, cause)
}

// report writes the pod's status. The cause, if any, says why it is not ready.
func (r *podRun) report(ctx context.Context, cause error) {
	status := corev1.PodStatus{Phase: phaseOf(r.containers), HostIP: hostIP, PodIP: r.ip, StartTime: new(metav1.NewTime(r.created))}
	if cause != nil {
		status.Message = cause.Error()
	}
	ready := true
	for _, c := range r.containers {
		c.Started = new(c.State.Running != nil)
		status.ContainerStatuses = append(status.ContainerStatuses, c.ContainerStatus)
		ready = ready && c.Ready
	}
	if ready != r.ready || r.readySince.IsZero() {
		r.ready, r.readySince = ready, metav1.Now()
	}
	readiness := corev1.ConditionFalse
	if ready {
		readiness = corev1.ConditionTrue
	}
	status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: *status.StartTime},
		{Type: corev1.ContainersReady, Status: readiness, LastTransitionTime: r.readySince},
		{Type: corev1.PodReady, Status: readiness, LastTransitionTime: r.readySince},
	}

	retry(ctx, func() error {
		// The UID makes the patch fail on a later pod of the same name.
		patch, err := json.Marshal(struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Status   corev1.PodStatus  `json:"status"`
		}{metav1.ObjectMeta{UID: r.pod.UID}, status})
		if err != nil {
			return err
		}
		_, err = r.kubelet.client.CoreV1().Pods(r.pod.Namespace).Patch(ctx, r.pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		return err
	})
}

// retry repeats a write through an outage of the API server. The context ends when the pod has gone.
func retry(ctx context.Context, write func() error) {
	_ = wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) {
		return write() == nil, nil
	})
}
