package worker

import (
	"strconv"
	"time"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/executor"
	"porpoise.dev/porpoise/executor/shell"
)

// taskTypes registers every task type.
func taskTypes(dir string) (registry *executor.Registry, closeAll func(), err error) {
	scripts, err := shell.New(shell.Options{Dir: dir})
	if err != nil {
		return nil, nil, err
	}
	registry = &executor.Registry{}
	executor.Register(registry, scripts)
	return registry, scripts.Close, nil
}

// specOf returns the work that a task's spec asks for. The schema demands a type; without one, the
// empty script fails validation.
func specOf(spec *v1alpha1.TaskSpec) executor.Spec {
	if spec.Shell == nil {
		return shell.Script("")
	}
	return shell.Script(spec.Shell.Script)
}

// work returns what the engine runs for an attempt.
func (a *attempt) work() executor.Task {
	task := a.task
	scheduled := task.CreationTimestamp
	if task.Spec.ScheduledTime != nil {
		scheduled = *task.Spec.ScheduledTime
	}
	params := map[string]string{
		"PORPOISE_TASK":           task.Name,
		"PORPOISE_ATTEMPT":        strconv.Itoa(int(a.number)),
		"PORPOISE_SCHEDULED_TIME": scheduled.UTC().Format(time.RFC3339),
	}
	for name, value := range task.Spec.Params {
		params[name] = string(value)
	}
	return executor.Task{
		ID: a.id, Spec: specOf(&task.Spec), Params: params, Timeout: task.Spec.Timeout.Value(), DryRun: task.Spec.DryRun,
		Paused: a.paused() || a.killed(),
	}
}
