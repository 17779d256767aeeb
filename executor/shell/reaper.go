package shell

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"porpoise.dev/porpoise/internal/proc"
)

// This file is the reaper process. It runs one script at a time, taking requests on file descriptor 3
// and answering each order on 4 with a startReply and, if the script started, an endReply.

const (
	reaperName      = "porpoise-reaper"
	reaperVariable  = "PORPOISE_REAPER"
	outputsVariable = "PORPOISE_OUTPUTS"
)

type request struct {
	Run  *order
	Stop bool
}

type order struct {
	Dir    workspace
	Script Script
	Env    map[string]string
	Grace  time.Duration
}

type startReply struct {
	PID   int
	Error string
}

type endReply struct {
	ExitCode     int32
	Signal       syscall.Signal
	Stopped      bool // the script was still running when it was asked to stop
	Outputs      map[string]string
	OutputsError string
	LogTail      string
}

func init() {
	if os.Args[0] != reaperName || os.Getenv(reaperVariable) == "" {
		return
	}
	if err := reap(); err != nil {
		fmt.Fprintln(os.Stderr, reaperName+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func reap() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming a subreaper: %w", err)
	}
	_ = os.WriteFile("/proc/self/comm", []byte(reaperName), 0) // or ps shows "exe"
	// Caught and not ignored, because scripts would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	syscall.CloseOnExec(3)
	syscall.CloseOnExec(4)

	requests := make(chan request)
	go func() {
		defer close(requests)
		for decoder := gob.NewDecoder(os.NewFile(3, "requests")); ; {
			var next request
			if decoder.Decode(&next) != nil {
				return
			}
			requests <- next
		}
	}()
	// A reply that cannot be sent means that the program has died, which also closes requests.
	replies := gob.NewEncoder(os.NewFile(4, "replies"))
	tail := newTail()
	for next := range requests {
		if next.Run == nil {
			continue // a stop that crossed the end of its script
		}
		script, err := next.Run.launch(tail)
		if err != nil {
			next.Run.Dir.remove()
			_ = replies.Encode(startReply{Error: err.Error()})
			continue
		}
		_ = replies.Encode(startReply{PID: script.pid})
		end := script.see(requests)
		next.Run.Dir.remove()
		_ = replies.Encode(end)
	}
	return nil
}

// A tree is a running script with all its descendants.
type tree struct {
	*order
	pid    int
	log    *os.File
	tail   *tail
	logged chan struct{}
}

func (o *order) launch(tail *tail) (*tree, error) {
	if err := o.Dir.create(o.Script); err != nil {
		return nil, err
	}
	log, output, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer output.Close()
	o.Env[outputsVariable] = o.Dir.outputs()
	env := make([]string, 0, len(o.Env))
	for name, value := range o.Env {
		env = append(env, name+"="+value)
	}
	command := append(o.Script.interpreter(), o.Dir.script())
	pid, err := syscall.ForkExec(command[0], command, &syscall.ProcAttr{
		Dir: o.Dir.work(), Env: env, Files: []uintptr{os.Stdin.Fd(), output.Fd(), output.Fd()},
		// The death signal follows the forking thread, which during init is the main one.
		Sys: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		_ = log.Close()
		return nil, fmt.Errorf("running %s: %w", command[0], err)
	}
	t := &tree{order: o, pid: pid, log: log, tail: tail, logged: make(chan struct{})}
	go func() {
		defer close(t.logged)
		tail.follow(log)
	}()
	return t, nil
}

// see watches the tree to its end.
func (t *tree) see(requests <-chan request) (end endReply) {
	exited, empty := make(chan exit, 1), make(chan struct{})
	go t.collect(exited, empty)

	var force <-chan time.Time
	terminate := func() {
		if force == nil {
			force = time.After(t.Grace)
			t.terminate()
		}
	}
	for running := true; running || empty != nil; {
		select {
		case e := <-exited:
			running, end.ExitCode = false, int32(e.status.ExitStatus())
			if e.status.Signaled() {
				end.Signal, end.ExitCode = e.status.Signal(), 128+int32(e.status.Signal())
			}
			if e.leftovers {
				terminate()
			}
		case _, programAlive := <-requests:
			end.Stopped = end.Stopped || running && len(exited) == 0
			if programAlive {
				terminate()
			} else {
				requests, force = nil, time.After(0)
			}
		case <-force:
			proc.Kill(proc.Below(os.Getpid()))
			force = time.After(10 * time.Millisecond) // a process that forks and exits fast can slip through one listing
		case <-empty:
			empty = nil
		}
	}
	t.gather(&end)
	return end
}

type exit struct {
	status    syscall.WaitStatus
	leftovers bool
}

// collect reaps children, adopted ones too, until there are none.
func (t *tree) collect(exited chan<- exit, empty chan<- struct{}) {
	defer close(empty)
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if pid == t.pid {
			_, err := syscall.Wait4(-1, nil, syscall.WALL|syscall.WNOHANG, nil)
			exited <- exit{status: status, leftovers: !errors.Is(err, syscall.ECHILD)}
		}
	}
}

// terminate sends each process one SIGTERM, and wakes those that are frozen so that they can act on it.
// Whatever this misses is killed after the grace period.
func (t *tree) terminate() {
	// The group's signal reaches a child that is being forked, which a listing would miss.
	_ = syscall.Kill(-t.pid, syscall.SIGTERM)
	processes, _ := proc.List(proc.Below(os.Getpid()))
	for _, p := range processes {
		if p.PGRP != t.pid {
			_ = p.Signal(syscall.SIGTERM)
		}
		_ = p.Signal(syscall.SIGCONT)
	}
}

// gather adds what the script printed and wrote.
func (t *tree) gather(end *endReply) {
	// The pipe stays open if the script handed it to a process outside its tree.
	_ = t.log.SetReadDeadline(time.Now().Add(time.Second))
	<-t.logged
	_ = t.log.Close()
	end.LogTail = t.tail.text()

	var err error
	if end.Outputs, err = t.Dir.readOutputs(); err != nil {
		end.OutputsError = "$" + outputsVariable + ": " + err.Error()
	}
}
