package e2e

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/test/fixture"
)

func TestAJobWithOneSuccessAndNoCompletionsIsReported(t *testing.T) {
	f := fixture.New(t)
	app := f.NewApp("resize")
	app.Scaler.Spec.ScaleTargetRef = v1alpha1.TargetRef{APIVersion: "batch/v1", Kind: "Job", Name: app.Name}
	job := &batchv1.Job{ObjectMeta: app.Deployment.ObjectMeta, Spec: batchv1.JobSpec{Parallelism: new(int32(0)), Template: app.Deployment.Spec.Template}}
	// No node takes the pods, so the test alone says how each ends.
	job.Spec.Template.Spec.RestartPolicy, job.Spec.Template.Spec.SchedulerName = corev1.RestartPolicyNever, "none"
	app.HoldAt(2)
	f.Create(job, app.Scaler)
	app.AwaitReady()
	f.Eventually("the Job has its pods", func() error {
		f.Check(f.Get(job.Name, job))
		return fixture.Equal(job.Status.Active, 2)
	})

	first := f.Kubectl("get", "pods", "--output=jsonpath={.items[0].metadata.name}")
	f.Kubectl("patch", "pod", first, "--subresource=status", "--type=merge", `--patch={"status":{"phase":"Succeeded"}}`)
	requireNextStep(f, app.AwaitCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, "JobPodSucceeded", `Job "resize"`))
}
