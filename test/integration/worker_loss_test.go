package integration

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/test/cluster"
	"porpoise.dev/porpoise/test/journal"
)

func attemptsOf(s *cluster.Space, names ...string) map[string]int {
	attempts := map[string]int{}
	for _, name := range names {
		attempts[name] = len(s.Runs().Of(name))
	}
	return attempts
}

func TestADeadWorkersTasksFollowTheirSpec(t *testing.T) {
	s := space(t)
	// A later attempt fails if it finds the first one alive.
	const script = `[ "$PORPOISE_ATTEMPT" = 1 ] || { ! kill -0 "$(cat "$journal.$PORPOISE_TASK")"; exit; }
		(setsid sleep 600 & echo $! > "$journal.$PORPOISE_TASK"); sleep 600`
	s.Submit("plain", script, TaskSpec{})
	s.Submit("retried", script, TaskSpec{Retry: &Retry{Limit: 1, Interval: "0s"}})
	s.Submit("rerun", script, TaskSpec{OnWorkerLoss: WorkerLossRerunIfDead})
	names := []string{"plain", "retried", "rerun"}
	for _, name := range names {
		s.AwaitTask(name, PhaseRunning, ReasonRunning)
	}
	s.Must(s.WorkerOf("plain").Signal(syscall.SIGKILL))

	if s.AwaitTask("plain", PhaseFailed, ReasonWorkerDied); s.Runs().Of("plain")[0].Alive() {
		t.Error("the script outlived the proof of its death")
	}
	retried, rerun := s.AwaitTask("retried", PhaseSucceeded, ReasonCompleted), s.AwaitTask("rerun", PhaseSucceeded, ReasonCompleted)
	if diff := cmp.Diff(map[string]int{"plain": 1, "retried": 2, "rerun": 2}, attemptsOf(s, names...)); diff != "" || retried.Retries != 1 || rerun.Retries != 0 {
		t.Errorf("retries used: %d and %d; attempts: %s", retried.Retries, rerun.Retries, diff)
	}
}

func TestASilentWorkerCausesNoSurpriseRerun(t *testing.T) {
	s := space(t)
	s.Apply("ExecutorPool", "default", "{lostAfter: 12s}")
	const script = `[ "$PORPOISE_ATTEMPT" != 1 ] || sleep 600`
	s.Submit("cautious", script, TaskSpec{Retry: &Retry{Limit: 3, Interval: "0s"}, OnWorkerLoss: WorkerLossRerunIfDead})
	s.Submit("bold", script, TaskSpec{OnWorkerLoss: WorkerLossRerun})
	first := journal.Runs{s.AwaitStart("cautious"), s.AwaitStart("bold")}
	worker := s.WorkerOf("cautious")
	s.Must(worker.Signal(syscall.SIGSTOP))
	s.Submit("unheard", "", TaskSpec{}) // reaches the frozen worker's connection, and must not start when it thaws

	s.AwaitTask("cautious", PhaseFailed, ReasonWorkerLost)
	s.AwaitTask("unheard", PhaseFailed, ReasonWorkerLost)
	s.AwaitTask("bold", PhaseSucceeded, ReasonCompleted)
	if !first[0].Alive() || !first[1].Alive() {
		t.Fatal("the first attempts ended while their worker was frozen")
	}
	s.Must(worker.Signal(syscall.SIGCONT))
	s.Until("the worker has killed its old attempts", func() bool { return !first[0].Alive() && !first[1].Alive() })
	time.Sleep(time.Second)
	s.AwaitTask("cautious", PhaseFailed, ReasonWorkerLost)
	if diff := cmp.Diff(map[string]int{"cautious": 1, "bold": 2, "unheard": 0}, attemptsOf(s, "cautious", "bold", "unheard")); diff != "" {
		t.Error(diff)
	}
}

func TestASecondProcessCannotBeTheSameWorker(t *testing.T) {
	s := space(t)
	s.Submit("once", journal.Gate, TaskSpec{})
	name := s.AwaitTask("once", PhaseRunning, ReasonRunning).Worker
	output, err := cluster.Command("worker", "--kubeconfig", s.Kubeconfig(), s.Namespace, name).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "another process has been this worker") || len(s.Runs()) != 1 {
		t.Errorf("%v: %s; runs %+v", err, output, s.Runs())
	}
}
