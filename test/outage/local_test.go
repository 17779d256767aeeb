package outage

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/proc"
	"porpoise.dev/porpoise/test/cluster"
)

// detached leaves a process that has left its session and ignores SIGTERM.
const detached = `(trap '' TERM; setsid sleep 600 &); sleep 600`

func TestLocalModeKeepsItsDataAndLeavesNoProcess(t *testing.T) {
	s := own(t)
	s.Submit("done", `echo kept=yes > "$PORPOISE_OUTPUTS"`, TaskSpec{})
	s.AwaitTask("done", PhaseSucceeded, ReasonCompleted)
	// Kill and Stop fail if a process is left.
	for name, end := range map[string]func() error{"killed": s.Kill, "stopped": s.Stop} {
		s.Submit(name, detached, TaskSpec{})
		s.AwaitTask(name, PhaseRunning, ReasonRunning)
		s.Must(end())
		if _, err := os.Stat(s.Kubeconfig()); err == nil {
			t.Errorf("%s, it left a kubeconfig that says it is ready", name)
		}
		s.Must(s.Restart())
		s.AwaitTask(name, PhaseFailed, ReasonWorkerDied)
	}
	if status := s.Task("done").Status; status.Outputs["kept"] != "yes" || len(s.Runs()) != 3 {
		t.Errorf("status %+v, runs %+v", status, s.Runs())
	}
	if left, _ := filepath.Glob(filepath.Join(s.Dir, "work", "*", "*")); len(left) > 0 {
		t.Errorf("directories are left: %v", left)
	}
}

func TestWhatSurvivesItsReaperIsKilledBeforeARerun(t *testing.T) {
	s := own(t)
	s.Submit("task", `[ "$PORPOISE_ATTEMPT" = 1 ] || { ! grep -qs 'State:.[RS]' "/proc/$(cat "$journal.pid")/status"; exit; }
		(setsid sleep 600 & echo $! > "$journal.pid"); sleep 600`, TaskSpec{OnWorkerLoss: WorkerLossRerunIfDead})
	s.AwaitTask("task", PhaseRunning, ReasonRunning)
	worker := s.WorkerOf("task")
	s.Must(worker.Signal(syscall.SIGSTOP))
	family, err := proc.List(proc.Below(worker.PID))
	s.Must(err)
	for _, p := range append(slices.DeleteFunc(family, func(p proc.Process) bool { return p.PPID != worker.PID }), worker) {
		s.Must(p.Signal(syscall.SIGKILL))
	}
	s.AwaitTask("task", PhaseSucceeded, ReasonCompleted)
}

func TestLocalModeIsPrivate(t *testing.T) {
	s := own(t)
	s.Submit("task", "", TaskSpec{})
	s.AwaitTask("task", PhaseSucceeded, ReasonCompleted)
	if !strings.Contains(s.Output(), "export KUBECONFIG="+s.Kubeconfig()) {
		t.Errorf("it printed:\n%s", s.Output())
	}
	for _, name := range []string{"kubeconfig", "credentials", "etcd", "run", "logs", "work"} {
		if info, err := os.Stat(filepath.Join(s.Dir, name)); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", name, info.Mode(), err)
		}
	}

	var descriptors []string
	for _, name := range []string{"etcd", "kube-apiserver", "collector", "manager", "worker"} {
		running, err := s.Processes(name)
		s.Must(err)
		process, err := procfs.NewProc(running[0].PID)
		s.Must(err)
		targets, err := process.FileDescriptorTargets()
		s.Must(err)
		descriptors = append(descriptors, targets...)
	}
	v4, err := os.ReadFile("/proc/net/tcp")
	s.Must(err)
	v6, _ := os.ReadFile("/proc/net/tcp6") // absent without IPv6
	const listening, loopback = "0A", "0100007F"
	var addresses []string
	for line := range strings.Lines(string(v4) + string(v6)) {
		socket := strings.Fields(line)
		if local, state, inode := socket[1], socket[3], socket[9]; state == listening && slices.Contains(descriptors, "socket:["+inode+"]") {
			addresses = append(addresses, strings.Split(local, ":")[0])
		}
	}
	if addresses = slices.Compact(addresses); !slices.Equal(addresses, []string{loopback}) {
		t.Errorf("listening on %v", addresses)
	}

	for _, request := range [][]string{{"create", "taskinstances"}, {"get", "secrets"}, {"create", "leases"}} {
		if output, _ := s.Kubectl("", append([]string{"auth", "can-i", "--as=porpoise-worker"}, request...)...); output != "no\n" {
			t.Errorf("may a worker %s? %s", request, output)
		}
	}
}

func TestLocalModeRefusesADirectoryThatIsNotFree(t *testing.T) {
	s, foreign := own(t), t.TempDir()
	precious := filepath.Join(foreign, "work", "thesis")
	s.Must(os.MkdirAll(precious, fs.ModePerm))
	for dir, says := range map[string]string{s.Dir: "another porpoise local is using", foreign: "was not made by porpoise local"} {
		if output, err := cluster.Command("porpoise", "local", "--dir", dir).CombinedOutput(); err == nil || !strings.Contains(string(output), says) {
			t.Errorf("%v: %s", err, output)
		}
	}
	for _, path := range []string{precious, s.Kubeconfig()} {
		_, err := os.Stat(path)
		s.Must(err)
	}
}
