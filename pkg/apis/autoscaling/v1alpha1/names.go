package v1alpha1

const (
	// PausedAnnotation stops scaling: "true" in both directions, "up" or "down"
	// in one, or a count to go to and stay at.
	PausedAnnotation = "autoscaling.weir.dev/paused"
	// RelearnAnnotation drops what a Scaler has learned each time its value changes.
	RelearnAnnotation = "autoscaling.weir.dev/relearn"
	// CredentialsLabel lets Scalers in a Secret's namespace use it, if set to "true".
	CredentialsLabel = "autoscaling.weir.dev/credentials"
)

// The names in every install, in Weir's namespace.
const (
	// AdapterName is that of the adapter's Deployment, ServiceAccount and Service.
	AdapterName = "weir-adapter"
	// ControllerName is that of the controller's Deployment, ServiceAccount and Lease, and its field manager.
	ControllerName = "weir-controller"
	// CertificateSecretName holds the adapter's serving certificate.
	CertificateSecretName = "weir-adapter-tls"
	// AdapterLeaseLabel tells adapters' Leases from others.
	AdapterLeaseLabel = "autoscaling.weir.dev/adapter"
)

// The external metrics, and the labels that select them.
const (
	MetricDesiredReplicas = "desired-replicas"
	MetricPending         = "pending"
	MetricArrivalRate     = "arrival-rate"
	MetricProcessingRate  = "processing-rate"
	MetricBufferUsage     = "buffer-usage"

	ScalerSelectorLabel = "scaler"
	SourceSelectorLabel = "source"
)

// Conditions in status.conditions. Those that report trouble appear only while it lasts.
const (
	// ConditionReady says that the Scaler is valid and attached to its target.
	ConditionReady = "Ready"
	// ConditionSourcesAvailable says that every source was read. It is apart from
	// Ready so that a broker's blip fails no deployment.
	ConditionSourcesAvailable = "SourcesAvailable"
	// ConditionDeadlineMet says whether waiting work is younger than maxWait. It is
	// Unknown where the figures prove neither.
	ConditionDeadlineMet = "DeadlineMet"
	// ConditionStalled says that work waits, replicas are ready and nothing completes.
	ConditionStalled = "Stalled"
	// ConditionPodsFailing says that pods of the target crash, cannot start or are not created.
	ConditionPodsFailing = "PodsFailing"
	// ConditionLimited says that the Scaler would grow but for a ceiling.
	ConditionLimited = "Limited"
	// ConditionHeld says whether a full buffer downstream holds this stage.
	ConditionHeld = "Held"
	// ConditionDownstreamVisible says whether every downstream buffer can be seen.
	ConditionDownstreamVisible = "DownstreamVisible"
	// ConditionPaused says that the paused annotation is in force.
	ConditionPaused = "Paused"
	// ConditionAdvice reports settings that work against the Scaler.
	ConditionAdvice = "Advice"
)

// Conditions that the controller reports in status.target.conditions. The
// adapter repeats them in status.conditions.
const (
	// ConditionAttached says that the controller found the target and an HPA for it.
	ConditionAttached = "Attached"
	// ConditionHPAMayOverride says that the user's own HPA can undo a wake, a shed,
	// a hold or a pause.
	ConditionHPAMayOverride = "HPAMayOverride"
	// ConditionContested says that something else keeps writing the replica count.
	ConditionContested = "Contested"
	// ConditionPoolProblem says what keeps the Scaler's pool from serving it.
	ConditionPoolProblem = "PoolProblem"
)

// The values of status.reason that the controller acts on.
const (
	ReasonIdle            = "Idle"
	ReasonBelowActivation = "BelowActivation"
	ReasonSchedule        = "Schedule"
	ReasonPaused          = "Paused"
)

// RuleFallback names the step in status.steps that applies spec.fallback.
const RuleFallback = "Fallback"
