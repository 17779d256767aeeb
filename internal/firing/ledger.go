package firing

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/times"
	"porpoise.dev/porpoise/internal/trigger"
)

const keptSkips = 50

// A ledger moves times between a status's accounts. Each time enters as waiting and leaves as started
// or skipped, so the counts always add up. Its work does not grow with the number of times.
type ledger struct {
	*v1alpha1.ScheduleStatus
	times trigger.Trigger
}

// span returns the times in (after, through], if there are any.
func (l ledger) span(after, through time.Time) []v1alpha1.TimeRange {
	count := l.times.Count(after, through)
	if count == 0 {
		return nil
	}
	return []v1alpha1.TimeRange{{
		From:  metav1.NewTime(trigger.Nth(l.times, after, through, 1)),
		To:    metav1.NewTime(trigger.Nth(l.times, after, through, count)),
		Count: count,
	}}
}

// extend adds next to r if nothing lies between them.
func (l ledger) extend(r *v1alpha1.TimeRange, next v1alpha1.TimeRange) bool {
	if following, _ := l.times.Next(r.To.Time); !following.Equal(next.From.Time) {
		return false
	}
	r.To, r.Count = next.To, r.Count+next.Count
	return true
}

// admit makes every time that has come due wait.
func (l ledger) admit(through time.Time) {
	for _, due := range l.span(l.Cursor.Time, through) {
		if n := len(l.Waiting); n == 0 || !l.extend(&l.Waiting[n-1], due) {
			l.Waiting = append(l.Waiting, due)
		}
		l.Cursor = &due.To
	}
}

// take removes the waiting times in [from, to] and returns them.
func (l ledger) take(from, to time.Time) (taken []v1alpha1.TimeRange) {
	var kept []v1alpha1.TimeRange
	for _, r := range l.Waiting {
		switch first, last := times.Later(from, r.From.Time), times.Earlier(to, r.To.Time); {
		case first.After(last):
			kept = append(kept, r)
		case first.Equal(r.From.Time) && last.Equal(r.To.Time):
			taken = append(taken, r)
		default:
			kept = append(kept, l.span(justBefore(r.From.Time), justBefore(first))...)
			taken = append(taken, l.span(justBefore(first), last)...)
			kept = append(kept, l.span(last, r.To.Time)...)
		}
	}
	l.Waiting = kept
	return taken
}

func (l ledger) start(at time.Time) { l.Fires.Started += total(l.take(at, at)) }

func (l ledger) skip(from, to time.Time, reason v1alpha1.SkipReason) {
	for _, r := range l.take(from, to) {
		l.Fires.Skipped += r.Count
		if n := len(l.Skipped); n == 0 || l.Skipped[n-1].Reason != reason || !l.extend(&l.Skipped[n-1].TimeRange, r) {
			l.Skipped = append(l.Skipped[max(n+1-keptSkips, 0):], v1alpha1.SkippedRange{TimeRange: r, Reason: reason})
		}
	}
}

// keepLatest skips all but the latest n of the waiting times up to the given one.
func (l ledger) keepLatest(n int64, through time.Time, reason v1alpha1.SkipReason) {
	for _, r := range slices.Backward(l.Waiting) {
		after, last := justBefore(r.From.Time), times.Earlier(through, r.To.Time)
		count := l.times.Count(after, last)
		if count > n {
			l.skip(time.Time{}, trigger.Nth(l.times, after, last, count-n), reason)
			return
		}
		n -= count
	}
}

// oldestAfter returns the oldest waiting time after the given one.
func (l ledger) oldestAfter(after time.Time) (time.Time, bool) {
	for _, r := range l.Waiting {
		if r.To.After(after) {
			return l.times.Next(times.Later(after, justBefore(r.From.Time)))
		}
	}
	return time.Time{}, false
}

func waits(status *v1alpha1.ScheduleStatus, at time.Time) bool {
	return slices.ContainsFunc(status.Waiting, func(r v1alpha1.TimeRange) bool {
		return !at.Before(r.From.Time) && !at.After(r.To.Time)
	})
}

func total(ranges []v1alpha1.TimeRange) (count int64) {
	for _, r := range ranges {
		count += r.Count
	}
	return count
}

func justBefore(t time.Time) time.Time { return t.Add(-time.Second) }
