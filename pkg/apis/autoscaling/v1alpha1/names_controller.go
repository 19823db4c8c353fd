package v1alpha1

// More conditions that the controller reports in status.target.conditions, while they last.
const (
	// ConditionScaleFailed says that the replica count which the controller writes is refused or has no effect.
	ConditionScaleFailed = "ScaleFailed"
	// ConditionSleepDelayed says that the HPA's behavior keeps an idle workload running.
	ConditionSleepDelayed = "SleepDelayed"
)
