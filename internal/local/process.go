package local

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"porpoise.dev/porpoise/executor/shell"
)

// findPrograms returns the paths of the programs that local mode needs, which lie beside this one.
func findPrograms() (map[string]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	programs := map[string]string{}
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl", "collector", "manager", "worker"} {
		programs[name] = filepath.Join(filepath.Dir(self), name)
		if _, err := exec.LookPath(programs[name]); err != nil {
			return nil, fmt.Errorf("%s must lie beside porpoise, where make build puts it: %w", name, err)
		}
	}
	return programs, nil
}

// A process is a child that cannot outlive this process, even if that is killed.
type process struct {
	*exec.Cmd
	exited chan struct{}
}

// maxLog is the size at which a program's log is started afresh when the program next starts.
const maxLog = 16 << 20

func (s *supervisor) start(name string, args ...string) (*process, error) {
	flags := os.O_CREATE | os.O_WRONLY | os.O_APPEND
	if info, err := os.Stat(s.logOf(name)); err == nil && info.Size() > maxLog {
		flags |= os.O_TRUNC
	}
	log, err := os.OpenFile(s.logOf(name), flags, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &process{exited: make(chan struct{}), Cmd: &exec.Cmd{
		Path: s.programs[name], Args: append([]string{s.programs[name]}, args...),
		Dir: s.home.path(runDir), Env: append([]string{}, shell.HarmlessEnv()...), Stdout: log, Stderr: log,
		// In a session of its own it does not get the terminal's Ctrl-C, so the parts stop in order.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
	}}
	started := make(chan error)
	go func() {
		// The death signal is sent when the starting thread ends, so that thread is kept.
		runtime.LockOSThread()
		err := p.Start()
		if started <- err; err == nil {
			_ = p.Wait() // ProcessState says how it ended
			close(p.exited)
		}
	}()
	return p, <-started
}

func (s *supervisor) logOf(name string) string { return s.home.path(logDir, name+".log") }

// stop ends the process, by force once patience has run out.
func (p *process) stop(patience time.Duration) {
	_ = p.Process.Signal(syscall.SIGTERM) // it may have exited
	select {
	case <-p.exited:
	case <-time.After(patience):
		_ = p.Process.Kill()
		<-p.exited
	}
}
