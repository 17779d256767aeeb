package shell_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"porpoise.dev/porpoise/executor"
	"porpoise.dev/porpoise/executor/executortest"
	"porpoise.dev/porpoise/executor/shell"
	"porpoise.dev/porpoise/internal/proc"
)

// newType returns a shell type, and checks at the end of the test that its scripts left no directory.
func newType(t testing.TB) *shell.Type {
	t.Helper()
	dir := t.TempDir()
	scripts, err := shell.New(shell.Options{Dir: dir, Grace: 500 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		scripts.Close()
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v, %v", left, err)
		}
	})
	return scripts
}

// submit starts a script with $out naming a directory that outlives it.
func submit(t testing.TB, script shell.Script) (rig *executortest.Rig, out string) {
	t.Helper()
	var registry executor.Registry
	executor.Register(&registry, newType(t))
	out = t.TempDir()
	rig = executortest.Start(t, executor.Config{Registry: &registry})
	rig.Must(rig.Submit(executor.Task{ID: "task", Spec: script, Params: map[string]string{"out": out}}))
	return rig, out
}

// awaitLines waits until a file has at least n lines, and returns them.
func awaitLines(t *testing.T, path string, n int) []string {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		data, _ := os.ReadFile(path)
		if lines := strings.Fields(string(data)); len(lines) >= n {
			return lines
		}
	}
	t.Fatalf("%s never had %d lines", path, n)
	return nil
}

func TestContract(t *testing.T) {
	executortest.Contract(t, newType(t), executortest.Samples[shell.Script]{
		Echo: `printf 'echo=%s\n' "$word" >> "$PORPOISE_OUTPUTS"`, Fail: "exit 3", Hang: "sleep 600", Invalid: "#!/no/such/shell",
	})
}

