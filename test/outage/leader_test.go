package outage

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/test/cluster"
	"porpoise.dev/porpoise/test/journal"
	"porpoise.dev/porpoise/test/storm"
)

func standby(s *cluster.Space, identity string) *exec.Cmd {
	s.T.Helper()
	manager, err := s.Standby(identity)
	s.Must(err)
	s.T.Cleanup(func() { _ = errors.Join(manager.Process.Kill(), manager.Wait()) })
	return manager
}

func TestSlotsHoldAcrossChangesOfLeader(t *testing.T) {
	s := own(t)
	s.Apply("ExecutorPool", "default", "{slots: 3}")
	s.Submit("long", journal.Gate, TaskSpec{})
	s.AwaitStart("long")
	second := standby(s, "second")
	const count = 120
	for i := range count {
		s.Submit(fmt.Sprint("task-", i), "sleep 0.1", TaskSpec{})
	}
	s.Must(s.Crash("manager"))
	s.Must(s.AwaitLog("second", "Leading"))
	standby(s, "third")
	s.Must(errors.Join(second.Process.Signal(syscall.SIGTERM), second.Wait()))
	lease, err := s.Leases("porpoise-system").Get(t.Context(), "porpoise-manager", metav1.GetOptions{})
	if s.Must(err); *lease.Spec.HolderIdentity == "second" {
		t.Error("a manager that was asked to stop kept its Lease")
	}
	s.OpenGate()
	s.Submit("last", "", TaskSpec{Priority: -1})
	s.AwaitTask("last", PhaseSucceeded, ReasonCompleted)
	for _, task := range s.AllTasks() {
		if s.AwaitTask(task.Name, PhaseSucceeded, ReasonCompleted); len(s.Runs().Of(task.Name)) != 1 {
			t.Errorf("%s ran %d times", task.Name, len(s.Runs().Of(task.Name)))
		}
	}
	if runs := s.Runs(); len(runs) != count+2 || runs.Peak() != 3 {
		t.Errorf("%d runs, %d at once", len(runs), runs.Peak())
	}
}

func TestAFrozenLeaderThawsHarmlessly(t *testing.T) {
	for name, replaced := range map[string]bool{"after another has taken over": true, "with nobody to take over": false} {
		t.Run(name, func(t *testing.T) {
			s := own(t)
			fleet := launch(s)
			s.Must(s.Signal("manager", syscall.SIGSTOP))
			outage := storm.Outage{MissedFrom: time.Now().Add(fleet.Period)}
			time.Sleep(6 * time.Second)
			if outage.MissedTo = time.Now(); replaced {
				standby(s, "second")
				s.Must(s.AwaitLog("second", "Leading"))
				time.Sleep(5 * time.Second) // long enough for runs to finish and be cleaned up
			}
			s.Must(s.Signal("manager", syscall.SIGCONT))
			s.Must(s.AwaitLog("manager", "Starting afresh"))
			judge(s, fleet, outage)
		})
	}
}

func TestSkipUntilSetWithoutAManagerCancelsTheBacklog(t *testing.T) {
	s := own(t)
	// With the only slot taken, the manager dies with two runs recorded and ready to go.
	s.Apply("ExecutorPool", "default", "{slots: 1}")
	s.Submit("blocker", journal.Gate, TaskSpec{})
	s.AwaitStart("blocker")
	_, err := s.Schedules(s.Namespace).Create(t.Context(), &Schedule{ObjectMeta: metav1.ObjectMeta{Name: "job"}, Spec: ScheduleSpec{
		Trigger: Trigger{Cron: "* * * * * ?"}, Misfire: Misfire{Policy: MisfireFireAll},
		TaskTemplate: TaskTemplate{Spec: s.Journal.Around("", TaskSpec{})},
	}}, metav1.CreateOptions{})
	s.Must(err)
	s.AwaitSchedule("job", func(status ScheduleStatus) bool { return len(status.PendingRuns) == 2 })
	s.Must(s.Crash("manager"))
	s.OpenGate()
	s.AwaitTask("blocker", PhaseSucceeded, ReasonCompleted)
	before, until := len(s.Runs()), time.Now()
	s.Run("patch", "psch", "job", "--type=merge", "-p", fmt.Sprintf(`{"spec":{"skipUntil":%q}}`, until.Format(time.RFC3339)))
	s.Must(s.Release())
	s.Until("the schedule runs again", func() bool { return len(s.Runs()) >= before+3 })
	for _, run := range s.Runs()[before:] {
		if !run.Scheduled.After(until) {
			t.Errorf("%s ran though it was cancelled", run.Task)
		}
	}
}
