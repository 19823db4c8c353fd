package target

import corev1 "k8s.io/api/core/v1"

func trimPod(pod *corev1.Pod) {
	meta := identityMeta(&pod.ObjectMeta)
	meta.Labels = pod.Labels
	status := corev1.PodStatus{Phase: pod.Status.Phase, PodIP: pod.Status.PodIP}
	if ready := readyCondition(pod); ready != nil {
		status.Conditions = []corev1.PodCondition{{Type: ready.Type, Status: ready.Status, LastTransitionTime: ready.LastTransitionTime}}
	}
	if restarted(pod) {
		status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 1}}
	}
	*pod = corev1.Pod{
		ObjectMeta: meta,
		Spec:       corev1.PodSpec{TerminationGracePeriodSeconds: pod.Spec.TerminationGracePeriodSeconds, Containers: namedPorts(&pod.Spec)},
		Status:     status,
	}
}
