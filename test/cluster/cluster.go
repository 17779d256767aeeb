// Package cluster starts the built bin/porpoise in local mode and does to its processes what an outage
// would. The tests, the demo and the benchmark use no other cluster.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"porpoise.dev/porpoise/internal/kube"
	"porpoise.dev/porpoise/internal/proc"
)

// Patience bounds every wait. It is generous, because no test judges speed.
const Patience = 90 * time.Second

// Root returns the top of the repository.
func Root() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Command returns a command for a program in bin/ that dies with this process.
func Command(name string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(Root(), "bin", name), args...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

// Await polls until a check passes, and otherwise returns its last complaint.
func Await(check func() error) error {
	var last error
	if wait.PollUntilContextTimeout(context.Background(), 25*time.Millisecond, Patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		return fmt.Errorf("after %s: %w", Patience, last)
	}
	return nil
}

// A Cluster is one data directory and the porpoise local that serves from it.
type Cluster struct {
	*kube.Client
	Dir     string
	command *exec.Cmd
	exited  chan struct{}
}

// Start starts a cluster in a new temporary directory.
func Start() (*Cluster, error) {
	dir, err := os.MkdirTemp("", "porpoise-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir}
	if err := c.Restart(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Kubeconfig returns the path of the admin's kubeconfig.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.Dir, "kubeconfig") }

// Log returns what a program has logged.
func (c *Cluster) Log(name string) string {
	data, _ := os.ReadFile(filepath.Join(c.Dir, "logs", name+".log"))
	return string(data)
}

// Output returns what porpoise local has printed since it was last started.
func (c *Cluster) Output() string {
	data, _ := os.ReadFile(filepath.Join(c.Dir, "output"))
	return string(data)
}

// Restart starts a cluster that is not running, and waits until it is ready.
func (c *Cluster) Restart() error {
	output, err := os.Create(filepath.Join(c.Dir, "output"))
	if err != nil {
		return err
	}
	defer output.Close()
	command, exited := Command("porpoise", "local", "--dir", c.Dir), make(chan struct{})
	command.Stdout, command.Stderr = output, output
	if err := command.Start(); err != nil {
		return fmt.Errorf("run make build first: %w", err)
	}
	c.command, c.exited = command, exited
	go func() {
		_ = command.Wait() // ProcessState says how it ended
		close(exited)
	}()
	err = Await(func() error {
		if !strings.Contains(c.Output(), "Porpoise is ready") && c.running() {
			return errors.New("not ready")
		}
		return nil
	})
	if err != nil || !c.running() {
		return errors.Join(err, fmt.Errorf("porpoise local did not start:\n%s", c.Output()))
	}
	config, err := kube.LoadConfig(c.Kubeconfig())
	if err != nil {
		return err
	}
	c.Client, err = kube.New(config)
	return err
}

func (c *Cluster) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return c.command != nil
	}
}

// Stop stops the cluster as Ctrl-C does.
func (c *Cluster) Stop() error {
	if err := c.end(syscall.SIGINT); err != nil {
		return err
	}
	if !c.command.ProcessState.Success() {
		return fmt.Errorf("porpoise local ended with %s:\n%s", c.command.ProcessState, c.Output())
	}
	return nil
}

// Kill kills porpoise local alone, and waits until no process of the cluster or its tasks is left.
func (c *Cluster) Kill() error { return c.end(syscall.SIGKILL) }

func (c *Cluster) end(signal syscall.Signal) error {
	if c.running() {
		_ = c.command.Process.Signal(signal) // it may have exited since
	}
	return Await(func() error {
		// Every program runs in the directory or has it in its environment, as every task has.
		left, err := proc.List(func(p proc.Process) bool {
			cwd, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", p.PID))
			return strings.HasPrefix(cwd, c.Dir+"/") || p.HasEnv("PORPOISE_OUTPUTS="+c.Dir+"/")
		})
		if err == nil && (len(left) > 0 || c.running()) {
			err = fmt.Errorf("processes are left: %v", names(left))
		}
		return err
	})
}

// Close kills the cluster and deletes its data.
func (c *Cluster) Close() error { return errors.Join(c.Kill(), os.RemoveAll(c.Dir)) }

// Hold freezes porpoise local itself, so that it neither restarts a program nor notes its death until Release.
func (c *Cluster) Hold() error {
	if err := c.command.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	return Await(func() error {
		self, err := proc.List(func(p proc.Process) bool { return p.PID == c.command.Process.Pid })
		if err == nil && (len(self) == 0 || self[0].State != "T") {
			err = errors.New("porpoise local has not stopped")
		}
		return err
	})
}

// Release ends a Hold.
func (c *Cluster) Release() error { return c.command.Process.Signal(syscall.SIGCONT) }

// Processes returns the running instances of one of the cluster's programs.
func (c *Cluster) Processes(name string) ([]proc.Process, error) {
	all, err := proc.List(proc.Below(c.command.Process.Pid))
	return slices.DeleteFunc(all, func(p proc.Process) bool { return p.Comm != name || p.PPID != c.command.Process.Pid }), err
}

// Signal sends a signal to every instance of a program, of which there must be one.
func (c *Cluster) Signal(name string, signal syscall.Signal) error {
	found, err := c.Processes(name)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("no %s is running", name)
	}
	for _, p := range found {
		err = errors.Join(err, p.Signal(signal))
	}
	return err
}

// Crash kills a program and keeps it down until Release.
func (c *Cluster) Crash(name string) error {
	return errors.Join(c.Hold(), c.Signal(name, syscall.SIGKILL))
}

// Standby starts another manager and waits until it is watching. The caller ends it.
func (c *Cluster) Standby(identity string) (*exec.Cmd, error) {
	log, err := os.Create(filepath.Join(c.Dir, "logs", identity+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	manager := Command("manager", "--kubeconfig", filepath.Join(c.Dir, "credentials", "porpoise-manager.kubeconfig"), "--identity", identity)
	manager.Stderr, manager.Dir = log, filepath.Join(c.Dir, "logs")
	if err := manager.Start(); err != nil {
		return nil, err
	}
	return manager, c.AwaitLog(identity, "Starting EventSource")
}

// AwaitLog waits until a program has logged some text.
func (c *Cluster) AwaitLog(name, text string) error {
	return Await(func() error {
		if log := c.Log(name); !strings.Contains(log, text) {
			return fmt.Errorf("%s has not logged %q:\n%s", name, text, log)
		}
		return nil
	})
}

// Kubectl runs kubectl against the cluster and returns all that it printed.
func (c *Cluster) Kubectl(input string, args ...string) (string, error) {
	command := Command("kubectl", append([]string{"--kubeconfig", c.Kubeconfig(), "--cache-dir", filepath.Join(c.Dir, "kubectl-cache")}, args...)...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return string(output), err
}

func names(processes []proc.Process) (all []string) {
	for _, p := range processes {
		all = append(all, fmt.Sprintf("%s (%d)", p.Comm, p.PID))
	}
	return all
}
