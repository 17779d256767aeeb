package dispatch

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// A Release lists the runs that a Schedule has recorded and now lets start. A run has no first attempt
// without one, so a new leader dispatches no run before it has judged the run's schedule afresh.
type Release struct {
	// Live and CatchUp may each be empty.
	Live, CatchUp types.UID
	// Patience is how long CatchUp gives way to other work.
	Patience time.Duration
}

// retryPatience is the Patience of a catch-up run's later attempts.
const retryPatience = time.Minute

// A turn is a place in the catch-up queue.
type turn struct{ since, overdue time.Time }

type permit struct {
	schedule Key
	catchUp  bool
	turn     turn
}

// A grant is a schedule's current release. Its place in the catch-up queue belongs to the schedule, and
// passes from one run to the next unless the first has been dispatched.
type grant struct {
	Release
	since time.Time
}

// Release replaces what a schedule has released. The zero Release takes everything back.
func (b *Board) Release(schedule Key, release Release, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.schedules[schedule]
	if old.Release == release {
		return
	}
	next := grant{Release: release}
	if release.CatchUp != "" {
		if next.since = old.since; next.since.IsZero() {
			next.since = now
		}
	}
	delete(b.schedules, schedule)
	delete(b.permits, old.Live)
	delete(b.permits, old.CatchUp)
	if release.Live != "" {
		b.permits[release.Live], b.schedules[schedule] = permit{schedule: schedule}, next
	}
	if release.CatchUp != "" {
		turn := turn{since: next.since, overdue: next.since.Add(release.Patience)}
		b.permits[release.CatchUp], b.schedules[schedule] = permit{schedule: schedule, catchUp: true, turn: turn}, next
	}
	for _, uid := range []types.UID{old.Live, old.CatchUp, release.Live, release.CatchUp} {
		if e := b.tasks[uid]; e != nil && e.place != inSlot {
			b.unfile(e)
			b.file(e, now)
		}
	}
}

// endTurn sends the schedule of a catch-up run that is being dispatched to the back of the queue.
func (b *Board) endTurn(run types.UID) {
	if permit, ok := b.permits[run]; ok {
		b.schedules[permit.schedule] = grant{Release: b.schedules[permit.schedule].Release}
	}
}
