package executor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"sync"
	"time"
)

var (
	errKilled       = errors.New("killed")
	errCannotFreeze = errors.New("this type of task cannot be frozen")
)

// A job carries one task through its states. Requests only note what is wanted; settle, on the task's
// runner, makes it so. The task type's own code never runs under mu.
type job struct {
	engine *Engine
	task   Task
	work   work
	slot   Slot
	// ctx ends when the work must stop. Its cause is errKilled or a *Failure.
	ctx    context.Context
	cancel context.CancelCauseFunc
	events serial

	// Touched only on the runner.
	execution Execution
	frozen    bool

	mu       sync.Mutex
	snapshot Snapshot
	pause    bool
	timeout  countdown
	reports  reports
}

func dispatch(e *Engine, task Task, work work, slot Slot) *job {
	j := &job{engine: e, task: task, work: work, slot: slot, snapshot: Snapshot{ID: task.ID}}
	j.ctx, j.cancel = context.WithCancelCause(context.Background())
	j.timeout = countdown{left: task.Timeout, expire: func() {
		j.stop(&Failure{Reason: ReasonTimedOut, Message: fmt.Sprintf("still running after its timeout of %s", task.Timeout)})
	}}
	j.locked(func() {
		j.holdBackReports()
		j.fire(EventDispatched)
		if j.pause = task.Paused; j.pause {
			j.fire(EventPause)
		}
		j.wake()
	})
	return j
}

func (j *job) locked(act func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	act()
}

// current returns the task's snapshot and a number that grows with each change.
func (j *job) current() (Snapshot, int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.snapshot, j.reports.version
}

// fire applies an event under mu. One that the state does not allow, such as a second kill, changes nothing.
func (j *job) fire(kind EventKind) {
	next, err := j.snapshot.State.After(kind)
	if err != nil {
		return
	}
	j.snapshot.State = next
	event := Event{Kind: kind, Task: j.snapshot}
	j.events.post(func() {
		for _, listen := range j.engine.config.Listeners {
			_ = j.guard(func() error { listen(event); return nil }) // a listener's panic is logged and is not the task's
		}
	})
	if kind != EventFinalized {
		j.changed()
	}
}

// guard turns a panic in code from outside the engine into a Failure.
func (j *job) guard(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Failure{Reason: ReasonPanicked, Message: fmt.Sprint(value)}
			j.engine.config.Log.Error(err, "Recovered from a panic", "task", j.task.ID, "stack", string(debug.Stack()))
		}
	}()
	return call()
}

// wake queues settle, under mu.
func (j *job) wake() {
	if !j.snapshot.State.Finished() {
		j.slot.Run(j.settle)
	}
}

func (j *job) setPause(pause bool) {
	j.locked(func() {
		if j.pause == pause {
			return
		}
		if j.pause = pause; pause {
			j.fire(EventPause)
		}
		j.wake()
	})
}

// stop ends the work. The first cause stands.
func (j *job) stop(cause error) {
	j.locked(func() {
		if errors.Is(cause, errKilled) {
			j.fire(EventKill)
		}
		j.cancel(cause)
		j.wake()
	})
}

func (j *job) settle() {
	j.mu.Lock()
	state, pause := j.snapshot.State, j.pause
	j.mu.Unlock()
	started, stopping := j.execution != nil, j.ctx.Err() != nil
	switch {
	case state.Finished(), started && stopping: // the rest is up to Track
	case stopping:
		j.finish(Result{}, j.ctx.Err())
	case !started && pause:
		j.locked(func() { j.fire(EventPaused) })
	case !started:
		j.start()
	case pause && !j.frozen:
		j.freeze()
	case !pause && state != StateRunning:
		j.thaw()
	}
}

func (j *job) start() {
	if err := j.guard(j.work.validate); err != nil {
		j.finish(Result{}, failureOf(err, ReasonInvalidTask))
		return
	}
	startTime := time.Now()
	j.locked(j.timeout.resume) // a start can hang too
	err := j.guard(func() (err error) {
		if j.task.DryRun {
			j.execution = nothing{}
		} else {
			j.execution, err = j.work.start(j.ctx)
		}
		return err
	})
	if err != nil {
		if !j.interrupted(err) {
			err = failureOf(err, ReasonStartFailed)
		}
		j.finish(Result{}, err)
		return
	}
	j.locked(func() {
		j.snapshot.StartTime = startTime
		j.running()
	})
	go j.track(j.execution)
}

// running notes, under mu, that the work moves. A pause that came meanwhile still stands.
func (j *job) running() {
	j.snapshot.FreezeError = nil
	j.timeout.resume()
	j.fire(EventRunning)
	if j.pause {
		j.fire(EventPause)
	}
}

func (j *job) track(execution Execution) {
	var result Result
	err := j.guard(func() (err error) {
		result, err = execution.Track(j.ctx, func(runtime RuntimeContext) {
			j.locked(func() {
				j.snapshot.RuntimeContext = maps.Clone(runtime)
				j.fire(EventRuntimeContextChanged)
			})
		})
		return err
	})
	j.finish(result, err)
}

func (j *job) freeze() {
	err := errCannotFreeze
	if freezer, ok := j.execution.(Freezer); ok {
		err = j.guard(freezer.Freeze)
	}
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Reason == ReasonPanicked {
		j.stop(failure)
		return
	}
	j.frozen = err == nil
	j.locked(func() {
		if j.snapshot.State != StatePausing {
			return
		}
		if j.snapshot.FreezeError = err; err != nil {
			j.changed()
			return
		}
		j.timeout.pause()
		j.fire(EventPaused)
	})
}

func (j *job) thaw() {
	if freezer, ok := j.execution.(Freezer); ok && j.frozen {
		if err := j.guard(freezer.Thaw); err != nil {
			j.stop(failureOf(err, ReasonError))
			return
		}
	}
	j.frozen = false
	j.locked(j.running)
}

// interrupted reports whether err says that the work gave way to stop.
func (j *job) interrupted(err error) bool {
	return j.ctx.Err() != nil && errors.Is(err, context.Canceled)
}

func (j *job) finish(result Result, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.interrupted(err) {
		err = context.Cause(j.ctx)
	}
	j.cancel(nil)
	j.timeout.pause()
	// The slot is free before anyone hears of the end, so that a listener can fill it.
	j.slot.Release()
	j.snapshot.Result, j.snapshot.FinishTime = result, time.Now()
	switch {
	case err == nil:
		j.fire(EventSucceeded)
	case errors.Is(err, errKilled):
		j.fire(EventKilled)
	default:
		j.snapshot.Failure = failureOf(err, ReasonError)
		j.fire(EventFailed)
	}
}

// nothing is the execution of a dry run.
type nothing struct{}

func (nothing) Track(context.Context, func(RuntimeContext)) (Result, error) { return Result{}, nil }
