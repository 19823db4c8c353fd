package explain

import (
	"errors"
	"strings"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/internal/plugin/survey"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/known"
)

func TestEachSituationIsPutIntoWords(t *testing.T) {
	hpaSays := func(kind autoscalingv2.HorizontalPodAutoscalerConditionType, condition autoscalingv2.HorizontalPodAutoscalerCondition) func(*survey.Workload) {
		return func(w *survey.Workload) {
			condition.Type = kind
			w.HPA.Status.DesiredReplicas, w.HPA.Status.Conditions = 30, []autoscalingv2.HorizontalPodAutoscalerCondition{condition}
		}
	}
	for want, edit := range map[string]func(*survey.Workload){
		`HPA "h" (1 to 50 replicas) wants 20.`: func(*survey.Workload) {},
		"Weir has made no decision":            func(w *survey.Workload) { w.Status = v1alpha1.ScalerStatus{} },
		"Adapter a has stopped":                func(w *survey.Workload) { w.Owner = survey.Dead },
		"The spec has changed":                 func(w *survey.Workload) { w.Generation++ },
		"cannot be read: gone":                 func(w *survey.Workload) { w.TargetError = errors.New("gone") },
		"rests while the workload sleeps":      func(w *survey.Workload) { w.Target = survey.Target{} },
		"5 of 20 pods are not ready":           func(w *survey.Workload) { w.Target.Ready = known.Of[int32](15) },
		"ignores a change of up to 10%":        func(w *survey.Workload) { w.HPA.Status.DesiredReplicas = 19 },
		"There is no current reading":          func(w *survey.Workload) { w.Status.Sources = []v1alpha1.SourceStatus{{Name: "main"}} },
		"has a stabilization window":           hpaSays(autoscalingv2.AbleToScale, autoscalingv2.HorizontalPodAutoscalerCondition{Status: "True", Reason: "ScaleDownStabilized"}),
		"lowers nothing: FailedGet":            hpaSays(autoscalingv2.ScalingActive, autoscalingv2.HorizontalPodAutoscalerCondition{Status: "False", Reason: "FailedGetExternalMetric"}),
		"it has another metric": func(w *survey.Workload) {
			w.HPA.Status.DesiredReplicas, w.HPA.Spec.Metrics = 30, make([]autoscalingv2.MetricSpec, 2)
		},
		`Pool "gpus" grants 20, and the work calls for 35: others have the room.`: func(w *survey.Workload) {
			w.Spec.Pool, w.Status.WantedReplicas = &v1alpha1.PoolRef{Name: "gpus"}, new(int32(35))
			w.Status.Target = &v1alpha1.TargetStatus{Grant: &v1alpha1.PoolGrant{Pool: "gpus", Replicas: new(int32(20)), Message: "others have the room"}}
		},
		"assumed to be 13s, and may be up to 3m0s.\n    One busy replica is assumed to finish 4 a second": func(w *survey.Workload) {
			w.Status.Sources = []v1alpha1.SourceStatus{{Name: "main", Pending: new(int64(50)), Assumed: v1alpha1.SourceAssumed{
				ReplicaRate: new(4.0), OldestWait: v1alpha1.NewDuration(13 * time.Second), OldestWaitAtMost: v1alpha1.NewDuration(3 * time.Minute),
			}}}
		},
		"cannot tell whether work is on time (NoCounters": func(w *survey.Workload) {
			w.Status.Conditions = []metav1.Condition{
				{Type: v1alpha1.ConditionSourcesAvailable, Status: metav1.ConditionTrue},
				{Type: v1alpha1.ConditionDeadlineMet, Status: metav1.ConditionUnknown, Reason: "NoCounters"},
			}
		},
		"asks for 20 replicas, 6 of them as a reserve": func(w *survey.Workload) {
			w.Status.Sources = []v1alpha1.SourceStatus{{Name: "main", Pending: new(int64(0)), WantedReplicas: new(int32(20)), ReserveReplicas: 6}}
		},
		"works out its own count from Weir's figures, and wants 20": func(w *survey.Workload) {
			w.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "UserHPAOwnCount"}}
		},
		"fills whatever room its pool has": func(w *survey.Workload) { w.Spec.Sources[0].Fill = &v1alpha1.FillSource{} },
		"A Job has no HPA": func(w *survey.Workload) {
			w.Spec.ScaleTargetRef = v1alpha1.TargetRef{APIVersion: "batch/v1", Kind: "Job"}
		},
	} {
		w := survey.Workload{Scaler: &v1alpha1.Scaler{}, Owner: survey.Live, Target: survey.Target{Replicas: 20}, HPA: &autoscalingv2.HorizontalPodAutoscaler{}}
		w.Spec.Sources, w.Status = []v1alpha1.Source{{Name: "main"}}, v1alpha1.ScalerStatus{Owner: "a", DesiredReplicas: new(int32(20))}
		w.HPA.Name, w.HPA.Spec.MaxReplicas = "h", 50
		w.HPA.Status = autoscalingv2.HorizontalPodAutoscalerStatus{DesiredReplicas: 20, CurrentMetrics: make([]autoscalingv2.MetricStatus, 1)}
		edit(&w)
		if got := Of(w, survey.Install{}, time.Time{}).String(); !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
