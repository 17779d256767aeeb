package v1alpha1

// Condition types. They follow kstatus, so Flux, Helm and kubectl wait understand them.
const (
	// ConditionReady is true once a task has succeeded, and while a Schedule or pool is working.
	ConditionReady = "Ready"
	// ConditionReconciling is present while the object is on its way to being ready.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present when the object will not become ready without help.
	ConditionStalled = "Stalled"
)

// Reason says in one word why an object is in its state.
//
// +kubebuilder:validation:MaxLength=64
type Reason string

// Why a task waits.
const (
	ReasonQueued        Reason = "Queued"
	ReasonDelayed       Reason = "Delayed"
	ReasonRetrying      Reason = "Retrying"
	ReasonPoolNotFound  Reason = "PoolNotFound"
	ReasonNoWorker      Reason = "NoWorker"
	ReasonPoolFull      Reason = "PoolFull"
	ReasonCatchUpBudget Reason = "CatchUpBudget"
	ReasonNotReleased   Reason = "NotReleased"
	ReasonHeld          Reason = "Held"
)

// What an open attempt is doing.
const (
	ReasonDispatched   Reason = "Dispatched"
	ReasonRunning      Reason = "Running"
	ReasonFrozen       Reason = "Frozen"
	ReasonCannotFreeze Reason = "CannotFreeze"
	ReasonKilling      Reason = "Killing"
)

// How an attempt or a task ended.
const (
	ReasonCompleted      Reason = "Completed"
	ReasonDryRun         Reason = "DryRun"
	ReasonNonZeroExit    Reason = "NonZeroExit"
	ReasonTimedOut       Reason = "TimedOut"
	ReasonOutOfMemory    Reason = "OutOfMemory"
	ReasonInvalidTask    Reason = "InvalidTask"
	ReasonInvalidOutputs Reason = "InvalidOutputs"
	ReasonStartFailed    Reason = "StartFailed"
	ReasonWorkerDied     Reason = "WorkerDied"
	ReasonWorkerLost     Reason = "WorkerLost"
	ReasonNotStarted     Reason = "NotStarted"
	ReasonKilled         Reason = "Killed"
	ReasonWithdrawn      Reason = "Withdrawn"
)

// ReasonTracked is the reason of ConditionTTLIgnored.
const ReasonTracked Reason = "TrackedByGitOps"

// The state of a Schedule.
const (
	ReasonScheduled       Reason = "Scheduled"
	ReasonCatchingUp      Reason = "CatchingUp"
	ReasonAtMaxActive     Reason = "AtMaxActive"
	ReasonEnded           Reason = "Ended"
	ReasonInvalidCron     Reason = "InvalidCron"
	ReasonInvalidTimeZone Reason = "InvalidTimeZone"
	ReasonRunRefused      Reason = "RunRefused"
)

// The state of an ExecutorPool.
const (
	ReasonServing         Reason = "Serving"
	ReasonStartingWorkers Reason = "StartingWorkers"
)
