package lifecycle

import (
	"fmt"
	"time"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/roster"
	"porpoise.dev/porpoise/internal/times"
)

const (
	// ExplainAfter is how long a task waits before its status says why.
	ExplainAfter = 5 * time.Second
	// workerCheck bounds the wait between looks at an open attempt, so that an edit to lostAfter takes effect.
	workerCheck = 30 * time.Second
)

// Seen is what the manager knows of a task's surroundings.
type Seen struct {
	// Worker is the worker of the open attempt, if there is one.
	Worker Worker
	// Holdup says why a task that could be dispatched is not.
	Holdup Holdup
}

// Worker is what the manager knows of a worker's fate.
type Worker struct {
	// Lease is empty if the worker has none.
	Lease roster.Worker
	// SilentSince is when the manager last heard the worker, or began to listen.
	SilentSince time.Time
	LostAfter   time.Duration
}

// A Holdup is what keeps a task from being dispatched.
type Holdup struct {
	Reason  v1alpha1.Reason
	Message string
}

// A Plan is what the manager does next about a task.
type Plan struct {
	Status v1alpha1.TaskStatus
	// Explains marks a status that only says why the task waits, and may be put off.
	Explains bool
	// GivesUp marks a status that declares the worker lost, which should rest on a fresh look at its Lease.
	GivesUp bool
	// Delete says that the task's time to live is over.
	Delete bool
	// Wake is when to decide again, or zero if only a change matters.
	Wake time.Time
}

// Decide plans everything for a task except its dispatch.
func Decide(task *v1alpha1.TaskInstance, seen Seen, now time.Time) Plan {
	d := edit(task, now)
	var plan Plan
	switch {
	case d.Phase.Finished():
		if at, expires := expiry(task); expires {
			plan.Delete, plan.Wake = !now.Before(at), at
		}
	case d.Worker != "" && Started(task):
		plan = d.watchWorker(seen.Worker)
	case d.KillTime != nil:
		d.enter(v1alpha1.PhaseKilled, v1alpha1.ReasonKilled, "")
	default:
		plan = d.wait(seen.Holdup)
	}
	// A task of which there is nothing to say yet keeps its status, which saves a write.
	if plan.Status = task.Status; d.Reason != "" || d.KillTime != nil {
		plan.Status = d.done()
	}
	return plan
}

func (d *draft) watchWorker(worker Worker) Plan {
	attempt := d.LastAttempt()
	failure := Report{Phase: v1alpha1.PhaseFailed, FinishTime: d.now}
	lostAt := times.Later(worker.SilentSince, attempt.DispatchTime.Time).Add(worker.LostAfter)
	switch {
	case worker.Lease.State == roster.Stopped:
		failure.Reason, failure.Message = v1alpha1.ReasonNotStarted, fmt.Sprintf("worker %s left without starting the attempt", d.Worker)
	case worker.Lease.Death != "":
		failure.Reason, failure.Message = v1alpha1.ReasonWorkerDied, fmt.Sprintf("worker %s died: %s", d.Worker, worker.Lease.Death)
	case !d.now.Before(lostAt):
		failure.Reason = v1alpha1.ReasonWorkerLost
		failure.Message = fmt.Sprintf("worker %s has been silent for %s; the attempt may have finished or may still be running", d.Worker, worker.LostAfter)
	default:
		return Plan{Wake: times.Earlier(lostAt, d.now.Add(workerCheck))}
	}
	d.apply(failure)
	return Plan{GivesUp: failure.Reason == v1alpha1.ReasonWorkerLost}
}

func delayUnrecorded(task *v1alpha1.TaskInstance) bool {
	return task.Spec.Delay.Value() > 0 && task.Status.NotBefore == nil && !Started(task)
}

func (d *draft) wait(holdup Holdup) Plan {
	if delayUnrecorded(d.task) {
		// The creation time is cut to the second. The true one is no later than this, so a delay is never short.
		created := times.Earlier(d.now, d.task.CreationTimestamp.Add(time.Second))
		d.NotBefore = micro(created.Add(d.task.Spec.Delay.Value()))
		d.queue()
	}
	if d.followPause(); d.Phase == v1alpha1.PhasePaused {
		return Plan{}
	}
	since := d.task.CreationTimestamp.Time
	if d.NotBefore != nil {
		since = d.NotBefore.Time
	}
	if explainAt := since.Add(ExplainAfter); d.now.Before(explainAt) {
		return Plan{Wake: explainAt}
	}
	plan := Plan{Wake: d.now.Add(ExplainAfter)}
	if holdup.Reason != "" && d.Reason == d.task.Status.Reason {
		plan.Explains = true
		d.enter(v1alpha1.PhasePending, holdup.Reason, holdup.Message)
	}
	return plan
}

// followPause holds or releases a task that has no open attempt.
func (d *draft) followPause() {
	switch {
	case d.task.Spec.State == v1alpha1.StatePause:
		d.enter(v1alpha1.PhasePaused, v1alpha1.ReasonHeld, "no attempt starts until spec.state is removed")
	case d.Phase == v1alpha1.PhasePaused:
		d.queue()
	}
}

func (d *draft) queue() {
	switch {
	case d.NotBefore == nil || !d.NotBefore.After(d.now):
		d.enter(v1alpha1.PhasePending, v1alpha1.ReasonQueued, "")
	case Started(d.task):
		d.enter(v1alpha1.PhasePending, v1alpha1.ReasonRetrying, "")
	default:
		d.enter(v1alpha1.PhasePending, v1alpha1.ReasonDelayed, "held until "+d.NotBefore.UTC().Format(time.RFC3339)+" by spec.delay")
	}
}
