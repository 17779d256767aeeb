package integration

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/test/journal"
)

func TestAScriptGetsItsParamsAndGivesOutputs(t *testing.T) {
	s := space(t)
	s.Apply("TaskInstance", "env", `
  scheduledTime: "2027-01-31T10:00:00+08:00"
  params: {text: '$(exit 1) "$HOME" é'}
  shell:
    script: |
      env | grep -E '^(text|PORPOISE_(TASK|ATTEMPT|SCHEDULED_TIME)|KUBE.*)=' > "$PORPOISE_OUTPUTS"`)
	status := s.AwaitTask("env", PhaseSucceeded, ReasonCompleted)
	want := map[string]string{"text": `$(exit 1) "$HOME" é`, "PORPOISE_TASK": "env", "PORPOISE_ATTEMPT": "1", "PORPOISE_SCHEDULED_TIME": "2027-01-31T02:00:00Z"}
	if diff := cmp.Diff(want, status.Outputs); diff != "" {
		t.Error(diff)
	}
	if a := status.Attempts[0]; a.StartTime.Before(&a.DispatchTime) || !a.StartTime.Before(a.FinishTime) || *a.ExitCode != 0 || status.Worker != "" {
		t.Errorf("status is %+v", status)
	}
}

func TestAFailureKeepsItsExitCodeAndLog(t *testing.T) {
	s := space(t)
	s.Submit("fails", "echo out; echo err >&2; exit 42", TaskSpec{})
	if status := s.AwaitTask("fails", PhaseFailed, ReasonNonZeroExit); *status.Attempts[0].ExitCode != 42 || status.LogTail != "out\nerr\n" {
		t.Errorf("status is %+v", status)
	}
}

func TestGigabytesOfOutputHarmNothing(t *testing.T) {
	s := space(t)
	s.Submit("loud", `head -c 2G /dev/zero; head -c 1M /dev/urandom; echo last words
		for pid in $PPID $(cut -d' ' -f4 /proc/$PPID/stat); do [ "$(awk '/VmHWM/ {print $2}' /proc/$pid/status)" -lt 100000 ]; done
		exit 9`, TaskSpec{})
	status := s.AwaitTask("loud", PhaseFailed, ReasonNonZeroExit)
	if *status.Attempts[0].ExitCode != 9 {
		t.Error("the worker or its reaper grew past 100 MB")
	}
	if log := status.LogTail; len(log) > 4096 || !utf8.ValidString(log) || !strings.HasSuffix(log, "last words\n") {
		t.Errorf("the tail has %d bytes: %q", len(log), log)
	}
}

func TestTheLargestTaskRuns(t *testing.T) {
	s := space(t)
	const script = `printf 'size=%04090d' "${#a}" > "$PORPOISE_OUTPUTS" #`
	spec := TaskSpec{Shell: &Shell{Script: script + strings.Repeat("世", 131072-len(script))}, Params: map[string]ParamValue{}}
	for _, name := range strings.Fields("a b c d e f g h") {
		spec.Params[name] = ParamValue(strings.Repeat("x", 16384))
	}
	_, err := s.Tasks(s.Namespace).Create(t.Context(), &TaskInstance{ObjectMeta: metav1.ObjectMeta{Name: "large"}, Spec: spec}, metav1.CreateOptions{})
	s.Must(err)
	if size := s.AwaitTask("large", PhaseSucceeded, ReasonCompleted).Outputs["size"]; strings.TrimLeft(size, "0") != "16384" {
		t.Errorf("the script saw %s characters", size)
	}
}

func TestRetriesBackOff(t *testing.T) {
	s := space(t)
	s.Submit("flaky", "false", TaskSpec{Retry: &Retry{Limit: 2, Interval: "500ms", Backoff: 2}})
	s.AwaitTask("flaky", PhaseFailed, ReasonNonZeroExit)
	runs := s.Runs()
	if len(runs) != 3 || runs[2].Attempt != 3 || runs[1].Start.Sub(runs[0].Start) < 500*time.Millisecond || runs[2].Start.Sub(runs[1].Start) < time.Second {
		t.Errorf("runs: %+v", runs)
	}
}

func TestATimeoutFailsAndFollowsRetry(t *testing.T) {
	s := space(t)
	s.Submit("slow", "sleep 600", TaskSpec{Timeout: "2s", Retry: &Retry{Limit: 1, Interval: "0s"}})
	s.AwaitTask("slow", PhaseFailed, ReasonTimedOut)
	if runs := s.Runs(); len(runs) != 2 || runs[0].Alive() || runs[1].Alive() {
		t.Errorf("runs: %+v", runs)
	}
}

