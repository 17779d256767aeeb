package firing

import (
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/health"
	"porpoise.dev/porpoise/internal/times"
	"porpoise.dev/porpoise/internal/trigger"
)

// never stands in for a trigger that is invalid.
type never struct{}

func (never) Next(time.Time) (time.Time, bool) { return time.Time{}, false }
func (never) Count(_, _ time.Time) int64       { return 0 }

// compile returns a trigger's times, and what is wrong with it if anything is.
func compile(spec v1alpha1.Trigger) (trigger.Trigger, *health.Verdict) {
	stalled := func(reason v1alpha1.Reason, message string) (trigger.Trigger, *health.Verdict) {
		return never{}, &health.Verdict{Type: v1alpha1.ConditionStalled, Reason: reason, Message: message}
	}
	zone, err := trigger.Zone(spec.TimeZone)
	if err != nil {
		return stalled(v1alpha1.ReasonInvalidTimeZone, "spec.timeZone: "+err.Error())
	}
	cron, err := trigger.ParseCron(spec.Cron, zone)
	if err != nil {
		return stalled(v1alpha1.ReasonInvalidCron, "spec.cron: "+err.Error())
	}
	if _, fires := cron.Next(time.Unix(0, 0)); !fires {
		return stalled(v1alpha1.ReasonInvalidCron, "spec.cron can never fire: none of its months has such a day")
	}
	return cron, nil
}

func sameTimes(a, b v1alpha1.Trigger) bool {
	return a == b || a.TimeZone == b.TimeZone && trigger.Normalize(a.Cron) == trigger.Normalize(b.Cron)
}

// begin opens the account of a new schedule. Times count from its creation, also if no manager ran then.
func (p *pass) begin() {
	p.Trigger, p.Cursor = &p.schedule.Spec.Trigger, p.schedule.CreationTimestamp.DeepCopy()
}

// edited reports whether the times that the account holds may not be the spec's. A schedule that was
// changed before any manager saw it may have begun with another trigger.
func (p *pass) edited() bool {
	return !sameTimes(*p.Trigger, p.schedule.Spec.Trigger) || p.schedule.Status.Trigger == nil && p.schedule.Generation > 1
}

// closeAccount skips what the old trigger left waiting, and starts the new one at the edit.
func (p *pass) closeAccount() {
	edited := times.Later(p.editTime(), p.Cursor.Time)
	p.admit(edited)
	p.skip(time.Time{}, edited, v1alpha1.SkipEdited)
	p.Cursor, p.MissedUntil = &metav1.Time{Time: edited}, nil
}

// editTime returns a time that is not before the last edit of the trigger. The API server notes when each
// owner of a field last wrote, which lets an edit made during an outage take effect when it was made.
func (p *pass) editTime() time.Time {
	var edited time.Time
	for _, entry := range p.schedule.ManagedFields {
		if entry.Subresource == "" && entry.Time != nil && entry.FieldsV1 != nil && triggerField.Match(entry.FieldsV1.GetRawBytes()) {
			edited = times.Later(edited, entry.Time.Time)
		}
	}
	if edited.Before(p.Cursor.Time) || edited.After(p.now) { // the edit left no note
		return p.now.Truncate(time.Second)
	}
	return edited
}

var triggerField = regexp.MustCompile(`"f:(cron|timeZone)"`)
