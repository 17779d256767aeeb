package firing

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/lifecycle"
)

// maxWaitingRanges bounds status.waiting. Each live fire that starts ahead of a backlog can leave a gap
// in it, so at this many ranges new times queue behind the backlog until one has drained.
const maxWaitingRanges = 100

func (p *pass) runWith(uid types.UID) *v1alpha1.TaskInstance {
	return p.findRun(func(run *v1alpha1.TaskInstance) bool { return run.UID == uid })
}

func (p *pass) findRun(match func(*v1alpha1.TaskInstance) bool) *v1alpha1.TaskInstance {
	if i := slices.IndexFunc(p.seen.Runs, match); i >= 0 {
		return p.seen.Runs[i]
	}
	return nil
}

// mayStart reports whether a run has not started and still could.
func mayStart(run *v1alpha1.TaskInstance) bool {
	return !lifecycle.Started(run) && !run.Status.Phase.Finished()
}

// settleRuns counts the pending runs that have started or will never start.
func (p *pass) settleRuns() {
	p.PendingRuns = slices.DeleteFunc(p.PendingRuns, func(pending v1alpha1.PendingRun) bool {
		at := pending.ScheduledTime.Time
		switch run := p.runWith(pending.UID); {
		case run != nil && lifecycle.Started(run):
			p.start(at)
		case run != nil && lifecycle.KillRequested(run):
			if mayStart(run) {
				p.plan.Withdraw = append(p.plan.Withdraw, run)
			}
			p.skip(at, at, v1alpha1.SkipCancelled)
		case run != nil && mayStart(run):
			return false
		case run != nil && run.Status.Reason == v1alpha1.ReasonWithdrawn: // the time still waits
		default: // someone else deleted it, perhaps after it had started, so making it again could run the time twice
			p.skip(at, at, v1alpha1.SkipCancelled)
		}
		return true
	})
}

// room is how many more runs may start under maxActive.
type room struct {
	runs    int32
	catchUp bool
}

func (p *pass) room() room {
	limit := p.schedule.Spec.MaxActive
	var active, catchUp int32
	for _, run := range p.seen.Runs {
		if lifecycle.Started(run) && !run.Status.Phase.Finished() {
			active++
			if run.Status.CatchUp {
				catchUp++
			}
		}
	}
	// Catch-up leaves one place to live fires, unless there is only one.
	return room{runs: limit - active, catchUp: catchUp < max(limit-1, 1)}
}

// wantedTimes returns the live time, then the oldest other waiting time, as far as there is room.
// A paused run takes the place of the second, and another that of the first.
func (p *pass) wantedTimes(room room) (wanted []time.Time) {
	paused := len(p.PendingRuns)
	newest := p.Cursor.Time
	live := waits(p.ScheduleStatus, newest) && newest.After(p.missedUntil()) && len(p.Waiting) < maxWaitingRanges
	if live && (paused == 0 || paused == 1 && !p.PendingRuns[0].ScheduledTime.Time.Equal(newest)) && room.runs > 0 {
		p.plan.Live, wanted = newest, append(wanted, newest)
	}
	if paused == 0 && len(p.Waiting) > 0 && !p.Waiting[0].From.Time.Equal(p.plan.Live) && room.catchUp && int(room.runs) > len(wanted) {
		p.plan.CatchUp, wanted = p.Waiting[0].From.Time, append(wanted, p.Waiting[0].From.Time)
	}
	return wanted
}

// chooseRuns decides which waiting times have a run, and gets rid of all other runs that have not started.
func (p *pass) chooseRuns(room room) {
	// A paused run stays for as long as its time waits, since one made in its place would not be paused.
	recorded := p.PendingRuns
	p.PendingRuns = slices.DeleteFunc(slices.Clone(recorded), func(pending v1alpha1.PendingRun) bool {
		return p.runWith(pending.UID).Spec.State != v1alpha1.StatePause || !waits(p.ScheduleStatus, pending.ScheduledTime.Time)
	})
	for _, at := range p.wantedTimes(room) {
		pending := v1alpha1.PendingRun{ScheduledTime: metav1.NewTime(at)}
		// A run that exists unrecorded is from a pass that ended before its status write.
		if run := p.findRun(func(run *v1alpha1.TaskInstance) bool { return run.Spec.ScheduledTime.Time.Equal(at) }); run != nil {
			if !lifecycle.Started(run) && (!mayStart(run) || !madeFrom(run, p.schedule)) {
				continue // its name is free for a new run once it has been discarded
			}
			pending.UID = run.UID
		}
		p.PendingRuns = append(p.PendingRuns, pending)
	}
	for _, run := range p.seen.Runs {
		if lifecycle.Started(run) || holds(p.PendingRuns, run) {
			continue
		}
		if holds(recorded, run) {
			p.plan.Withdraw = append(p.plan.Withdraw, run)
		}
		p.plan.Discard = append(p.plan.Discard, run)
	}
}

func holds(pending []v1alpha1.PendingRun, run *v1alpha1.TaskInstance) bool {
	return slices.ContainsFunc(pending, func(p v1alpha1.PendingRun) bool { return p.UID == run.UID })
}
