// Package proc finds and signals whole trees of Linux processes.
package proc

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// A Process is one live process.
type Process struct {
	procfs.ProcStat
	proc procfs.Proc
}

// HasEnv reports whether the process was started with an environment entry that begins with prefix.
func (p Process) HasEnv(prefix string) bool {
	env, _ := p.proc.Environ() // unreadable means gone, or another user's
	return slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
}

// A Selector picks the roots of the trees to act on.
type Selector func(Process) bool

// Below selects every descendant of a process.
func Below(pid int) Selector {
	return func(p Process) bool { return p.PPID == pid }
}

// List returns the selected processes and their descendants, without zombies.
func List(selected Selector) ([]Process, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, fmt.Errorf("listing processes: %w", err)
	}
	var found []Process
	children := map[int][]Process{}
	for _, proc := range all {
		stat, err := proc.Stat()
		if err != nil || stat.State == "Z" && stat.NumThreads <= 1 {
			continue
		}
		if p := (Process{stat, proc}); selected(p) {
			found = append(found, p)
		} else {
			children[p.PPID] = append(children[p.PPID], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found, nil
}

// Signal sends a signal to each process that List returns, and says how many there were.
func Signal(selected Selector, signal syscall.Signal) (int, error) {
	processes, err := List(selected)
	for _, p := range processes {
		err = errors.Join(err, p.Signal(signal))
	}
	return len(processes), err
}

// Signal sends a signal to the process. It is no error if the process has gone.
func (p Process) Signal(signal syscall.Signal) error {
	if err := syscall.Kill(p.PID, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("signalling process %d (%s): %w", p.PID, p.Comm, err)
	}
	return nil
}

// Kill kills the selected trees and returns once nothing of them is left, however long that takes.
func Kill(selected Selector) {
	for wait := time.Millisecond; ; wait = min(2*wait, time.Second) {
		if left, err := Signal(selected, syscall.SIGKILL); left == 0 && err == nil {
			return
		}
		time.Sleep(wait)
	}
}

const freezePatience = 2 * time.Second

// Freeze stops the selected trees, also against processes that fork meanwhile. After an error some may be stopped.
func Freeze(selected Selector) error {
	signalled := map[int]bool{}
	deadline := time.Now().Add(freezePatience)
	// A process can fork after the listing and stop before its state is read, so one quiet pass proves nothing.
	for quiet := 0; quiet < 2; quiet++ {
		processes, err := List(selected)
		if err != nil {
			return err
		}
		for _, p := range processes {
			// One that sleeps in the kernel stops before it runs again, which may be never for a vfork's parent.
			if signalled[p.PID] && p.State != "R" && p.State != "S" {
				continue
			}
			if time.Now().After(deadline) {
				return fmt.Errorf("process %d (%s) does not stay stopped", p.PID, p.Comm)
			}
			if err := p.Signal(syscall.SIGSTOP); err != nil {
				return err
			}
			signalled[p.PID], quiet = true, -1
		}
	}
	return nil
}
