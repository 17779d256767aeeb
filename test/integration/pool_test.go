package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/test/journal"
)

func TestAFullPoolQueuesByPriorityThenAgeAndSaysSo(t *testing.T) {
	s := space(t)
	s.Apply("ExecutorPool", "one", "{slots: 1}")
	s.Submit("blocker", journal.Gate, TaskSpec{Pool: "one"})
	s.AwaitStart("blocker")
	for _, task := range []struct {
		name     string
		priority int32
	}{{"low", -1}, {"z-old", 0}, {"a-young", 0}, {"high", 5}, {"raised", -5}} {
		s.Submit(task.name, "", TaskSpec{Pool: "one", Priority: task.priority})
	}
	s.Run("patch", "ti", "raised", "--type=merge", "-p", `{"spec":{"priority":9}}`)
	s.Submit("elsewhere", "", TaskSpec{})
	s.AwaitTask("elsewhere", PhaseSucceeded, ReasonCompleted)
	s.AwaitTask("low", PhasePending, ReasonPoolFull)
	s.AwaitPool("one", func(p ExecutorPoolStatus) bool { return p.Running == 1 && p.Queued == 5 && p.Workers == 1 })
	s.OpenGate()
	s.AwaitTask("low", PhaseSucceeded, ReasonCompleted)
	if diff := cmp.Diff(strings.Fields("blocker elsewhere raised high z-old a-young low"), s.Runs().Tasks()); diff != "" {
		t.Error(diff)
	}
}

func TestWorkersGrowToThePoolsSlotsAndNoFurther(t *testing.T) {
	s := space(t)
	s.Apply("ExecutorPool", "default", "{slots: 5, slotsPerWorker: 2, minWorkers: 0}")
	for i := range 40 {
		s.Submit(fmt.Sprint("task-", i), journal.Gate, TaskSpec{})
	}
	s.Until("five have started", func() bool { return len(s.Runs()) >= 5 })
	s.AwaitPool("default", func(p ExecutorPoolStatus) bool { return p.Workers == 3 && p.Running == 5 && p.Queued == 35 })
	s.OpenGate()
	s.AwaitPool("default", func(p ExecutorPoolStatus) bool { return p.Running+p.Queued == 0 })
	if runs := s.Runs(); len(runs) != 40 || runs.Peak() != 5 {
		t.Errorf("%d runs, %d at once", len(runs), runs.Peak())
	}
}

func TestADeletedTaskHoldsItsSlotUntilItIsDead(t *testing.T) {
	for name, slots := range map[string]int{"on the same worker": 1, "on a worker that drains": 2} {
		t.Run(name, func(t *testing.T) {
			s := space(t)
			s.Apply("ExecutorPool", "default", fmt.Sprintf("{slots: %d}", slots))
			s.Submit("deleted", "trap 'sleep 3; note end; exit' TERM; while :; do sleep 0.05 & wait; done", TaskSpec{})
			s.AwaitTask("deleted", PhaseRunning, ReasonRunning)
			s.Apply("ExecutorPool", "default", "{slots: 1}")
			s.AwaitPool("default", func(p ExecutorPoolStatus) bool { return p.Workers == 1 })
			s.Submit("next", "", TaskSpec{})
			s.Run("delete", "ti", "deleted")
			s.AwaitTask("next", PhaseSucceeded, ReasonCompleted)
			if runs := s.Runs(); len(runs) != 2 || runs[0].End.IsZero() || runs.Peak() != 1 {
				t.Errorf("runs: %+v", runs)
			}
		})
	}
}

func TestATaskWaitsForItsPool(t *testing.T) {
	s := space(t)
	s.Submit("early", "", TaskSpec{Pool: "later"})
	if status := s.AwaitTask("early", PhasePending, ReasonPoolNotFound); !strings.Contains(status.Message, `"later"`) {
		t.Errorf("the message is %q", status.Message)
	}
	s.Apply("ExecutorPool", "later", "{}")
	s.AwaitTask("early", PhaseSucceeded, ReasonCompleted)
}

func TestAUsersDefaultPoolTakesOverAndTheOldWorkerDrains(t *testing.T) {
	s := space(t)
	s.Submit("long", journal.Gate, TaskSpec{})
	old := s.AwaitTask("long", PhaseRunning, ReasonRunning).Worker
	s.Must(s.TryApply("ExecutorPool", "default", "{slots: 2}", "--server-side"))
	s.Until("the old worker drains", func() bool { return strings.Contains(s.Run("get", "lease", old, "-o", "yaml"), "state: Draining") })
	s.Submit("short", "", TaskSpec{})
	if worker := s.AwaitTask("short", PhaseSucceeded, ReasonCompleted).Attempts[0].Worker; worker == old {
		t.Error("a draining worker got new work")
	}
	s.OpenGate()
	s.AwaitTask("long", PhaseSucceeded, ReasonCompleted)
	s.Until("the old worker is gone", func() bool { return !strings.Contains(s.Run("get", "leases"), old) })
}

func TestADefaultPoolMayFollowItsTaskInOneManifest(t *testing.T) {
	s := space(t)
	_, err := s.Kubectl(`---
{apiVersion: porpoise.dev/v1alpha1, kind: TaskInstance, metadata: {name: first}, spec: {shell: {script: "true"}}}
---
{apiVersion: porpoise.dev/v1alpha1, kind: ExecutorPool, metadata: {name: default}, spec: {slots: 1}}`, "apply", "-n", s.Namespace, "-f", "-")
	s.Must(err)
	s.AwaitTask("first", PhaseSucceeded, ReasonCompleted)
}

func TestADeletedPoolDrainsUpToItsTimeout(t *testing.T) {
	s := space(t)
	s.Apply("ExecutorPool", "doomed", "{drainTimeout: 1s}")
	s.Submit("endless", journal.Gate, TaskSpec{Pool: "doomed"})
	run := s.AwaitStart("endless")
	s.Run("delete", "pool", "doomed")
	if s.AwaitTask("endless", PhaseFailed, ReasonWorkerDied); run.Alive() {
		t.Error("the script is still running")
	}
	s.Until("no worker is left", func() bool {
		leases, err := s.Leases(s.Namespace).List(t.Context(), metav1.ListOptions{})
		return err == nil && len(leases.Items) == 0
	})
}
