package dispatch

import (
	"cmp"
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
	// Waiting says that the schedule has waiting times, with or without a run.
	Waiting bool
}

// retryPatience is the Patience of a catch-up run's later attempts.
const retryPatience = time.Minute

// A turn is a place in a queue. Only catch-up becomes overdue.
type turn struct{ since, overdue time.Time }

type permit struct {
	schedule Key
	catchUp  bool
	turn     turn
}

// A grant is a schedule's current release and its places in the two queues. While the schedule waits, a
// place passes from one run to the next until a run is dispatched from it. Otherwise a queue that is
// longer than the schedule's period would never let it reach the front.
type grant struct {
	Release
	liveSince, catchUpSince time.Time
}

// Release replaces what a schedule has released. The zero Release takes everything back.
func (b *Board) Release(schedule Key, release Release, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	next := b.schedules[schedule]
	old := next.Release
	if old == release {
		return
	}
	delete(b.permits, old.Live)
	delete(b.permits, old.CatchUp)
	if release.Live != "" {
		next.liveSince = cmp.Or(next.liveSince, now)
		b.permits[release.Live] = permit{schedule: schedule, turn: turn{since: next.liveSince}}
	}
	if release.CatchUp != "" {
		next.catchUpSince = cmp.Or(next.catchUpSince, now)
		b.permits[release.CatchUp] = permit{schedule: schedule, catchUp: true, turn: turn{next.catchUpSince, next.catchUpSince.Add(release.Patience)}}
	}
	next.Release = release
	if b.schedules[schedule] = next; !release.Waiting && release.Live == "" && release.CatchUp == "" {
		delete(b.schedules, schedule)
	}
	for _, uid := range []types.UID{old.Live, old.CatchUp, release.Live, release.CatchUp} {
		if e := b.tasks[uid]; e != nil && e.place != inSlot {
			b.unfile(e)
			b.file(e, now)
		}
	}
}

// endTurn gives up the place from which a run is being dispatched.
func (b *Board) endTurn(e *entry) {
	e.turn = turn{}
	permit, ok := b.permits[e.task.UID]
	if !ok {
		return
	}
	grant := b.schedules[permit.schedule]
	if permit.catchUp {
		grant.catchUpSince = time.Time{}
	} else {
		grant.liveSince = time.Time{}
	}
	b.schedules[permit.schedule] = grant
}
