// Package firing decides what a Schedule does about its due times. It does no I/O.
package firing

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/health"
	"porpoise.dev/porpoise/internal/times"
)

// longestSleep bounds the wait for the next time, because timers do not follow a wall clock that is set.
const longestSleep = time.Minute

// Seen is what the manager knows of a Schedule's surroundings.
type Seen struct {
	// Runs are the schedule's runs. A pending run that is not among them is known to have been deleted.
	Runs    []*v1alpha1.TaskInstance
	Outages Outages
}

// Outages is what is known of the times at which nothing could be dispatched to a schedule's pool.
type Outages struct {
	// Recent are the stretches since the previous leader's last renewal. They do not overlap.
	Recent []Outage
	// PreviousTerm is when that leader took over. What came before is not on record.
	PreviousTerm time.Time
}

// An Outage is a stretch of time without a leader or without a worker.
type Outage struct{ From, To time.Time }

// A Plan is carried out in the order of its fields. If a step fails, the rest is dropped; the manager
// may also die between any two.
type Plan struct {
	// Withdraw lists the runs that Status takes to have not started. Each is ended with a version check first.
	Withdraw []*v1alpha1.TaskInstance
	// Status has an entry without UID in PendingRuns for each run to create before it is written.
	Status v1alpha1.ScheduleStatus
	// Live and CatchUp are the times whose pending runs may start, as a live fire and on the recovery budget.
	Live, CatchUp time.Time
	// Discard lists runs that never started and that Status does not hold.
	Discard []*v1alpha1.TaskInstance
	// Expire lists finished runs beyond the history limits.
	Expire []*v1alpha1.TaskInstance
	// Wake is when to decide again.
	Wake time.Time
}

// pass is one decision in the making.
type pass struct {
	ledger
	schedule *v1alpha1.Schedule
	seen     Seen
	now      time.Time
	delay    time.Duration // of the template: a time is due that much later
	plan     Plan
}

// Decide plans a Schedule's next step. It leaves its arguments untouched.
func Decide(schedule *v1alpha1.Schedule, seen Seen, now time.Time) Plan {
	p := &pass{
		schedule: schedule, seen: seen, now: now, delay: schedule.Spec.TaskTemplate.Spec.Delay.Value(),
		plan: Plan{Status: *schedule.Status.DeepCopy(), Wake: now.Add(longestSleep)},
	}
	p.ScheduleStatus = &p.plan.Status

	// The account is settled in the trigger that it was kept in, and only then follows the spec.
	if p.Trigger == nil || p.Cursor == nil {
		p.begin()
	}
	var fault *health.Verdict
	p.times, fault = compile(*p.Trigger)
	p.settleRuns()
	if p.edited() {
		p.closeAccount()
		p.times, fault = compile(schedule.Spec.Trigger)
	}
	p.Trigger = schedule.Spec.Trigger.DeepCopy()

	p.recallEarlierOutage()
	p.admit(now.Add(-p.delay))
	if until := schedule.Spec.SkipUntil; until != nil {
		p.skip(time.Time{}, until.Truncate(time.Second), v1alpha1.SkipCancelled)
	}
	room := p.room()
	p.detectMisfire(room)
	p.applyMisfirePolicy()
	p.chooseRuns(room)
	p.expireRuns()

	p.Fires.Waiting, p.NextTime = total(p.Waiting), nil
	if next, ok := p.times.Next(p.Cursor.Time); ok {
		p.NextTime = &metav1.Time{Time: next}
		p.wakeBy(next.Add(p.delay))
	}
	p.ObservedGeneration = schedule.Generation
	p.Conditions = ptr.Deref(fault, p.verdict(room)).Conditions(schedule.Status.Conditions, schedule.Generation, now)
	return p.plan
}

func (p *pass) wakeBy(t time.Time) { p.plan.Wake = times.Earlier(p.plan.Wake, t) }

func (p *pass) verdict(room room) health.Verdict {
	verdict := health.Verdict{Type: v1alpha1.ConditionReady, Reason: v1alpha1.ReasonScheduled}
	switch {
	case len(p.Waiting) > 0 && room.runs <= 0:
		verdict.Reason = v1alpha1.ReasonAtMaxActive
		verdict.Message = fmt.Sprintf("due times wait for a run to finish, because spec.maxActive is %d", p.schedule.Spec.MaxActive)
	case len(p.Waiting) > 0 && !p.Waiting[0].From.Time.Equal(p.plan.Live):
		verdict.Reason = v1alpha1.ReasonCatchingUp
		verdict.Message = "late times start within the pool's recovery budget; spec.skipUntil cancels them"
	case p.NextTime == nil:
		verdict.Reason, verdict.Message = v1alpha1.ReasonEnded, "spec.cron has no further times"
	}
	return verdict
}

// Refused returns the conditions of a schedule whose run the API server will not create.
func Refused(schedule *v1alpha1.Schedule, cause error, now time.Time) []metav1.Condition {
	verdict := health.Verdict{Type: v1alpha1.ConditionStalled, Reason: v1alpha1.ReasonRunRefused, Message: cause.Error()}
	return verdict.Conditions(schedule.Status.Conditions, schedule.Generation, now)
}

// Counted reports whether the status has counted the time as started or skipped, so that its run can go.
func Counted(status *v1alpha1.ScheduleStatus, at time.Time) bool {
	return status.Cursor != nil && !at.After(status.Cursor.Time) && !waits(status, at)
}
