package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Phase is where a task stands.
//
// +kubebuilder:validation:Enum=Pending;Dispatched;Running;Paused;Succeeded;Failed;Killed
type Phase string

// The phases of a task.
const (
	PhasePending    Phase = "Pending"
	PhaseDispatched Phase = "Dispatched"
	PhaseRunning    Phase = "Running"
	PhasePaused     Phase = "Paused"
	PhaseSucceeded  Phase = "Succeeded"
	PhaseFailed     Phase = "Failed"
	PhaseKilled     Phase = "Killed"
)

// Finished reports whether the phase is final.
func (p Phase) Finished() bool {
	return p == PhaseSucceeded || p == PhaseFailed || p == PhaseKilled
}

// ConditionTTLIgnored is present on a task whose ttlAfterFinished has no effect.
const ConditionTTLIgnored = "TTLIgnored"

// TaskStatus says what became of a task.
//
// +structType=atomic
type TaskStatus struct {
	// observedGeneration is the generation of the spec that this status answers.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is where the task stands. Succeeded, Failed and Killed are final.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf || !(oldSelf in ['Succeeded', 'Failed', 'Killed'])",message="a finished task stays finished"
	// +kubebuilder:default=Pending
	Phase Phase `json:"phase,omitempty"`

	// reason says in one word why the task is in its phase.
	// +optional
	Reason Reason `json:"reason,omitempty"`

	// message explains the reason.
	// +optional
	Message string `json:"message,omitempty"`

	// worker names the worker that holds the open attempt. It is empty when no attempt is open.
	// +optional
	Worker string `json:"worker,omitempty"`

	// catchUp marks a late run of a Schedule, which draws on the pool's recovery budget.
	// +optional
	CatchUp bool `json:"catchUp,omitempty"`

	// attempts are the latest five attempts, oldest first.
	// +optional
	// +listType=atomic
	Attempts []Attempt `json:"attempts,omitempty"`

	// retries counts the retries used.
	// +optional
	Retries int32 `json:"retries,omitempty"`

	// reruns counts the attempts that onWorkerLoss granted.
	// +optional
	Reruns int32 `json:"reruns,omitempty"`

	// notBefore is the earliest time of the next attempt, set by delay or retry.
	// +optional
	NotBefore *metav1.MicroTime `json:"notBefore,omitempty"`

	// killTime is when Porpoise first saw the request to kill the task.
	// +optional
	KillTime *metav1.MicroTime `json:"killTime,omitempty"`

	// finishTime is when the task reached its final phase.
	// +optional
	FinishTime *metav1.MicroTime `json:"finishTime,omitempty"`

	// outputs are the values that the last attempt wrote, 4 KiB at most.
	// +optional
	Outputs map[string]string `json:"outputs,omitempty"`

	// logTail is the last 4 KiB that the last attempt printed, if it did not succeed.
	// +optional
	LogTail string `json:"logTail,omitempty"`

	// conditions are Ready, with Reconciling until the task has finished and Stalled if it did not succeed.
	// +optional
	// +listType=atomic
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// LastAttempt returns the newest attempt, or nil before the first.
func (s *TaskStatus) LastAttempt() *Attempt {
	if len(s.Attempts) == 0 {
		return nil
	}
	return &s.Attempts[len(s.Attempts)-1]
}

// An Attempt is one try at running a task.
type Attempt struct {
	// number counts from 1.
	Number int32 `json:"number"`

	// worker names the worker that was given the attempt.
	Worker string `json:"worker"`

	// dispatchTime is when the manager opened the attempt.
	DispatchTime metav1.MicroTime `json:"dispatchTime"`

	// startTime is when the worker started it.
	// +optional
	StartTime *metav1.MicroTime `json:"startTime,omitempty"`

	// finishTime is when its last process ended, or when the manager gave up on its worker.
	// +optional
	FinishTime *metav1.MicroTime `json:"finishTime,omitempty"`

	// exitCode is the script's exit code, or 128 plus the number of the signal that ended it.
	// +optional
	ExitCode *int32 `json:"exitCode,omitempty"`

	// reason says how the attempt ended.
	// +optional
	Reason Reason `json:"reason,omitempty"`
}
