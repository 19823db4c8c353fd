package decision

// The rules, as status.steps names them.
const (
	rulePolicy       = "Policy"
	ruleCeiling      = "Ceiling"
	ruleIdle         = "Idle"
	rulePeek         = "Peek"
	ruleUnknown      = "Unknown"
	rulePace         = "Pace"
	ruleFallback     = "Fallback"
	ruleBackPressure = "BackPressure"
	rulePool         = "Pool"
	ruleBounds       = "Bounds"
	rulePause        = "Pause"
)

// The reasons that something acts on, besides showing them.
const (
	reasonIdle            = "Idle"
	reasonAwaitingIdle    = "AwaitingIdle"
	reasonBelowActivation = "BelowActivation"
	reasonFirstReading    = "AwaitingFirstReading"
	reasonMaxWaitTooShort = "MaxWaitTooShort"
	reasonSchedule        = "Schedule"
	reasonPaused          = "Paused"
)
