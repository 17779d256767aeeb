package executor_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"porpoise.dev/porpoise/executor"
	"porpoise.dev/porpoise/executor/executortest"
)

// fake is a spec that is made of its own behaviour. Unset, it starts at once and runs until stopped.
type fake struct {
	invalid bool
	start   func(context.Context) error
	track   func(ctx context.Context, params map[string]string) (executor.Result, error)
	frozen  *atomic.Bool // nil means that it cannot be frozen
	freeze  func()
}

func (fake) TaskType() string { return "fake" }

type fakeType struct{}

func (fakeType) Validate(spec fake, _ map[string]string) error {
	if spec.invalid {
		return errors.New("invalid")
	}
	return nil
}

func (fakeType) Start(ctx context.Context, spec fake, params map[string]string) (executor.Execution, error) {
	if spec.start != nil {
		if err := spec.start(ctx); err != nil {
			return nil, err
		}
	}
	if spec.frozen != nil {
		return freezable{fakeExecution{spec, params}}, nil
	}
	return fakeExecution{spec, params}, nil
}

type fakeExecution struct {
	fake
	params map[string]string
}

func (e fakeExecution) Track(ctx context.Context, _ func(executor.RuntimeContext)) (executor.Result, error) {
	if e.track != nil {
		return e.track(ctx, e.params)
	}
	<-ctx.Done()
	return executor.Result{}, ctx.Err()
}

type freezable struct{ fakeExecution }

func (f freezable) Freeze() error {
	if f.freeze != nil {
		f.freeze()
	}
	f.frozen.Store(true)
	return nil
}

func (f freezable) Thaw() error { f.frozen.Store(false); return nil }

var echo = fake{track: func(_ context.Context, params map[string]string) (executor.Result, error) {
	return executor.Result{Outputs: map[string]string{"echo": params["word"]}}, nil
}}

// until is a spec that succeeds when the channel is closed, and pays no heed to a stop.
func until(done <-chan struct{}) fake {
	return fake{track: func(context.Context, map[string]string) (executor.Result, error) {
		<-done
		return executor.Result{}, nil
	}}
}

func start(t *testing.T, config executor.Config) *executortest.Rig {
	config.Registry = &executor.Registry{}
	executor.Register(config.Registry, fakeType{})
	return executortest.Start(t, config)
}

func TestFakeKeepsTheContract(t *testing.T) {
	executortest.Contract(t, fakeType{}, executortest.Samples[fake]{
		Echo: echo, Invalid: fake{invalid: true},
		Fail: fake{track: func(context.Context, map[string]string) (executor.Result, error) {
			return executor.Result{}, errors.New("broken")
		}},
	})
}
