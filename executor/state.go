package executor

import "fmt"

// State is where a task stands in an engine.
type State string

// The states of a task.
const (
	StateDispatched State = "Dispatched"
	StateRunning    State = "Running"
	StatePausing    State = "Pausing"
	StatePaused     State = "Paused"
	StateKilling    State = "Killing"
	StateSucceeded  State = "Succeeded"
	StateFailed     State = "Failed"
	StateKilled     State = "Killed"
	StateFinalized  State = "Finalized"
)

// Finished reports whether the work is over.
func (s State) Finished() bool {
	return s == StateSucceeded || s == StateFailed || s == StateKilled || s == StateFinalized
}

// EventKind names a step in a task's life.
type EventKind string

// The lifecycle events. EventPause and EventKill are requests; EventPaused and EventKilled follow once
// they have taken effect. EventRunning also marks a resume.
const (
	EventDispatched            EventKind = "Dispatched"
	EventRunning               EventKind = "Running"
	EventRuntimeContextChanged EventKind = "RuntimeContextChanged"
	EventPause                 EventKind = "Pause"
	EventPaused                EventKind = "Paused"
	EventKill                  EventKind = "Kill"
	EventKilled                EventKind = "Killed"
	EventSucceeded             EventKind = "Succeeded"
	EventFailed                EventKind = "Failed"
	EventFinalized             EventKind = "Finalized"
)

// An Event is a step in a task's life, with the task as it stood right after.
type Event struct {
	Kind EventKind
	Task Snapshot
}

// A Listener receives each task's events one at a time and in order. Events of different tasks arrive
// concurrently. It may call the engine, except for Wait and Close.
type Listener func(Event)

// transitions holds every legal change of state. Work can end by itself while a pause or kill is on its
// way, and then keeps its own result.
var transitions = map[State]map[EventKind]State{
	"": {EventDispatched: StateDispatched},
	StateDispatched: {
		EventRunning: StateRunning, EventPause: StatePausing, EventKill: StateKilling, EventFailed: StateFailed,
	},
	StateRunning: {
		EventRuntimeContextChanged: StateRunning, EventPause: StatePausing, EventKill: StateKilling,
		EventSucceeded: StateSucceeded, EventFailed: StateFailed,
	},
	StatePausing: {
		EventRuntimeContextChanged: StatePausing, EventPaused: StatePaused, EventRunning: StateRunning,
		EventKill: StateKilling, EventSucceeded: StateSucceeded, EventFailed: StateFailed,
	},
	StatePaused: {
		EventRuntimeContextChanged: StatePaused, EventRunning: StateRunning, EventKill: StateKilling,
		EventSucceeded: StateSucceeded, EventFailed: StateFailed,
	},
	StateKilling: {
		EventRuntimeContextChanged: StateKilling, EventKilled: StateKilled,
		EventSucceeded: StateSucceeded, EventFailed: StateFailed,
	},
	StateSucceeded: {EventFinalized: StateFinalized},
	StateFailed:    {EventFinalized: StateFinalized},
	StateKilled:    {EventFinalized: StateFinalized},
	StateFinalized: {},
}

// After returns the state that the event leads to, or an error if it cannot happen in this state.
func (s State) After(event EventKind) (State, error) {
	allowed, known := transitions[s]
	if !known {
		return s, fmt.Errorf("unknown state %q", s)
	}
	next, legal := allowed[event]
	if !legal {
		return s, fmt.Errorf("event %q cannot happen in state %q", event, s)
	}
	return next, nil
}
