package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/test/cluster"
	"porpoise.dev/porpoise/test/journal"
)

// everySecond applies a schedule whose runs write to the journal. The fields are YAML to add to its spec.
func everySecond(s *cluster.Space, name, script string, task TaskSpec, fields string) {
	s.T.Helper()
	template, err := json.Marshal(s.Journal.Around(script, task))
	s.Must(err)
	s.Apply("Schedule", name, fmt.Sprintf(`{cron: "* * * * * ?", taskTemplate: {spec: %s}, %s}`, template, fields))
}

func patchSchedule(s *cluster.Space, name, spec string) {
	s.T.Helper()
	s.Run("patch", "psch", name, "--type=merge", "-p", `{"spec":`+spec+`}`)
}

const (
	cancelAll = `{"skipUntil":"2999-01-01T00:00:00Z"}`
	patient   = "misfire: {threshold: 1h}"
)

func TestEachTimeRunsOnceAndHistoryIsBounded(t *testing.T) {
	s := space(t)
	name, created := strings.Repeat("n", 63), time.Now()
	everySecond(s, name, "", TaskSpec{}, "historyLimits: {succeeded: 2}")
	s.AwaitSchedule(name, func(status ScheduleStatus) bool { return status.Fires.Started >= 5 && status.Fires.Waiting == 0 })
	patchSchedule(s, name, cancelAll)
	status := s.AwaitSchedule(name, func(ScheduleStatus) bool { return true })
	s.Until("two runs are left and all have ended", func() bool {
		return len(s.AllTasks()) == 2 && len(s.Runs().Where(func(r journal.Run) bool { return !r.End.IsZero() })) == int(status.Fires.Started)
	})
	seen := map[time.Time]bool{}
	for _, run := range s.Runs() {
		if seen[run.Scheduled] || run.Start.Before(run.Scheduled) || run.Scheduled.Before(created) {
			t.Errorf("%+v is doubled, early or from before the schedule", run)
		}
		seen[run.Scheduled] = true
	}
	if run := s.AllTasks()[0]; run.Labels[ScheduleLabel] != name || !seen[run.Spec.ScheduledTime.UTC()] {
		t.Errorf("a run has labels %v and time %s", run.Labels, run.Spec.ScheduledTime)
	}
}

func TestRunsThatVanishAtOnceAreStillCounted(t *testing.T) {
	s := space(t)
	everySecond(s, "job", "", TaskSpec{TTLAfterFinished: "0s"}, patient)
	status := s.AwaitSchedule("job", func(status ScheduleStatus) bool { return status.Fires.Started >= 4 || status.Fires.Skipped > 0 })
	if status.Fires.Skipped > 0 {
		t.Errorf("status is %+v", status)
	}
}

func TestMaxActiveHoldsLaterTimesAndSkipUntilCancelsThem(t *testing.T) {
	s := space(t)
	everySecond(s, "job", journal.Gate, TaskSpec{}, "maxActive: 2, "+patient)
	status := s.AwaitSchedule("job", func(status ScheduleStatus) bool { return status.Fires.Started == 2 && status.Fires.Waiting >= 3 })
	if tasks := s.AllTasks(); len(tasks) != 2 || status.Conditions[0].Reason != string(ReasonAtMaxActive) {
		t.Errorf("%d runs exist; status is %+v", len(tasks), status)
	}
	cancelled := status.Waiting[len(status.Waiting)-1].To
	patchSchedule(s, "job", fmt.Sprintf(`{"skipUntil":%q}`, cancelled.Format(time.RFC3339)))
	s.AwaitSchedule("job", func(now ScheduleStatus) bool {
		return now.Fires.Skipped == status.Fires.Waiting && now.Skipped[0].Reason == SkipCancelled
	})
	s.OpenGate()
	s.Until("later times have run", func() bool { return len(s.Runs()) >= 5 })
	if runs := s.Runs(); runs.Peak() != 2 || len(runs.Where(func(r journal.Run) bool { return !r.Scheduled.After(cancelled.Time) })) != 2 {
		t.Errorf("runs: %+v", runs)
	}
}

