package shell

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"porpoise.dev/porpoise/executor"
	"porpoise.dev/porpoise/executor/executortest"
)

// A real kill for memory needs a cgroup, and so root. Here the script plays the kernel's part.
func TestAKillForMemoryHasItsOwnReason(t *testing.T) {
	if _, err := strconv.Atoi(oomKills()); err != nil {
		t.Fatalf("reading the kernel's count: %v", err)
	}
	kernels := vmstat
	vmstat = filepath.Join(t.TempDir(), "vmstat")
	t.Cleanup(func() { vmstat = kernels })
	scripts, err := New(Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(scripts.Close)
	var registry executor.Registry
	executor.Register(&registry, scripts)
	rig := executortest.Start(t, executor.Config{Registry: &registry})

	const count = `printf 'a 1\noom_kill 8\nb 2\n' > "$vmstat"; `
	for script, want := range map[Script]string{
		count + "kill -9 $$":            ReasonOutOfMemory,
		count + "sh -c 'kill -9 $$'; :": ReasonOutOfMemory,
		count + "exit 1":                ReasonNonZeroExit,
		"kill -9 $$":                    ReasonNonZeroExit,
	} {
		rig.Must(os.WriteFile(vmstat, []byte("a 1\noom_kill 7\nb 2\n"), 0o600))
		rig.Must(rig.Submit(executor.Task{ID: string(script), Spec: script, Params: map[string]string{"vmstat": vmstat}}))
		if failure := rig.Await(string(script), executor.EventFailed).Failure; failure.Reason != want {
			t.Errorf("%s: got %v, want %s", script, failure, want)
		}
	}
}
