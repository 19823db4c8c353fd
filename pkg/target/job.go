package target

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/pkg/known"
)

// A Job has no /scale. Its parallelism stands for its replica count.

var jobs = batchv1.SchemeGroupVersion.WithResource("jobs")

func trimJob(job *batchv1.Job) {
	job.ObjectMeta = workloadMeta(&job.ObjectMeta)
	job.Spec = batchv1.JobSpec{Parallelism: job.Spec.Parallelism, Completions: job.Spec.Completions, Suspend: job.Spec.Suspend, Selector: job.Spec.Selector}
	job.Status = batchv1.JobStatus{Active: job.Status.Active, Succeeded: job.Status.Succeeded, Conditions: job.Status.Conditions}
}

func finished(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(condition batchv1.JobCondition) bool {
		return condition.Status == corev1.ConditionTrue && slices.Contains(
			[]batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobFailed, batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget}, condition.Type)
	})
}

// podsLeft is the most pods that a Job would run, whatever its parallelism.
func podsLeft(job *batchv1.Job) known.Value[int32] {
	switch {
	case finished(job) || ptr.Deref(job.Spec.Suspend, false):
		return known.Of[int32](0)
	case job.Spec.Completions != nil:
		return known.Of(max(*job.Spec.Completions-job.Status.Succeeded, 0))
	case job.Status.Succeeded > 0:
		// With no completions, one success means that the work is done and no pod is replaced.
		return known.Of(job.Status.Active)
	}
	return known.Value[int32]{}
}

// whyStopped returns nil for a Job that can start a pod.
func whyStopped(job *batchv1.Job) *Error {
	switch completions := job.Spec.Completions; {
	case finished(job) || completions != nil && job.Status.Succeeded >= *completions:
		return errorf(ReasonJobFinished, "Job %q has finished, so it starts no pod for work that comes; create it anew, or scale a Deployment", job.Name)
	case completions == nil && job.Status.Succeeded > 0:
		return errorf(ReasonJobSucceeded, "Job %q has no completions and one of its pods has succeeded, so Kubernetes starts no more; "+
			"create it anew with workers that keep running when idle, or scale a Deployment", job.Name)
	case ptr.Deref(job.Spec.Suspend, false):
		return errorf(ReasonJobSuspended, "Job %q is suspended, so it starts no pod; set its spec.suspend to false", job.Name)
	}
	return nil
}