func TestABacklogIsACursorAndAnEditClearsIt(t *testing.T) {
	s := space(t)
	everySecond(s, "job", "", TaskSpec{Pool: "missing"}, patient)
	s.AwaitSchedule("job", func(status ScheduleStatus) bool { return status.Fires.Waiting >= 6 })
	pending, err := s.Tasks(s.Namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Pending"})
	if s.Must(err); len(pending.Items) > 2 {
		t.Errorf("%d runs are pending", len(pending.Items))
	}
	edited := time.Now()
	patchSchedule(s, "job", `{"cron":"0/2 * * * * ?"}`)
	s.AwaitSchedule("job", func(status ScheduleStatus) bool { return status.Fires.Skipped > 0 })
	s.Apply("ExecutorPool", "missing", "{}")
	status := s.AwaitSchedule("job", func(status ScheduleStatus) bool { return status.Fires.Started >= 2 })
	if len(status.Skipped) != 1 || status.Skipped[0].Reason != SkipEdited || status.Skipped[0].Count != status.Fires.Skipped || status.Fires.Skipped < 6 {
		t.Errorf("status is %+v", status)
	}
	if early := s.Runs().Where(func(r journal.Run) bool { return r.Scheduled.Before(edited) }); len(early) > 0 {
		t.Errorf("ran from the past: %+v", early)
	}
}

func TestABusyPoolDropsNoNewestTimeEvenUnderSkip(t *testing.T) {
	s := space(t)
	s.Apply("ExecutorPool", "default", "{slots: 1}")
	s.Submit("blocker", journal.Gate, TaskSpec{})
	s.AwaitStart("blocker")
	due := time.Now().UTC().Add(5 * time.Second)
	s.Apply("Schedule", "job", fmt.Sprintf(`{cron: %q, misfire: {policy: Skip, threshold: 1s}, taskTemplate: {spec: {shell: {script: "true"}}}}`, due.Format("5 4 15 * * ?")))
	run := "job" + due.Format("-20060102-150405")
	s.AwaitTask(run, PhasePending, ReasonPoolFull)
	s.OpenGate()
	s.AwaitTask(run, PhaseSucceeded, ReasonCompleted)
}

func TestABadScheduleStallsAlone(t *testing.T) {
	s := space(t)
	const template = `taskTemplate: {spec: {shell: {script: "true"}}}`
	s.Apply("Schedule", "cron", `{cron: "0 0 25 * * ?", `+template+`}`)
	s.Apply("Schedule", "zone", `{cron: "* * * * *", timeZone: Mars/Olympus, `+template+`}`)
	everySecond(s, "good", "", TaskSpec{}, "")
	for name, says := range map[string]string{"cron": `spec.cron: hour "25"`, "zone": `spec.timeZone: "Mars/Olympus"`} {
		s.Run("wait", "--for=condition=Stalled", "psch/"+name)
		if table := s.Run("get", "psch", name, "-o", "wide"); !strings.Contains(table, says) {
			t.Errorf("kubectl does not say %s:\n%s", says, table)
		}
	}
	s.AwaitSchedule("good", func(status ScheduleStatus) bool { return status.Fires.Started >= 2 })
}

func TestARunThatCannotBeMadeStallsItsSchedule(t *testing.T) {
	s := space(t)
	due := time.Now().UTC().Add(5 * time.Second)
	name := "job" + due.Format("-20060102-150405")
	s.Submit(name, "", TaskSpec{})
	s.Apply("Schedule", "job", fmt.Sprintf(`{cron: %q, taskTemplate: {spec: {shell: {script: "true"}}}}`, due.Format("5 4 15 * * ?")))
	s.AwaitSchedule("job", func(status ScheduleStatus) bool {
		return status.Fires.Waiting == 1 && status.Conditions[0].Reason == string(ReasonRunRefused)
	})
	s.Run("delete", "ti", name)
	s.AwaitSchedule("job", func(status ScheduleStatus) bool { return status.Fires.Started == 1 && len(status.Conditions) == 1 })
}

func TestDeletingAScheduleCollectsAndKillsItsRuns(t *testing.T) {
	s := space(t)
	everySecond(s, "job", journal.Gate, TaskSpec{}, "")
	s.Until("two runs have started", func() bool { return len(s.Runs()) >= 2 })
	s.Run("delete", "psch", "job")
	s.Until("its runs are gone and dead", func() bool { return len(s.AllTasks()) == 0 && len(s.Runs().Where(journal.Run.Alive)) == 0 })
}
