package doctor

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/weir-autoscaler/weir/internal/plugin/survey"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/signal"
)

// sourceFixes is the next step for each way in which a reading fails.
var sourceFixes = map[string]string{
	"Unreachable":          "check the address, that the broker runs, and that no NetworkPolicy keeps weir-adapter from it",
	"Timeout":              "check the broker's load, and that no NetworkPolicy keeps weir-adapter from it; for a slow query, raise the source's timeout",
	"AddressNotAllowed":    "use an address on the adapter's allow-list, or have the list extended",
	"TLSFailed":            "put the broker's authority in the Secret as ca.crt, and set auth.serverName if its certificate has another name",
	"AuthenticationFailed": "correct the Secret that auth.secretName names; the next reading uses it",
	"PermissionDenied":     "let the broker's user read this queue's figures",
}

func (e *checker) checkScalers() {
	if len(e.Workloads) > 0 && e.Workloads[0].HPAError != nil {
		e.couldNotCheck("HPAs", e.Workloads[0].HPAError)
	}
	sound := 0
	for _, w := range e.Workloads {
		before := len(e.Findings)
		if e.checkScaler(w); len(e.Findings) == before {
			sound++
		}
	}
	switch where := fmt.Sprintf("namespace %q", e.Namespace); {
	case len(e.Workloads) == 0 && e.Namespace != "":
		e.add(OK, "Scalers", "there are none in "+where+"; -A checks all namespaces", "")
	case sound > 0:
		e.add(OK, "Scalers", fmt.Sprintf("%d of %d read their sources and report no trouble", sound, len(e.Workloads)), "")
	}
}

func (e *checker) checkScaler(w survey.Workload) {
	subject := fmt.Sprintf("Scaler %s/%s", w.Namespace, w.Name)
	command := func(verb string) string { return fmt.Sprintf("kubectl weir %s -n %s %s", verb, w.Namespace, w.Name) }
	e.checkHPAs(subject, w)
	switch {
	case w.Status.Owner == "":
		e.add(Problem, subject, "no adapter has decided for it", "an adapter must run, and its --namespaces must include this one; "+e.lookAt(v1alpha1.AdapterName))
		return
	case w.Stale():
		e.add(Problem, subject, fmt.Sprintf("its status is from adapter %s, which has stopped", w.Status.Owner),
			"another takes over within seconds, if one runs; "+e.lookAt(v1alpha1.AdapterName))
		return
	}
	for _, trouble := range w.Troubles() {
		// A condition's message has its own next step, where one is known.
		verdict, fix := Warning, "see what it does to the count with: "+command("explain")
		switch trouble.Type {
		case v1alpha1.ConditionReady:
			if trouble.Reason == "OtherHPA" && len(w.Rivals) > 0 {
				continue
			}
			verdict, fix = Problem, fmt.Sprintf("follow the message; kubectl -n %s edit scaler %s changes the spec", w.Namespace, w.Name)
			if trouble.Status == metav1.ConditionUnknown {
				fix = e.lookAt(v1alpha1.ControllerName)
			}
		case v1alpha1.ConditionSourcesAvailable:
			verdict, fix = Problem, cmp.Or(sourceFixes[trouble.Reason], "correct the source, its Secret or the broker as the message says; Weir keeps the count meanwhile")
		case v1alpha1.ConditionContested:
			verdict, fix = Problem, "take replicas out of the workload's manifest, and stop whatever else writes it"
		case v1alpha1.ConditionPodsFailing:
			fix = "mend the pods as the message says; more replicas would fail in the same way"
			if trouble.Reason == string(signal.Unschedulable) {
				fix = "add nodes, or lower the pods' requests; this passes by itself where a node autoscaler adds them"
			} else {
				verdict = Problem
			}
		case v1alpha1.ConditionScaleFailed:
			continue // Ready repeats it.
		case v1alpha1.ConditionSleepDelayed:
			if trouble.Reason == "ScaleDownLimited" {
				continue // It is what the user asked for, and passes.
			}
		case v1alpha1.ConditionPaused:
			fix = command("resume")
		}
		e.add(verdict, subject, fmt.Sprintf("%s is %s (%s): %s", trouble.Type, trouble.Status, trouble.Reason, trouble.Message), fix)
	}
	if doubt := w.DeadlineDoubt(); doubt != nil {
		e.add(Warning, subject, fmt.Sprintf("%s is %s (%s): %s", doubt.Type, doubt.Status, doubt.Reason, doubt.Message), "see which figures are assumed with: "+command("explain"))
	}
}

func (e *checker) checkHPAs(subject string, w survey.Workload) {
	if w.Spec.DryRun {
		// Another HPA is no problem in a dry run, whose purpose is to be compared with it.
		if !w.MayBeAnothers() {
			e.add(Warning, subject, fmt.Sprintf("it is a dry run and %s has no HPA, so nothing scales or wakes it", w.TargetName()),
				"to put Weir in charge, remove dryRun from the Scaler and from the file that it came from")
		}
		return
	}
	for _, rival := range w.Rivals {
		fix := fmt.Sprintf("kubectl -n %s delete hpa %s", w.Namespace, rival.Name)
		if owner := metav1.GetControllerOf(rival); owner != nil {
			fix = fmt.Sprintf("delete %s %q, which would make its HPA again", owner.Kind, owner.Name)
		}
		e.add(Problem, subject, fmt.Sprintf("%s also scales %s, so Weir only wakes it", survey.DescribeHPA(rival), w.TargetName()),
			fix+"; or keep it, and set dryRun on the Scaler")
	}
	if w.HPA == nil {
		return
	}
	if failure, failing := survey.HPAFailure(w.HPA); failing {
		e.add(Problem, subject, fmt.Sprintf("its HPA %q is failing: %s", w.HPA.Name, failure),
			fmt.Sprintf("mend any problem above first, and remove any other HPA that selects the same pods; kubectl -n %s describe hpa %s has more", w.Namespace, w.HPA.Name))
	}
}
