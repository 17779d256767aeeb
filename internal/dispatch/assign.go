package dispatch

import (
	"time"

	"porpoise.dev/porpoise/api/v1alpha1"
)

const (
	// catchUpGap keeps catch-up, over all pools, to 20 starts a second. It counts from when the previous
	// dispatch is seen to have landed, so that writes which a busy API server holds up cannot land together.
	catchUpGap = time.Second / 20
	// catchUpStall is how long catch-up waits for a dispatch that is not seen to land.
	catchUpStall = time.Second
	// refusalWait is how long a task is left alone after the API server has refused its dispatch.
	refusalWait = 5 * time.Second
)

// An Assignment gives a task to a worker. The slot counts as used from now until the board sees a newer
// version of the task, so the write must be repeated until it is known to be accepted or refused.
type Assignment struct {
	Task    *v1alpha1.TaskInstance
	Worker  string
	CatchUp bool
}

// Assign fills the free slots. It also returns when time alone could allow more, or zero.
func (b *Board) Assign(now time.Time) (assignments []Assignment, wake time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for e, ok := b.sleeping.Min(); ok && !e.notBefore.After(now); e, ok = b.sleeping.Min() {
		b.unfile(e)
		b.file(e, now)
	}

	// Catch-up is tried before the line, for when it is overdue, and after, for the slots left over.
	assignments = b.assignCatchUp(assignments, now)
	for p := range b.queueing {
		for e, ok := p.line.Min(); ok; e, ok = p.line.Min() {
			w := p.freeWorker(now)
			if w == nil {
				break
			}
			assignments = append(assignments, b.claim(e, w, now))
		}
	}
	assignments = b.assignCatchUp(assignments, now)

	if e, ok := b.sleeping.Min(); ok {
		wake = e.notBefore
	}
	if b.nextCatchUp.After(now) && (wake.IsZero() || b.nextCatchUp.Before(wake)) {
		wake = b.nextCatchUp
	}
	return assignments, wake
}

// assignCatchUp starts the catch-up run whose turn it is, if the budget allows one.
func (b *Board) assignCatchUp(assignments []Assignment, now time.Time) []Assignment {
	if now.Before(b.nextCatchUp) {
		return assignments
	}
	var next *entry
	for p := range b.queueing {
		if e := p.nextCatchUp(now); e != nil && (next == nil || e.turn.since.Before(next.turn.since)) {
			next = e
		}
	}
	if next == nil {
		return assignments
	}
	b.nextCatchUp = now.Add(catchUpStall)
	return append(assignments, b.claim(next, next.pool.freeWorker(now), now))
}

func (p *pool) nextCatchUp(now time.Time) *entry {
	e, ok := p.byTurn.Min()
	if !ok || p.catchUpUsed >= p.catchUpSlots() || p.freeWorker(now) == nil {
		return nil
	}
	if p.line.Len() == 0 {
		return e
	}
	if e, _ = p.byOverdue.Min(); !e.turn.overdue.After(now) {
		return e
	}
	return nil
}

func (b *Board) claim(e *entry, w *worker, now time.Time) Assignment {
	b.unfile(e)
	b.endTurn(e)
	e.claim = w.Name
	b.file(e, now)
	return Assignment{Task: e.task, Worker: w.Name, CatchUp: e.catchUp}
}

// Refused frees the slot of an assignment that is known not to have been written, and lets other tasks go first.
func (b *Board) Refused(a Assignment, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.tasks[a.Task.UID]; e != nil && e.task == a.Task {
		b.unfile(e)
		e.claim, e.notBefore = "", now.Add(refusalWait)
		b.file(e, now)
	}
}
