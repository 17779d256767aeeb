package storm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/test/journal"
)

func second(n int) time.Time { return time.Date(2027, 1, 1, 0, 0, n, 0, time.UTC) }

// paced returns the record of a FireAll schedule that missed 100 times and ran them ten a second.
func paced() *Record {
	r := &Record{
		Fleet: Fleet{Schedules: 1, Period: time.Second, Slots: 8}, Failed: map[string]v1alpha1.Reason{},
		Schedules: []v1alpha1.Schedule{{
			ObjectMeta: metav1.ObjectMeta{Name: "job", CreationTimestamp: metav1.NewTime(second(0))},
			Spec:       v1alpha1.ScheduleSpec{Misfire: v1alpha1.Misfire{Policy: v1alpha1.MisfireFireAll}},
			Status:     v1alpha1.ScheduleStatus{Cursor: &metav1.Time{Time: second(100)}, Fires: v1alpha1.Fires{Started: 100}},
		}},
	}
	for n := 1; n <= 100; n++ {
		start := second(200).Add(time.Duration(n) * 100 * time.Millisecond)
		r.Runs = append(r.Runs, journal.Run{
			Task: fmt.Sprintf("job-20270101-00%02d%02d", n/60, n%60), Scheduled: second(n), Start: start, End: start.Add(time.Millisecond),
		})
	}
	return r
}

func TestCheckFindsEachBrokenPromise(t *testing.T) {
	outage := Outage{MissedFrom: second(0), MissedTo: second(101)}
	if _, broken := paced().Check(outage); len(broken) > 0 {
		t.Fatalf("a good record is faulted: %v", broken)
	}
	overlap := func(n int) func(*Record) {
		return func(r *Record) {
			for i := range n {
				r.Runs[i].End = second(300)
			}
		}
	}
	policy := func(p v1alpha1.MisfirePolicy) func(*Record) {
		return func(r *Record) { r.Schedules[0].Spec.Misfire.Policy = p }
	}
	for want, spoil := range map[string]func(*Record){
		"ran 2 times":            func(r *Record) { r.Runs = append(r.Runs, r.Runs[99]) },
		"neither ran nor":        func(r *Record) { r.Runs = r.Runs[1:] },
		"99 of 100 missed":       func(r *Record) { r.Runs = r.Runs[1:] },
		"never due":              func(r *Record) { r.Runs[0].Task = "job-20260101-000000" },
		"status counts":          func(r *Record) { r.Schedules[0].Status.Fires.Started++ },
		"failed with WorkerDied": func(r *Record) { r.Failed[r.Runs[0].Task] = v1alpha1.ReasonWorkerDied },
		"before an older":        func(r *Record) { r.Runs[0].Task, r.Runs[99].Task = r.Runs[99].Task, r.Runs[0].Task },
		"on a budget of 2":       overlap(2),
		"at once in 8 slots":     overlap(8),
		"(Skip): 100 of 100":     policy(v1alpha1.MisfireSkip),
		"(FireOnce): 100 of 100": policy(v1alpha1.MisfireFireOnce),
		"ran and is recorded": func(r *Record) {
			at := metav1.NewTime(second(5))
			r.Schedules[0].Status.Skipped = []v1alpha1.SkippedRange{{TimeRange: v1alpha1.TimeRange{From: at, To: at}}}
		},
		"100 late runs started": func(r *Record) {
			for i := range r.Runs {
				r.Runs[i].Start, r.Runs[i].End = second(200).Add(time.Duration(i)), time.Time{}
			}
		},
	} {
		record := paced()
		spoil(record)
		if _, broken := record.Check(outage); !slices.ContainsFunc(broken, func(s string) bool { return strings.Contains(s, want) }) {
			t.Errorf("no complaint says %q: %v", want, broken)
		}
	}
}
