package firing

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/lifecycle"
)

var t0 = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return t0.Add(time.Duration(n) * time.Second) }

// A world is one schedule with its runs, and a clock. Times are given in seconds after its creation.
type world struct {
	t        *testing.T
	schedule *Schedule
	Seen
	now     time.Time
	plan    Plan
	created int
	ran     []int
}

// newWorld has a schedule that fires every ten seconds with a threshold of 25.
func newWorld(t *testing.T, policy MisfirePolicy) *world {
	return &world{t: t, now: t0, schedule: &Schedule{
		ObjectMeta: metav1.ObjectMeta{Name: "job", UID: "job", Generation: 1, CreationTimestamp: metav1.NewTime(t0)},
		Spec: ScheduleSpec{
			Trigger: Trigger{Cron: "0/10 * * * * ?", TimeZone: "UTC"}, MaxActive: 8,
			Misfire:       Misfire{Policy: policy, Threshold: "25s", Limit: 1000},
			HistoryLimits: HistoryLimits{Succeeded: new(int32(3)), Failed: new(int32(10))},
		},
	}}
}

// carryOut makes the writes of one pass, or as many as given before a crash, and reports whether it made all.
func (w *world) carryOut(writes int) bool {
	plan := Decide(w.schedule, w.Seen, w.now)
	alive := func() bool { writes--; return writes >= 0 }
	for _, run := range plan.Withdraw {
		if !alive() {
			return false
		}
		run.Status = lifecycle.Withdraw(run, w.now)
	}
	for i, pending := range plan.Status.PendingRuns {
		if pending.UID != "" {
			continue
		}
		if !alive() {
			return false
		}
		run := NewRun(w.schedule, pending.ScheduledTime.Time)
		if slices.ContainsFunc(w.Runs, func(other *TaskInstance) bool { return other.Name == run.Name }) {
			w.t.Fatalf("%s exists already", run.Name)
		}
		w.created++
		run.UID = types.UID(fmt.Sprint(w.created))
		plan.Status.PendingRuns[i].UID, w.Runs = run.UID, append(w.Runs, run)
	}
	if !alive() {
		return false
	}
	w.schedule.Status, w.plan = plan.Status, plan
	for _, run := range slices.Concat(plan.Discard, plan.Expire) {
		if !alive() {
			return false
		}
		w.remove(run)
	}
	return true
}

func (w *world) remove(run *TaskInstance) {
	w.Runs = slices.DeleteFunc(w.Runs, func(other *TaskInstance) bool { return other == run })
}

// at moves the clock and lets the manager settle.
func (w *world) at(seconds int) *world {
	w.now = second(seconds)
	for range 3 {
		w.carryOut(1000)
	}
	return w
}

// afterOutage is at, for a manager that has been away since the clock last moved.
func (w *world) afterOutage(seconds int) *world {
	w.Outages.Recent = []Outage{{From: w.now, To: second(seconds)}}
	return w.at(seconds)
}

func (w *world) edit(seconds int, change func(*ScheduleSpec)) {
	change(&w.schedule.Spec)
	w.schedule.Generation++
	w.schedule.ManagedFields = []metav1.ManagedFieldsEntry{wrote(seconds, `{"f:spec":{"f:cron":{}}}`)}
}

func wrote(seconds int, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Time: &metav1.Time{Time: second(seconds)}, FieldsV1: metav1.NewFieldsV1(fields)}
}

// dispatch starts a recorded run if it can still start, and returns it.
func (w *world) dispatch(pending PendingRun) *TaskInstance {
	i := slices.IndexFunc(w.Runs, func(run *TaskInstance) bool { return run.UID == pending.UID && mayStart(run) })
	if i < 0 {
		return nil
	}
	run := w.Runs[i]
	run.Status = lifecycle.Open(run, "w", !pending.ScheduledTime.Time.Equal(w.plan.Live), w.now)
	w.ran = append(w.ran, int(pending.ScheduledTime.Sub(t0).Seconds()))
	return run
}

func (w *world) finish(run *TaskInstance, phase Phase) {
	run.Status, _ = lifecycle.Apply(run, lifecycle.Report{Worker: "w", Number: 1, Phase: phase, Reason: "Any", FinishTime: w.now}, w.now)
}

// drain runs all that is released, the live fire first, without moving the clock.
func (w *world) drain() *world {
	for len(w.schedule.Status.PendingRuns) > 0 {
		w.finish(w.dispatch(w.schedule.Status.PendingRuns[0]), PhaseSucceeded)
		w.at(int(w.now.Sub(t0).Seconds()))
	}
	return w
}

// expect checks the times that ran, in order, and the skipped ranges, written like "10-30 Misfire".
func (w *world) expect(ran []int, skipped ...string) {
	w.t.Helper()
	status := w.schedule.Status
	var got []string
	var count int64
	for _, r := range status.Skipped {
		got, count = append(got, fmt.Sprintf("%.0f-%.0f %s", r.From.Sub(t0).Seconds(), r.To.Sub(t0).Seconds(), r.Reason)), count+r.Count
	}
	if !slices.Equal(w.ran, ran) || !slices.Equal(got, skipped) || status.Fires.Started != int64(len(ran)) || status.Fires.Skipped != count {
		w.t.Errorf("ran %v and skipped %q, counted as %+v; want %v and %q", w.ran, got, status.Fires, ran, skipped)
	}
}

func (w *world) condition() metav1.Condition {
	return w.schedule.Status.Conditions[len(w.schedule.Status.Conditions)-1]
}
