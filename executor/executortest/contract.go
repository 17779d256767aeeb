// Package executortest holds the suite that every task type passes.
package executortest

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"porpoise.dev/porpoise/executor"
)

const patience = 30 * time.Second

// A Rig is an engine that records its events.
type Rig struct {
	*executor.Engine
	t testing.TB

	mu      sync.Mutex
	events  map[string][]executor.Event
	arrived chan struct{} // closed and replaced at each event
}

// Start runs an engine until the test ends. It has eight exclusive slots unless config says otherwise.
func Start(t testing.TB, config executor.Config) *Rig {
	t.Helper()
	rig := &Rig{t: t, events: map[string][]executor.Event{}, arrived: make(chan struct{})}
	if config.Container == nil {
		config.Container = executor.NewExclusive(8)
	}
	config.Listeners = append(config.Listeners, func(event executor.Event) {
		rig.mu.Lock()
		defer rig.mu.Unlock()
		rig.events[event.Task.ID] = append(rig.events[event.Task.ID], event)
		close(rig.arrived)
		rig.arrived = make(chan struct{})
	})
	engine, err := executor.Start(config)
	rig.Must(err)
	rig.Engine = engine
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err := engine.Close(ctx); err != nil || engine.Usage().Used != 0 {
			t.Errorf("closing the engine: %v, with %d slots in use", err, engine.Usage().Used)
		}
	})
	return rig
}

// Must fails the test on an error.
func (r *Rig) Must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Kinds returns the events that a task has had so far.
func (r *Rig) Kinds(id string) []executor.EventKind {
	r.mu.Lock()
	defer r.mu.Unlock()
	var kinds []executor.EventKind
	for _, event := range r.events[id] {
		kinds = append(kinds, event.Kind)
	}
	return kinds
}

// Await waits for a task's first event of a kind, and returns the task as it then stood.
func (r *Rig) Await(id string, kind executor.EventKind) executor.Snapshot {
	r.t.Helper()
	for timeout := time.After(patience); ; {
		r.mu.Lock()
		events, arrived := r.events[id], r.arrived
		r.mu.Unlock()
		if i := slices.IndexFunc(events, func(e executor.Event) bool { return e.Kind == kind }); i >= 0 {
			return events[i].Task
		}
		if n := len(events); n > 0 && events[n-1].Kind == executor.EventFinalized {
			r.t.Fatalf("task %s ended without %s: %v, failure %v", id, kind, r.Kinds(id), events[n-1].Task.Failure)
		}
		select {
		case <-arrived:
		case <-timeout:
			r.t.Fatalf("task %s had no %s, only %v", id, kind, r.Kinds(id))
		}
	}
}

// Samples are specs of one type for Contract.
type Samples[S executor.Spec] struct {
	// Echo succeeds with the output "echo" set to the parameter "word".
	Echo S
	// Fail starts and then fails.
	Fail S
	// Hang runs until it is stopped.
	Hang S
	// Invalid does not pass validation.
	Invalid S
}

// Contract checks that a task type behaves as the engine expects.
func Contract[S executor.Spec](t *testing.T, taskType executor.Type[S], samples Samples[S]) {
	var registry executor.Registry
	executor.Register(&registry, taskType)
	const word = `a "b" $(c) 'd' \e`
	cases := map[string]struct {
		task   executor.Task
		steer  func(*Rig)
		end    executor.EventKind
		reason string
		echo   string
	}{
		"success gives outputs": {task: executor.Task{Spec: samples.Echo, Params: map[string]string{"word": word}}, end: executor.EventSucceeded, echo: word},
		"failure":               {task: executor.Task{Spec: samples.Fail}, end: executor.EventFailed},
		"invalid task":          {task: executor.Task{Spec: samples.Invalid}, end: executor.EventFailed, reason: executor.ReasonInvalidTask},
		"timeout":               {task: executor.Task{Spec: samples.Hang, Timeout: 50 * time.Millisecond}, end: executor.EventFailed, reason: executor.ReasonTimedOut},
		"dry run runs nothing":  {task: executor.Task{Spec: samples.Hang, DryRun: true}, end: executor.EventSucceeded},
		"dry run validates":     {task: executor.Task{Spec: samples.Invalid, DryRun: true}, end: executor.EventFailed, reason: executor.ReasonInvalidTask},
		"kill before the start": {task: executor.Task{Spec: samples.Hang}, end: executor.EventKilled, steer: func(r *Rig) { r.Must(r.Kill("task")) }},
		"kill after a pause": {task: executor.Task{Spec: samples.Hang}, end: executor.EventKilled, steer: func(r *Rig) {
			r.Await("task", executor.EventRunning)
			r.Must(r.Pause("task"))
			r.Must(r.Kill("task"))
		}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			rig := Start(t, executor.Config{Registry: &registry})
			c.task.ID = "task"
			rig.Must(rig.Submit(c.task))
			if c.steer != nil {
				c.steer(rig)
			}
			got := rig.Await("task", c.end)
			if c.reason != "" && got.Failure.Reason != c.reason {
				t.Errorf("failed with %v, want reason %s", got.Failure, c.reason)
			}
			if echo := got.Result.Outputs["echo"]; echo != c.echo {
				t.Errorf("output echo is %q, want %q", echo, c.echo)
			}
		})
	}
}
