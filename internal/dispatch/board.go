// Package dispatch decides which waiting task goes to which worker. It does no I/O.
package dispatch

import (
	"cmp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/firing"
	"porpoise.dev/porpoise/internal/lifecycle"
	"porpoise.dev/porpoise/internal/times"
)

// Key names a pool or a schedule.
type Key = types.NamespacedName

// A Board holds every unfinished task, pool and worker, as the watches show them. It is rebuilt from
// those at each start. Its methods are safe for concurrent use, and none takes longer than the
// logarithm of the queue. It never changes an object that it is given.
type Board struct {
	mu        sync.Mutex
	tasks     map[types.UID]*entry
	pools     map[Key]*pool
	queueing  map[*pool]bool // the pools that have a queue
	sleeping  queue
	permits   map[types.UID]permit
	schedules map[Key]grant
	arrivals  uint64

	nextCatchUp  time.Time
	previous     Term
	leadingSince time.Time
}

// NewBoard returns an empty board.
func NewBoard() *Board {
	return &Board{
		tasks: map[types.UID]*entry{}, pools: map[Key]*pool{}, queueing: map[*pool]bool{},
		permits: map[types.UID]permit{}, schedules: map[Key]grant{},
		sleeping: queueByTime(func(e *entry) time.Time { return e.notBefore }),
	}
}

// PoolOf returns the key of the pool that a task, or a schedule's template, names.
func PoolOf(namespace string, spec *v1alpha1.TaskSpec) Key {
	return Key{Namespace: namespace, Name: spec.PoolName()}
}

// place is where an entry is filed.
type place int

const (
	aside place = iota // paused, killed, or not released by its schedule
	asleep
	inLine
	inCatchUp
	inSlot
)

// An entry is an unfinished task. Its fields order the queues, so they change only while it is unfiled.
type entry struct {
	task    *v1alpha1.TaskInstance
	pool    *pool
	arrival uint64
	place   place
	// claim names the worker while a dispatch of this version of the task is on its way.
	claim     string
	worker    *worker
	catchUp   bool
	notBefore time.Time
	turn      turn
}

// A Term is the time for which a manager led.
type Term struct{ From, To time.Time }

// Lead tells the board that this manager leads now, after the given term of another or itself.
func (b *Board) Lead(previous Term, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.previous, b.leadingSince = previous, now
}

// ObserveTask takes in a task's latest version.
func (b *Board) ObserveTask(task *v1alpha1.TaskInstance, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if task.Status.Phase.Finished() {
		b.forget(task.UID)
		return
	}
	e := b.tasks[task.UID]
	switch {
	case e == nil:
		b.arrivals++
		e = &entry{pool: b.pool(PoolOf(task.Namespace, &task.Spec)), arrival: b.arrivals}
		e.pool.tasks++
		b.tasks[task.UID] = e
	case e.task.ResourceVersion == task.ResourceVersion:
		return
	}
	// A newer version settles a claim: either it is the dispatch, or the dispatch fails its version check.
	if e.claim != "" && e.catchUp {
		b.nextCatchUp = now.Add(catchUpGap)
	}
	b.unfile(e)
	e.task, e.claim, e.notBefore = task, "", time.Time{}
	b.file(e, now)
}

// ForgetTask takes in that a task was deleted.
func (b *Board) ForgetTask(uid types.UID, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.tasks[uid]; e != nil && e.place == inSlot {
		w := e.worker
		w.deleted, w.lastDeleted = min(w.deleted+1, w.Slots), now
	}
	b.forget(uid)
}

func (b *Board) forget(uid types.UID) {
	if e := b.tasks[uid]; e != nil {
		b.unfile(e)
		delete(b.tasks, uid)
		e.pool.tasks--
		b.tidy(e.pool)
	}
}

// Holds reports whether the board counts a slot for the task.
func (b *Board) Holds(uid types.UID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.tasks[uid]
	return e != nil && e.place == inSlot
}

func (b *Board) file(e *entry, now time.Time) {
	task, p := e.task, e.pool
	permit, permitted := b.permits[task.UID]
	at, dispatchable := lifecycle.DispatchableAt(task)
	e.notBefore = times.Later(e.notBefore, at)
	switch {
	case e.claim != "":
		e.place = inSlot
		p.occupy(e, e.claim)
	case task.Status.Worker != "":
		e.place, e.catchUp = inSlot, task.Status.CatchUp
		p.occupy(e, task.Status.Worker)
	case !dispatchable, !permitted && !lifecycle.Started(task) && firing.ScheduleOf(task) != nil:
		e.place = aside
	case e.notBefore.After(now):
		e.place = asleep
		b.sleeping.ReplaceOrInsert(e)
	case lifecycle.Started(task) && task.Status.CatchUp:
		b.queueCatchUp(e, cmp.Or(e.turn, turn{since: now, overdue: now.Add(retryPatience)}))
	case !lifecycle.Started(task) && permitted && permit.catchUp:
		b.queueCatchUp(e, permit.turn)
	default:
		e.place, e.catchUp, e.turn = inLine, false, turn{since: task.CreationTimestamp.Time}
		if permitted && permit.turn.since.Before(e.turn.since) {
			e.turn = permit.turn
		}
		p.line.ReplaceOrInsert(e)
		b.queueing[p] = true
	}
}

func (b *Board) queueCatchUp(e *entry, turn turn) {
	e.place, e.catchUp, e.turn = inCatchUp, true, turn
	e.pool.byTurn.ReplaceOrInsert(e)
	e.pool.byOverdue.ReplaceOrInsert(e)
	b.queueing[e.pool] = true
}

func (b *Board) unfile(e *entry) {
	p := e.pool
	switch e.place {
	case aside:
	case asleep:
		b.sleeping.Delete(e)
	case inLine:
		p.line.Delete(e)
	case inCatchUp:
		p.byTurn.Delete(e)
		p.byOverdue.Delete(e)
	case inSlot:
		p.vacate(e)
	}
	if e.place = aside; p.queued() == 0 {
		delete(b.queueing, p)
	}
}