func TestKill(t *testing.T) {
	s := space(t)
	s.Submit("stubborn", "trap '' TERM; "+journal.Gate, TaskSpec{Retry: &Retry{Limit: 3, Interval: "0s"}})
	s.Submit("waiting", "", TaskSpec{Delay: "1h"})
	s.Submit("stillborn", "", TaskSpec{State: StateKill})
	s.AwaitTask("stubborn", PhaseRunning, ReasonRunning)
	s.Steer("stubborn", StateKill)
	s.Steer("waiting", StateKill)
	s.AwaitTask("stubborn", PhaseRunning, ReasonKilling)
	s.Steer("stubborn", "") // too late
	for _, name := range []string{"stubborn", "waiting", "stillborn"} {
		s.AwaitTask(name, PhaseKilled, ReasonKilled)
	}
	if runs := s.Runs(); len(runs) != 1 || runs[0].Alive() {
		t.Errorf("runs: %+v", runs)
	}
}

func TestPauseFreezesTheProcessAndItsTimeout(t *testing.T) {
	s := space(t)
	s.Submit("frozen", journal.Gate, TaskSpec{Timeout: "5s"})
	s.Submit("held", "", TaskSpec{State: StatePause})
	s.AwaitStart("frozen")
	s.Steer("frozen", StatePause)
	s.AwaitTask("frozen", PhasePaused, ReasonFrozen)
	s.AwaitTask("held", PhasePaused, ReasonHeld)
	s.OpenGate()
	time.Sleep(6 * time.Second)
	if runs := s.Runs(); len(runs) != 1 || !runs[0].End.IsZero() {
		t.Errorf("while paused: %+v", runs)
	}
	for _, name := range []string{"frozen", "held"} {
		s.Steer(name, "")
		s.AwaitTask(name, PhaseSucceeded, ReasonCompleted)
	}
	if diff := cmp.Diff([]string{"frozen", "held"}, s.Runs().Tasks()); diff != "" {
		t.Error(diff)
	}
}

func TestDelay(t *testing.T) {
	s := space(t)
	created := time.Now()
	s.Submit("later", "", TaskSpec{Delay: "2s"})
	if waited := s.AwaitStart("later").Start.Sub(created); waited < 2*time.Second {
		t.Errorf("started after %s", waited)
	}
}

func TestADryRunValidatesAndRunsNothing(t *testing.T) {
	s := space(t)
	s.Submit("good", "", TaskSpec{DryRun: true})
	s.Apply("TaskInstance", "bad", `{dryRun: true, shell: {script: "#!/no/such/shell"}}`)
	if status := s.AwaitTask("bad", PhaseFailed, ReasonInvalidTask); !strings.Contains(status.Message, "/no/such/shell") {
		t.Errorf("the message is %q", status.Message)
	}
	if status := s.AwaitTask("good", PhaseSucceeded, ReasonDryRun); len(status.Attempts) != 1 || len(s.Runs()) > 0 {
		t.Errorf("status %+v, runs %+v", status, s.Runs())
	}
}

func TestFinishedIsFinal(t *testing.T) {
	s := space(t)
	s.Submit("done", "", TaskSpec{})
	s.AwaitTask("done", PhaseSucceeded, ReasonCompleted)
	s.Steer("done", StateKill)
	s.Until("the edit is observed", func() bool { return s.Task("done").Status.ObservedGeneration == 2 })
	if err := s.WriteTaskStatus(t.Context(), s.Task("done"), TaskStatus{Phase: PhasePending}); !apierrors.IsInvalid(err) {
		t.Errorf("reopening the task gave %v", err)
	}
	s.AwaitTask("done", PhaseSucceeded, ReasonCompleted)
}

func TestOnlyATimeToLiveDeletesATask(t *testing.T) {
	s := space(t)
	s.Submit("kept", "", TaskSpec{})
	s.AwaitTask("kept", PhaseSucceeded, ReasonCompleted)
	s.Submit("fleeting", "", TaskSpec{TTLAfterFinished: "1s"})
	s.Until("one task is left", func() bool { return len(s.AllTasks()) == 1 })
	if diff := cmp.Diff([]string{"kept", "fleeting"}, s.Runs().Tasks()); diff != "" || s.AllTasks()[0].Name != "kept" {
		t.Errorf("%s is left; runs: %s", s.AllTasks()[0].Name, diff)
	}
}
