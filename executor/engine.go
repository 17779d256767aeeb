// Package executor runs tasks inside a Go program. It needs no cluster.
//
// An Engine takes tasks of the types in its Registry, runs them in the slots of its Container, tells
// its Listeners of each step, and holds every result until its Reporter has accepted it. Everything
// happens in answer to an event; nothing polls.
package executor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

// Errors of the Engine's methods.
var (
	ErrFull        = errors.New("every slot is in use")
	ErrDuplicate   = errors.New("a task with this ID is already held")
	ErrNotFound    = errors.New("no task with this ID is held")
	ErrUnknownType = errors.New("task type is not registered")
	ErrClosed      = errors.New("the engine is closed")
)

// Config assembles an Engine. Registry and Container are required.
type Config struct {
	Registry  *Registry
	Container Container
	Listeners []Listener
	// Reporter stores what happens to tasks. Without one, a task is finalized as soon as it has finished.
	Reporter Reporter
	// ReportDelay holds back the report that a task has begun, so that a shorter task reports only its result.
	ReportDelay time.Duration
	// Log receives refused reports and panics.
	Log logr.Logger
}

// An Engine runs tasks. Its methods are safe for concurrent use.
type Engine struct {
	config Config
	// reporting ends when Close gives up on the reports still owed.
	reporting context.Context
	abandon   context.CancelFunc

	mu     sync.Mutex
	jobs   map[string]*job
	closed bool
	busy   int           // tasks whose last event is still to be delivered
	idle   chan struct{} // closed while busy is zero
}

// Start returns a running engine.
func Start(config Config) (*Engine, error) {
	if config.Registry == nil || config.Container == nil {
		return nil, errors.New("an engine needs a Registry and a Container")
	}
	e := &Engine{config: config, jobs: map[string]*job{}, idle: make(chan struct{})}
	e.reporting, e.abandon = context.WithCancel(context.Background())
	close(e.idle)
	return e, nil
}

// Submit gives a task a slot and returns without waiting for it to start. After an error nothing has run.
func (e *Engine) Submit(task Task) error {
	if task.ID == "" {
		return errors.New("the task has no ID")
	}
	work, err := e.config.Registry.bind(task)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return ErrClosed
	}
	if e.jobs[task.ID] != nil {
		return fmt.Errorf("%w: %s", ErrDuplicate, task.ID)
	}
	slot, err := e.config.Container.Acquire()
	if err != nil {
		return err
	}
	if e.busy++; e.busy == 1 {
		e.idle = make(chan struct{})
	}
	e.jobs[task.ID] = dispatch(e, task, work, slot)
	return nil
}

// List returns the tasks that are not yet finalized, ordered by ID.
func (e *Engine) List() []Snapshot {
	var list []Snapshot
	for _, j := range e.held() {
		snapshot, _ := j.current()
		list = append(list, snapshot)
	}
	slices.SortFunc(list, func(a, b Snapshot) int { return strings.Compare(a.ID, b.ID) })
	return list
}

// Usage reports the container's slot use. A finished task holds no slot while it waits for its report.
func (e *Engine) Usage() Usage { return e.config.Container.Usage() }

// Pause asks a task to stand still, which stops its timeout, and returns at once. It keeps its slot.
func (e *Engine) Pause(id string) error { return e.with(id, func(j *job) { j.setPause(true) }) }

// Resume takes a pause back and returns at once.
func (e *Engine) Resume(id string) error { return e.with(id, func(j *job) { j.setPause(false) }) }

// Kill asks a task to stop for good and returns at once.
func (e *Engine) Kill(id string) error { return e.with(id, func(j *job) { j.stop(errKilled) }) }

// Wait returns once every task is finalized and its events are delivered, or when ctx is done.
func (e *Engine) Wait(ctx context.Context) error {
	e.mu.Lock()
	idle := e.idle
	e.mu.Unlock()
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close refuses new tasks, stops the unfinished ones, which fail with ReasonEngineClosed, and waits as
// Wait does. If ctx ends first, reporting ends too, and List holds the results that were not accepted.
func (e *Engine) Close(ctx context.Context) error {
	e.mu.Lock()
	e.closed = true
	e.mu.Unlock()
	for _, j := range e.held() {
		j.stop(&Failure{Reason: ReasonEngineClosed, Message: "the engine was closed"})
	}
	defer e.abandon()
	return e.Wait(ctx)
}

func (e *Engine) held() []*job {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Values(e.jobs))
}

func (e *Engine) with(id string, act func(*job)) error {
	e.mu.Lock()
	j := e.jobs[id]
	e.mu.Unlock()
	if j == nil {
		return fmt.Errorf("%w: %s", ErrNotFound, id)
	}
	act(j)
	return nil
}

// finalize lets go of a task whose result has been accepted.
func (e *Engine) finalize(j *job) {
	e.mu.Lock()
	delete(e.jobs, j.task.ID)
	e.mu.Unlock()
	j.locked(func() { j.fire(EventFinalized) })
	j.events.post(func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.busy--; e.busy == 0 {
			close(e.idle)
		}
	})
}
