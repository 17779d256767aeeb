package lifecycle

import (
	"time"

	"porpoise.dev/porpoise/api/v1alpha1"
)

const keptAttempts = 5

// DispatchableAt returns the time from which the task may be given an attempt, or false while it may not.
func DispatchableAt(task *v1alpha1.TaskInstance) (time.Time, bool) {
	status := &task.Status
	switch {
	case status.Phase.Finished(), status.Worker != "", task.DeletionTimestamp != nil,
		KillRequested(task), task.Spec.State == v1alpha1.StatePause, delayUnrecorded(task):
		return time.Time{}, false
	case status.NotBefore != nil:
		return status.NotBefore.Time, true
	}
	return time.Time{}, true
}

// Open returns the status that gives the task's next attempt to a worker.
func Open(task *v1alpha1.TaskInstance, worker string, catchUp bool, now time.Time) v1alpha1.TaskStatus {
	d, number := edit(task, now), int32(1)
	if last := d.LastAttempt(); last != nil {
		number = last.Number + 1
	}
	d.Attempts = append(d.Attempts[max(len(d.Attempts)+1-keptAttempts, 0):],
		v1alpha1.Attempt{Number: number, Worker: worker, DispatchTime: *micro(now)})
	d.Worker, d.CatchUp, d.NotBefore = worker, catchUp, nil
	if d.Reason == "" {
		// Nothing has been said of the task yet, and kstatus reads its default status as in progress. The API
		// server's work grows with the object, so the conditions wait for the worker's first report.
		d.Phase = v1alpha1.PhaseDispatched
		return d.TaskStatus
	}
	d.enter(v1alpha1.PhaseDispatched, v1alpha1.ReasonDispatched, "")
	return d.done()
}

// OpenAttempt returns the number of the attempt that the worker holds, or false if it holds none.
func OpenAttempt(task *v1alpha1.TaskInstance, worker string) (int32, bool) {
	last := task.Status.LastAttempt()
	if last == nil || task.Status.Worker != worker || task.Status.Phase.Finished() {
		return 0, false
	}
	return last.Number, true
}

// A Report holds all that is known of one attempt.
type Report struct {
	Worker string
	Number int32
	// Phase is the attempt's own: Failed does not yet say whether another follows.
	Phase   v1alpha1.Phase
	Reason  v1alpha1.Reason
	Message string
	// StartTime and FinishTime are zero until they happen.
	StartTime, FinishTime time.Time
	ExitCode              *int32
	Outputs               map[string]string
	LogTail               string
}

// Apply returns the status that takes the report in, or false if its attempt is no longer open.
func Apply(task *v1alpha1.TaskInstance, report Report, now time.Time) (v1alpha1.TaskStatus, bool) {
	if number, open := OpenAttempt(task, report.Worker); !open || number != report.Number {
		return task.Status, false
	}
	d := edit(task, now)
	d.apply(report)
	return d.done(), true
}

func (d *draft) apply(report Report) {
	attempt := d.LastAttempt()
	if !report.StartTime.IsZero() {
		attempt.StartTime = micro(report.StartTime)
	}
	if !report.Phase.Finished() {
		d.enter(report.Phase, report.Reason, report.Message)
		return
	}
	attempt.FinishTime, attempt.ExitCode, attempt.Reason = micro(report.FinishTime), report.ExitCode, report.Reason
	d.Worker, d.Outputs, d.LogTail = "", report.Outputs, report.LogTail
	if report.Phase == v1alpha1.PhaseSucceeded {
		d.LogTail = ""
	}
	if report.Phase == v1alpha1.PhaseFailed {
		d.afterFailure(report)
		return
	}
	d.enter(report.Phase, report.Reason, report.Message)
}

// Withdraw returns the status that ends a run before its first attempt. Writing it with a version check
// proves that the run has not started, and keeps it from ever starting.
func Withdraw(run *v1alpha1.TaskInstance, now time.Time) v1alpha1.TaskStatus {
	d := edit(run, now)
	d.enter(v1alpha1.PhaseKilled, v1alpha1.ReasonWithdrawn, "its Schedule took the run back before it started")
	return d.done()
}
