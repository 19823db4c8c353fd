package target

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestAJobThatStartsNoPodSaysWhy(t *testing.T) {
	failed := []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue}}
	for name, c := range map[string]struct {
		job    batchv1.Job
		reason string
	}{
		"running":                   {batchv1.Job{Status: batchv1.JobStatus{Active: 2}}, ""},
		"with completions to go":    {batchv1.Job{Spec: batchv1.JobSpec{Completions: new(int32(5))}, Status: batchv1.JobStatus{Succeeded: 4}}, ""},
		"with none to go":           {batchv1.Job{Spec: batchv1.JobSpec{Completions: new(int32(5))}, Status: batchv1.JobStatus{Succeeded: 5}}, ReasonJobFinished},
		"failed":                    {batchv1.Job{Status: batchv1.JobStatus{Conditions: failed}}, ReasonJobFinished},
		"suspended":                 {batchv1.Job{Spec: batchv1.JobSpec{Suspend: new(true)}}, ReasonJobSuspended},
		"one success as others run": {batchv1.Job{Status: batchv1.JobStatus{Succeeded: 1, Active: 2}}, ReasonJobSucceeded},
	} {
		trimTwice(t, &c.job)
		var reason string
		if stopped := stateOf(&c.job).Stopped; stopped != nil {
			reason = stopped.Reason
		}
		if reason != c.reason {
			t.Errorf("%s: got %q, want %q", name, reason, c.reason)
		}
	}
}