func TestHowScriptsEnd(t *testing.T) {
	t.Setenv("WAREHOUSE_PASSWORD", "secret")
	for name, c := range map[string]struct {
		script       shell.Script
		code         int32
		reason, says string
		outputs      map[string]string
		log          string
	}{
		"stops at the first error":  {script: "echo one; echo two >&2; false; echo three", code: 1, reason: "NonZeroExit", says: "code 1", log: "one\ntwo\n"},
		"#! picks the interpreter":  {script: "#!/bin/sh\nfalse; echo on", log: "on\n"},
		"#! takes one argument":     {script: "#! /usr/bin/env sh \r\necho on", log: "on\n"},
		"a signal is a failure":     {script: "kill -9 $$", code: 137, reason: "NonZeroExit", says: "signal 9"},
		"kill 0 spares the reaper":  {script: "kill 0", code: 143, reason: "NonZeroExit", says: "signal 15"},
		"starts in an empty folder": {script: "ls -A; cat"},
		"inherits no credential":    {script: `echo "${WAREHOUSE_PASSWORD-unset}"`, log: "unset\n"},
		"inherits no descriptor":    {script: `test ! -e /proc/$$/fd/3; test ! -e /proc/$$/fd/4`},
		"read-only folders go too":  {script: "mkdir -p a/b; touch a/b/c; chmod 0 a/b a"},
		"outputs as people write":   {script: `printf '\357\273\277a=1\r\n\n b = x=y \na=2' > "$PORPOISE_OUTPUTS"`, outputs: map[string]string{"a": "2", "b": "x=y"}},
		"outputs survive a failure": {script: `echo a=1 > "$PORPOISE_OUTPUTS"; exit 7`, code: 7, reason: "NonZeroExit", outputs: map[string]string{"a": "1"}},
		"outputs at the limit":      {script: `printf 'a=%04094d' 0 > "$PORPOISE_OUTPUTS"`, outputs: map[string]string{"a": strings.Repeat("0", 4094)}},
		"outputs past the limit":    {script: `printf 'a=%04095d' 0 > "$PORPOISE_OUTPUTS"`, reason: "InvalidOutputs", says: "4096 bytes"},
		"outputs without a name":    {script: `printf 'a=1\noops\n' > "$PORPOISE_OUTPUTS"`, reason: "InvalidOutputs", says: "line 2"},
		"outputs that are not text": {script: `printf 'a=\377\n' > "$PORPOISE_OUTPUTS"`, reason: "InvalidOutputs", says: "UTF-8"},
		"outputs that never end":    {script: `ln -sf /dev/zero "$PORPOISE_OUTPUTS"`, reason: "InvalidOutputs", says: "regular file"},
		"outputs that are a pipe":   {script: `rm "$PORPOISE_OUTPUTS"; mkfifo "$PORPOISE_OUTPUTS"`, reason: "InvalidOutputs", says: "regular file"},
		"escape codes are disarmed": {script: `printf '\033[2Jé\0\r\n'`, log: "\ufffd[2Jé\ufffd\n"},
		"the log's end is kept":     {script: "yes | head -c 1000000; echo end", log: strings.Repeat("y\n", 2046) + "end\n"},
	} {
		t.Run(name, func(t *testing.T) {
			rig, _ := submit(t, c.script)
			task := rig.Await("task", executor.EventFinalized)
			want := executor.Result{ExitCode: &c.code, Outputs: c.outputs, LogTail: c.log}
			if diff := cmp.Diff(want, task.Result, cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
			if f := task.Failure; (f == nil) != (c.reason == "") || f != nil && (f.Reason != c.reason || !strings.Contains(f.Message, c.says)) {
				t.Errorf("failure is %v, want %q saying %q", f, c.reason, c.says)
			}
		})
	}
}

func TestABinaryLogBecomesBoundedText(t *testing.T) {
	rig, _ := submit(t, "head -c 10000000 /dev/urandom")
	log := rig.Await("task", executor.EventSucceeded).Result.LogTail
	if len(log) < shell.MaxLogTail-4 || len(log) > shell.MaxLogTail || !utf8.ValidString(log) || strings.ContainsAny(log, "\x00\x1b") {
		t.Errorf("the tail has %d bytes: %q", len(log), log)
	}
}

func TestNoProcessOutlivesItsTask(t *testing.T) {
	// One child is plain, one ignores SIGTERM, and one also leaves its parent and its session.
	const children = `
		sleep 600 & echo $! >> "$out/pids"
		sh -c 'trap "" TERM; echo $$ >> "$out/pids"; exec sleep 600' &
		(setsid sh -c 'trap "" TERM; echo $$ >> "$out/pids"; exec env $clear sleep 600' &)
		until [ "$(wc -l < "$out/pids")" = 3 ]; do sleep 0.01; done
	`
	kill := func(rig *executortest.Rig) { rig.Must(rig.Kill("task")) }
	for name, c := range map[string]struct {
		script shell.Script
		steer  func(*executortest.Rig)
		end    executor.EventKind
	}{
		"it exits":     {script: "export clear=-i" + children, end: executor.EventSucceeded},
		"it is killed": {script: "export clear=-i; trap 'exit 0' TERM" + children + "wait", steer: kill, end: executor.EventKilled},
		"it is killed while frozen": {script: children + "wait", end: executor.EventKilled, steer: func(rig *executortest.Rig) {
			rig.Must(rig.Pause("task"))
			rig.Await("task", executor.EventPaused)
			kill(rig)
		}},
		"it kills its reaper":   {script: children + "kill -9 $PPID; wait", end: executor.EventFailed},
		"it freezes its reaper": {script: "kill -STOP $PPID" + children + "wait", steer: kill, end: executor.EventFinalized},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig, out := submit(t, c.script)
			pids := awaitLines(t, filepath.Join(out, "pids"), 3)
			if c.steer != nil {
				c.steer(rig)
			}
			rig.Await("task", c.end)
			for _, pid := range pids {
				if alive, err := proc.List(func(p proc.Process) bool { return fmt.Sprint(p.PID) == pid }); err != nil || len(alive) > 0 {
					t.Errorf("process %s is alive (%v)", pid, err)
				}
			}
			rig.Must(rig.Submit(executor.Task{ID: "next", Spec: shell.Script("true")}))
			rig.Await("next", executor.EventSucceeded)
		})
	}
}

func TestAKilledScriptMayCleanUp(t *testing.T) {
	rig, out := submit(t, `trap 'echo cleaned; exit 0' TERM; echo up > "$out/up"; while :; do sleep 0.01 & wait; done`)
	awaitLines(t, filepath.Join(out, "up"), 1)
	rig.Must(rig.Kill("task"))
	if log := rig.Await("task", executor.EventKilled).Result.LogTail; !strings.Contains(log, "cleaned") {
		t.Errorf("the log is %q", log)
	}
}

func TestPauseFreezesEveryProcess(t *testing.T) {
	rig, out := submit(t, `
		tick='until [ -e "$out/stop" ]; do echo tick >> "$out/ticks"; sleep 0.005; done'
		(setsid sh -c "$tick" &); sh -c "$tick"`)
	ticks := filepath.Join(out, "ticks")
	awaitLines(t, ticks, 10)
	rig.Must(rig.Pause("task"))
	rig.Await("task", executor.EventPaused)
	before := len(awaitLines(t, ticks, 1))
	time.Sleep(200 * time.Millisecond)
	if after := len(awaitLines(t, ticks, 1)); after != before {
		t.Errorf("%d ticks while paused", after-before)
	}
	rig.Must(rig.Resume("task"))
	awaitLines(t, ticks, before+10)
	rig.Must(os.WriteFile(filepath.Join(out, "stop"), nil, 0o600))
	rig.Await("task", executor.EventSucceeded)
}

func BenchmarkTrue(b *testing.B) {
	scripts := newType(b)
	for b.Loop() {
		execution, err := scripts.Start(b.Context(), "true", nil)
		if err == nil {
			_, err = execution.Track(b.Context(), func(executor.RuntimeContext) {})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
