package firing

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/times"
)

func (p *pass) missedUntil() time.Time {
	if p.MissedUntil == nil {
		return time.Time{}
	}
	return p.MissedUntil.Time
}

// recallEarlierOutage keeps a leader that was gone again before it reached this schedule from hiding
// the outage that it ended: a time that was due before its term, and is still not counted, had no leader.
func (p *pass) recallEarlierOutage() {
	if uncounted, ok := p.times.Next(p.Cursor.Time); ok {
		outages := &p.seen.Outages
		outages.Recent = append(slices.Clip(outages.Recent), Outage{From: uncounted.Add(p.delay), To: outages.PreviousTerm})
	}
}

// detectMisfire marks the times due so far as missed once one has waited longer than the threshold.
// Times that are missed already do not count, or a backlog would make every new time miss as well.
func (p *pass) detectMisfire(room room) {
	oldest, waiting := p.oldestAfter(p.missedUntil())
	if !waiting {
		return
	}
	due, threshold := oldest.Add(p.delay), p.schedule.Spec.Misfire.Threshold.Value()
	if deadline := due.Add(threshold); !p.now.After(deadline) {
		p.wakeBy(deadline.Add(time.Millisecond))
		return
	}
	newest := p.Cursor.Time
	if p.outageSince(due) > threshold || room.runs <= 0 || !waits(p.ScheduleStatus, newest) {
		p.MissedUntil = &metav1.Time{Time: newest}
		return
	}
	// The scheduler or the pool was only busy, so the newest time keeps its place. It is looked at again
	// when an outage could at the earliest have held it back for too long.
	if oldest.Before(newest) {
		p.MissedUntil = &metav1.Time{Time: justBefore(newest)}
	}
	p.wakeBy(p.now.Add(max(threshold-p.outageSince(newest.Add(p.delay)), time.Second)))
}

func (p *pass) outageSince(since time.Time) (length time.Duration) {
	for _, outage := range p.seen.Outages.Recent {
		length += max(outage.To.Sub(times.Later(outage.From, since)), 0)
	}
	return length
}

// applyMisfirePolicy skips the missed times that are not to run.
func (p *pass) applyMisfirePolicy() {
	var keep int64
	switch misfire := p.schedule.Spec.Misfire; misfire.Policy {
	case v1alpha1.MisfireSkip:
	case v1alpha1.MisfireFireAll:
		keep = int64(misfire.Limit)
	case v1alpha1.MisfireFireOnce, "":
		// A newer time is a live fire and goes first, so the missed one gives way as soon as there is one.
		if newest := p.Cursor.Time; !newest.After(p.missedUntil()) && waits(p.ScheduleStatus, newest) {
			keep = 1
		}
	}
	p.keepLatest(keep, p.missedUntil(), v1alpha1.SkipMisfire)
}
