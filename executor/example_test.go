package executor_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"porpoise.dev/porpoise/executor"
	"porpoise.dev/porpoise/executor/shell"
)

// An engine with four slots runs a script, prints each step of its life and stores its result.
func Example() {
	scripts, err := shell.New(shell.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var registry executor.Registry
	executor.Register(&registry, scripts)

	var stored executor.Snapshot
	engine, err := executor.Start(executor.Config{
		Registry:  &registry,
		Container: executor.NewExclusive(4),
		Listeners: []executor.Listener{func(event executor.Event) { fmt.Println(event.Task.ID, event.Kind) }},
		Reporter: executor.ReporterFunc(func(_ context.Context, task executor.Snapshot) error {
			stored = task // after an error, the engine would keep the task and report again
			return nil
		}),
	})
	if err != nil {
		log.Fatal(err)
	}

	err = engine.Submit(executor.Task{
		ID:      "greet",
		Spec:    shell.Script(`echo "greeting=hello, $name" >> "$PORPOISE_OUTPUTS"`),
		Params:  map[string]string{"name": "world"},
		Timeout: time.Minute,
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	if err := engine.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	if err := engine.Close(ctx); err != nil {
		log.Fatal(err)
	}
	scripts.Close()
	fmt.Println(stored.State, stored.Result.Outputs["greeting"])

	// Output:
	// greet Dispatched
	// greet Running
	// greet RuntimeContextChanged
	// greet Succeeded
	// greet Finalized
	// Succeeded hello, world
}
