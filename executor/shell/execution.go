package shell

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"syscall"
	"time"

	"porpoise.dev/porpoise/executor"
	"porpoise.dev/porpoise/internal/proc"
)

// reaperPatience is how long after the grace period a reaper may take to report a stopped script.
const reaperPatience = time.Second

// An execution is a script that a reaper is running, as seen from the program that ordered it.
type execution struct {
	reapers *reapers
	order   *order
	pid     int
	// oomKills is the kernel's count when the script started.
	oomKills string

	mu     sync.Mutex
	reaper *reaper // nil once the script has ended, when the reaper may be running another
}

func begin(ctx context.Context, reapers *reapers, reaper *reaper, order *order) (executor.Execution, error) {
	e := &execution{reapers: reapers, reaper: reaper, order: order, oomKills: oomKills()}
	var started startReply
	err := reaper.requests.Encode(request{Run: order})
	if err == nil {
		// The script may freeze its reaper before that has answered.
		defer context.AfterFunc(ctx, func() { _ = reaper.process.Signal(syscall.SIGCONT) })()
		err = reaper.replies.Decode(&started)
	}
	if err != nil {
		return nil, e.abandon(reaper)
	}
	if started.Error != "" {
		reapers.put(reaper)
		return nil, errors.New(started.Error)
	}
	e.pid = started.PID
	return e, nil
}

// Track implements executor.Execution.
func (e *execution) Track(ctx context.Context, changed func(executor.RuntimeContext)) (executor.Result, error) {
	changed(executor.RuntimeContext{"pid": strconv.Itoa(e.pid)})
	defer context.AfterFunc(ctx, e.stop)()

	reaper := e.reaper
	var end endReply
	err := reaper.replies.Decode(&end)
	e.mu.Lock()
	e.reaper = nil
	e.mu.Unlock()
	if err != nil {
		err = e.abandon(reaper)
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return executor.Result{}, err
	}
	e.reapers.put(reaper)

	result := executor.Result{ExitCode: &end.ExitCode, Outputs: end.Outputs, LogTail: end.LogTail}
	switch {
	case end.Stopped:
		return result, ctx.Err()
	case end.ExitCode == 128+int32(syscall.SIGKILL) && oomKills() != e.oomKills:
		return result, &executor.Failure{Reason: ReasonOutOfMemory, Message: "the script ended by SIGKILL while the kernel was killing for lack of memory"}
	case end.Signal != 0:
		return result, &executor.Failure{Reason: ReasonNonZeroExit, Message: fmt.Sprintf("the script was ended by signal %d (%s)", int(end.Signal), end.Signal)}
	case end.ExitCode != 0:
		return result, &executor.Failure{Reason: ReasonNonZeroExit, Message: fmt.Sprintf("the script exited with code %d", end.ExitCode)}
	case end.OutputsError != "":
		return result, &executor.Failure{Reason: ReasonInvalidOutputs, Message: end.OutputsError}
	}
	return result, nil
}

// whileRunning acts on the reaper unless the script has ended.
func (e *execution) whileRunning(act func(*reaper) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.reaper == nil {
		return nil
	}
	return act(e.reaper)
}

func (e *execution) stop() {
	// A request that cannot be sent means a dead reaper, which Track hears of.
	_ = e.whileRunning(func(r *reaper) error { return r.requests.Encode(request{Stop: true}) })
	// The script may have frozen its reaper.
	time.AfterFunc(e.order.Grace+reaperPatience, func() {
		_ = e.whileRunning(func(r *reaper) error {
			proc.Kill(proc.Below(r.process.Pid))
			return r.process.Signal(syscall.SIGCONT)
		})
	})
}

// Freeze implements executor.Freezer.
func (e *execution) Freeze() error {
	err := e.whileRunning(func(r *reaper) error { return proc.Freeze(proc.Below(r.process.Pid)) })
	if err != nil {
		_ = e.Thaw() // what could not be stopped needs no waking
	}
	return err
}

// Thaw implements executor.Freezer.
func (e *execution) Thaw() error {
	return e.whileRunning(func(r *reaper) error {
		_, err := proc.Signal(proc.Below(r.process.Pid), syscall.SIGCONT)
		return err
	})
}

// abandon cleans up after a dead reaper. The script's processes have lost their common ancestor, so
// they are known by their session and their environment.
func (e *execution) abandon(dead *reaper) error {
	dead.close()
	proc.Kill(func(p proc.Process) bool {
		return e.pid != 0 && p.Session == e.pid || p.HasEnv(outputsVariable+"="+e.order.Dir.outputs())
	})
	e.order.Dir.remove()
	return &executor.Failure{Reason: ReasonReaperDied, Message: "the process that watched the script was killed, so the script was killed too"}
}
