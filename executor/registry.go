package executor

import (
	"context"
	"fmt"
)

// A Spec describes work of one task type.
type Spec interface {
	// TaskType names the type. It must work on the zero value.
	TaskType() string
}

// A Type runs the tasks whose spec is an S.
type Type[S Spec] interface {
	// Validate checks a task without running anything. A dry run ends here.
	Validate(spec S, params map[string]string) error
	// Start begins the work and returns without waiting for it. If it fails, nothing is left running.
	Start(ctx context.Context, spec S, params map[string]string) (Execution, error)
}

// An Execution is work that has started.
type Execution interface {
	// Track waits until the work has ended and nothing of it is left, and returns nil if it succeeded.
	// Once ctx is done it stops the work, frozen or not, and returns ctx's error, unless the work had
	// already ended by itself. It calls changed whenever the work's runtime context changes.
	Track(ctx context.Context, changed func(RuntimeContext)) (Result, error)
}

// A Freezer is an Execution that can be paused. Any other runs to its end when asked to pause.
// Its methods are called one at a time, but may overlap with the end of Track.
type Freezer interface {
	// Freeze returns once the work stands still. If it fails, the work goes on.
	Freeze() error
	// Thaw lets frozen work go on.
	Thaw() error
}

// A Registry holds the task types that an engine can run. The zero value is empty and ready to use.
type Registry struct {
	types map[string]func(Task) (work, bool)
}

// work is a task bound to its type.
type work struct {
	validate func() error
	start    func(context.Context) (Execution, error)
}

// Register adds a task type, replacing one of the same name. Call it before the engine starts.
func Register[S Spec](r *Registry, t Type[S]) {
	if r.types == nil {
		r.types = map[string]func(Task) (work, bool){}
	}
	var zero S
	r.types[zero.TaskType()] = func(task Task) (work, bool) {
		spec, ok := task.Spec.(S)
		return work{
			validate: func() error { return t.Validate(spec, task.Params) },
			start:    func(ctx context.Context) (Execution, error) { return t.Start(ctx, spec, task.Params) },
		}, ok
	}
}

func (r *Registry) bind(task Task) (work, error) {
	if task.Spec != nil {
		if bind := r.types[task.Spec.TaskType()]; bind != nil {
			if bound, ok := bind(task); ok {
				return bound, nil
			}
		}
	}
	return work{}, fmt.Errorf("%w: %T", ErrUnknownType, task.Spec)
}
