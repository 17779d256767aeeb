package executor

import (
	"errors"
	"time"
)

// A Task is one piece of work for an Engine.
type Task struct {
	// ID must differ from that of every task the engine still holds.
	ID string
	// Spec says what to run. Its type must be registered.
	Spec Spec
	// Params are named values for the work. Each type says how it passes them on.
	Params map[string]string
	// Timeout limits the running time, pauses excluded. Zero means no limit.
	Timeout time.Duration
	// DryRun takes a slot and validates the task, but runs nothing.
	DryRun bool
	// Paused takes a slot but holds the task back until it is resumed or killed.
	Paused bool
}

// RuntimeContext identifies running work to the outside world, such as by a process ID.
type RuntimeContext map[string]string

// Result is what a task left behind, however it ended.
type Result struct {
	// ExitCode is nil unless a process ran.
	ExitCode *int32
	Outputs  map[string]string
	// LogTail is the end of what the task printed, as valid UTF-8.
	LogTail string
}

// A Snapshot holds every fact known of a task so far, so a later one replaces all earlier ones.
// Its maps are shared and must not be changed.
type Snapshot struct {
	ID    string
	State State
	// StartTime and FinishTime are zero until they happen.
	StartTime, FinishTime time.Time
	RuntimeContext        RuntimeContext
	// FreezeError says why a task that was asked to pause is running on.
	FreezeError error
	Result      Result
	// Failure is set when the task has failed.
	Failure *Failure
}

// Reasons that the engine gives for a Failure. A task type adds its own.
const (
	ReasonInvalidTask  = "InvalidTask"
	ReasonStartFailed  = "StartFailed"
	ReasonTimedOut     = "TimedOut"
	ReasonPanicked     = "Panicked"
	ReasonEngineClosed = "EngineClosed"
	// ReasonError stands for an error from Track that is not a Failure.
	ReasonError = "Error"
)

// A Failure says why a task failed.
type Failure struct {
	// Reason is one CamelCase word.
	Reason  string
	Message string
}

func (f *Failure) Error() string { return f.Reason + ": " + f.Message }

// failureOf returns the Failure that err holds, or else describes err under the given reason.
func failureOf(err error, reason string) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	return &Failure{Reason: reason, Message: err.Error()}
}
