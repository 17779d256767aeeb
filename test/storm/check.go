package storm

import (
	"fmt"
	"slices"
	"time"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/test/journal"
)

const (
	// Rate is the promised limit on late starts in a second.
	Rate = 20
	// startLag allows for the varying time from a dispatch to the script's first line on a busy machine.
	startLag = time.Second
)

// A Record is what became of a fleet.
type Record struct {
	Fleet
	Schedules []v1alpha1.Schedule
	Runs      journal.Runs
	// Failed holds the reason of each run that did not succeed.
	Failed map[string]v1alpha1.Reason
	// End is when the remaining times began to be cancelled.
	End time.Time
}

// An Outage says what a record should show.
type Outage struct {
	// MissedFrom and MissedTo enclose times that were certainly missed.
	MissedFrom, MissedTo time.Time
	// KilledWorkers allows runs to have failed with WorkerDied, perhaps before their first line.
	KilledWorkers bool
}

func (o Outage) missed(at time.Time) bool { return at.After(o.MissedFrom) && at.Before(o.MissedTo) }

// Late returns the runs that were dispatched after their schedule's next time had come due.
func (r *Record) Late() journal.Runs {
	return r.Runs.Where(func(run journal.Run) bool { return run.Start.Sub(run.Scheduled) > r.Period+startLag })
}

// A Tally counts the times that were due before the end. Due comes from the calendar, Ran and RanMissed
// from the journal, and Skipped from the schedules' status.
type Tally struct {
	Schedules, Due, Ran, Skipped, Missed, RanMissed int
}

// Check returns a tally for each policy, and every broken promise.
func (r *Record) Check(outage Outage) (tallies map[v1alpha1.MisfirePolicy]Tally, broken []string) {
	starts := map[string][]time.Time{}
	for _, run := range r.Runs {
		starts[run.Task] = append(starts[run.Task], run.Start)
	}
	for name, reason := range r.Failed {
		if reason != v1alpha1.ReasonWorkerDied || !outage.KilledWorkers {
			broken = append(broken, fmt.Sprintf("%s failed with %s", name, reason))
		}
	}

	tallies = map[v1alpha1.MisfirePolicy]Tally{}
	for _, schedule := range r.Schedules {
		tally := tallies[schedule.Spec.Misfire.Policy]
		for _, problem := range r.checkSchedule(&schedule, starts, outage, &tally) {
			broken = append(broken, fmt.Sprintf("%s (%s): %s", schedule.Name, schedule.Spec.Misfire.Policy, problem))
		}
		tallies[schedule.Spec.Misfire.Policy] = tally
	}
	for name := range starts {
		broken = append(broken, fmt.Sprintf("%s ran though it was never due", name))
	}

	const window = 3 * time.Second
	if len(r.Schedules) != r.Fleet.Schedules {
		broken = append(broken, fmt.Sprintf("%d of %d schedules are left", len(r.Schedules), r.Fleet.Schedules))
	}
	if peak := r.Runs.Peak(); peak > int(r.Slots) {
		broken = append(broken, fmt.Sprintf("%d tasks ran at once in %d slots", peak, r.Slots))
	}
	if peak := r.Late().Peak(); peak > r.Budget() {
		broken = append(broken, fmt.Sprintf("%d late runs ran at once on a budget of %d slots", peak, r.Budget()))
	}
	if most := r.Late().MostStarts(window); most > int(Rate*(window+startLag).Seconds()) {
		broken = append(broken, fmt.Sprintf("%d late runs started within %s, at a limit of %d a second", most, window, Rate))
	}
	return tallies, broken
}

// checkSchedule walks a schedule's due times, removing each from starts.
func (r *Record) checkSchedule(schedule *v1alpha1.Schedule, starts map[string][]time.Time, outage Outage, tally *Tally) (problems []string) {
	status := schedule.Status
	var due, started, missed, startedMissed int
	var lastMissedStart time.Time
	for at := schedule.CreationTimestamp.Truncate(r.Period).Add(r.Period); !at.After(status.Cursor.Time); at = at.Add(r.Period) {
		name := schedule.Name + at.UTC().Format("-20060102-150405")
		ran := starts[name]
		delete(starts, name)
		dispatched := len(ran) > 0 || r.Failed[name] != ""
		skipped := slices.ContainsFunc(status.Skipped, func(s v1alpha1.SkippedRange) bool { return !at.Before(s.From.Time) && !at.After(s.To.Time) })
		switch {
		case len(ran) > 1:
			problems = append(problems, fmt.Sprintf("%s ran %d times", name, len(ran)))
		case dispatched && skipped:
			problems = append(problems, name+" ran and is recorded as skipped")
		case !dispatched && !skipped:
			problems = append(problems, name+" neither ran nor is recorded as skipped")
		}
		due++
		if at.Add(r.Period).Before(r.End) {
			tally.Due, tally.Ran = tally.Due+1, tally.Ran+len(ran)
			if skipped {
				tally.Skipped++
			}
		}
		if dispatched {
			started++
		}
		if !outage.missed(at) {
			continue
		}
		if missed++; dispatched {
			startedMissed++
		}
		if len(ran) > 0 {
			if ran[0].Add(startLag).Before(lastMissedStart) {
				problems = append(problems, name+" ran before an older missed time")
			}
			lastMissedStart = ran[0]
		}
	}

	if want := (v1alpha1.Fires{Started: int64(started), Skipped: int64(due - started)}); status.Fires != want {
		problems = append(problems, fmt.Sprintf("status counts %+v, the journal %+v", status.Fires, want))
	}
	switch policy := schedule.Spec.Misfire.Policy; {
	case missed == 0:
		problems = append(problems, "the outage missed no time, so it shows nothing")
	case policy == v1alpha1.MisfireSkip && startedMissed > 0, policy == v1alpha1.MisfireFireOnce && startedMissed > 1,
		policy == v1alpha1.MisfireFireAll && startedMissed < missed:
		problems = append(problems, fmt.Sprintf("%d of %d missed times ran", startedMissed, missed))
	}
	tally.Schedules, tally.Missed, tally.RanMissed = tally.Schedules+1, tally.Missed+missed, tally.RanMissed+startedMissed
	return problems
}
