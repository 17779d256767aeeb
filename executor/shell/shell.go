// Package shell is the task type that runs a script. It needs Linux.
//
// Each script runs below a reaper: a second copy of the running program that adopts every process the
// script leaves behind, so that a task is over only when all of them are, and that kills them if the
// program dies. Importing this package is all it takes: a process started as a reaper never reaches main.
package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"porpoise.dev/porpoise/executor"
)

// Reasons for which a script fails.
const (
	ReasonNonZeroExit    = "NonZeroExit"
	ReasonOutOfMemory    = "OutOfMemory"
	ReasonInvalidOutputs = "InvalidOutputs"
	// ReasonReaperDied means that the process watching the script was killed, and the script with it.
	ReasonReaperDied = "ReaperDied"
)

// DefaultGrace is the time between SIGTERM and SIGKILL.
const DefaultGrace = 10 * time.Second

// Script is the spec of a shell task. It runs under "sh -e" unless it starts with "#!", in an empty
// directory that is removed afterwards, with the task's Params as environment variables. Lines of the
// form name=value appended to the file $PORPOISE_OUTPUTS become the task's outputs.
type Script string

// TaskType implements executor.Spec.
func (Script) TaskType() string { return "shell" }

// Options configure the shell type. The zero value works.
type Options struct {
	// Dir holds the scripts' directories. Unset means the system's temporary directory.
	Dir string
	// Env is the environment below each task's Params. Unset means HarmlessEnv().
	Env []string
	// Grace is the time between SIGTERM and SIGKILL. Unset means DefaultGrace.
	Grace time.Duration
}

// HarmlessEnv returns the variables of this process that locate tools and set the language. All
// others are left out, because they may hold credentials.
func HarmlessEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR"}, name) &&
			!strings.HasPrefix(name, "LC_")
	})
}

// Type runs scripts. It implements executor.Type.
type Type struct {
	options Options
	reapers reapers
}

// New returns the shell type. Close it after the engine that uses it.
func New(options Options) (*Type, error) {
	if options.Dir == "" {
		options.Dir = os.TempDir()
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	options.Dir = dir
	if options.Env == nil {
		options.Env = HarmlessEnv()
	}
	if options.Grace == 0 {
		options.Grace = DefaultGrace
	}
	t := &Type{options: options, reapers: reapers{dir: dir}}
	// The first task should not wait for a reaper, and a system that cannot run one should say so now.
	first, err := t.reapers.take()
	if err != nil {
		return nil, err
	}
	t.reapers.put(first)
	return t, nil
}

// Close ends the idle reapers.
func (t *Type) Close() { t.reapers.close() }

// Validate implements executor.Type.
func (t *Type) Validate(script Script, params map[string]string) error {
	if strings.TrimSpace(string(script)) == "" {
		return errors.New("script is empty")
	}
	if strings.ContainsRune(string(script), 0) {
		return errors.New("script holds a NUL character")
	}
	for name, value := range params {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("params: %q cannot name an environment variable", name)
		}
		if strings.ContainsRune(value, 0) {
			return fmt.Errorf("params.%s holds a NUL character, which an environment variable cannot", name)
		}
	}
	command := script.interpreter()
	if len(command) == 0 {
		return errors.New("script starts with #! but names no interpreter")
	}
	if _, err := os.Stat(command[0]); err != nil {
		return fmt.Errorf("script's interpreter: %w", err)
	}
	return nil
}

// interpreter returns the program and argument that run the script. It reads a #! line as the kernel
// would, so that the script's file needs no right to be executed.
func (s Script) interpreter() []string {
	line, named := strings.CutPrefix(string(s), "#!")
	if !named {
		return []string{"/bin/sh", "-e"}
	}
	line, _, _ = strings.Cut(line, "\n")
	line = strings.TrimSpace(line)
	if i := strings.IndexAny(line, " \t"); i >= 0 {
		return []string{line[:i], strings.TrimSpace(line[i:])}
	}
	return strings.Fields(line)
}

// Start implements executor.Type.
func (t *Type) Start(ctx context.Context, script Script, params map[string]string) (executor.Execution, error) {
	env := map[string]string{}
	for _, entry := range t.options.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	maps.Copy(env, params)
	reaper, err := t.reapers.take()
	if err != nil {
		return nil, err
	}
	return begin(ctx, &t.reapers, reaper, &order{Dir: newWorkspace(t.options.Dir), Script: script, Env: env, Grace: t.options.Grace})
}
