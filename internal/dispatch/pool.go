package dispatch

import (
	"time"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/firing"
	"porpoise.dev/porpoise/internal/roster"
)

// A pool exists on the board while it has a spec, a task or a worker.
type pool struct {
	key  Key
	spec *v1alpha1.ExecutorPoolSpec // nil while there is no such ExecutorPool
	// terms are the latest spec, which still holds for the workers of a pool that was deleted.
	terms   v1alpha1.ExecutorPoolSpec
	tasks   int
	workers map[string]*worker

	line              queue // live fires and applied tasks
	byTurn, byOverdue queue // catch-up, in two orders
	used, catchUpUsed int32

	lastServed time.Time     // when a worker that takes work was last heard
	workerless firing.Outage // the latest one that has ended
}

// A worker exists on the board while it has a Lease or an open attempt.
type worker struct {
	roster.Worker
	leased bool
	heard  time.Time
	open   int32
	// deleted counts the attempts that were deleted while open and may not be dead yet.
	deleted     int32
	lastDeleted time.Time
}

// dyingTime is the longest that a worker takes to end an attempt.
const dyingTime = 12 * time.Second

// hidden returns the slots that the worker may be using beyond its open attempts. A serving worker has
// none to count: it is among those that share the pool's slots, and holds new work back by itself.
func (w *worker) hidden(now time.Time) int32 {
	if !w.leased || w.Gone() || w.serves(now) {
		return 0
	}
	if w.State == roster.Draining { // it knows of deletions before this manager's time
		return max(w.deleted, w.Used-w.open)
	}
	return w.deleted
}

func (w *worker) serves(now time.Time) bool {
	return w.leased && w.State == roster.Ready && !w.Leaving() && now.Sub(w.heard) < roster.Silence
}

// defaultTerms apply to the workers of a pool that this manager has never seen.
var defaultTerms = v1alpha1.ExecutorPoolSpec{LostAfter: "5m", DrainTimeout: "24h"}

func (b *Board) pool(key Key) *pool {
	p := b.pools[key]
	if p == nil {
		p = &pool{
			key: key, terms: defaultTerms, workers: map[string]*worker{}, line: newQueue(byPriorityThenAge),
			byTurn:    queueByTime(func(e *entry) time.Time { return e.turn.since }),
			byOverdue: queueByTime(func(e *entry) time.Time { return e.turn.overdue }),
		}
		b.pools[key] = p
	}
	return p
}

func (b *Board) tidy(p *pool) {
	if p.spec == nil && p.tasks == 0 && len(p.workers) == 0 {
		delete(b.pools, p.key)
	}
}

// ObservePool takes in a pool's spec, or nil once the pool is gone.
func (b *Board) ObservePool(key Key, spec *v1alpha1.ExecutorPoolSpec) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.pool(key)
	if p.spec = spec; spec != nil {
		p.terms = *spec
	}
	b.tidy(p)
}

// ObserveWorker takes in a worker's Lease. Silence is measured on this process's clock, from the moment
// that a renewal is seen; the worker's own clock only judges the first sight of a Lease.
func (b *Board) ObserveWorker(namespace string, lease roster.Worker, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.pool(Key{Namespace: namespace, Name: lease.Pool})
	w, wasServed := p.worker(lease.Name), p.served(now)
	switch {
	case !w.leased && !lease.RenewTime.IsZero():
		w.heard = now.Add(-max(now.Sub(lease.RenewTime), 0))
	case !w.leased, !lease.RenewTime.Equal(w.RenewTime):
		w.heard = now
	}
	if w.Worker, w.leased = lease, true; w.heard.Sub(w.lastDeleted) > dyingTime {
		w.deleted = 0
	}
	if w.serves(now) {
		if !wasServed {
			p.workerless = firing.Outage{From: p.lastServed, To: now}
		}
		p.lastServed = now
	}
}

// ExpectWorker takes in a Lease that was just created, so that it is not asked for again before the watch shows it.
func (b *Board) ExpectWorker(namespace string, lease roster.Worker, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if w := b.pool(Key{Namespace: namespace, Name: lease.Pool}).worker(lease.Name); !w.leased {
		w.Worker, w.leased, w.heard = lease, true, now
	}
}

// ForgetWorker takes in that a worker's Lease is gone.
func (b *Board) ForgetWorker(namespace string, lease roster.Worker) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.pool(Key{Namespace: namespace, Name: lease.Pool})
	w := p.worker(lease.Name)
	w.leased = false
	p.tidy(w)
	b.tidy(p)
}

func (p *pool) worker(name string) *worker {
	w := p.workers[name]
	if w == nil {
		w = &worker{Worker: roster.Worker{Name: name, Pool: p.key.Name}}
		p.workers[name] = w
	}
	return w
}

func (p *pool) tidy(w *worker) {
	if !w.leased && w.open == 0 {
		delete(p.workers, w.Name)
	}
}

func (p *pool) occupy(e *entry, worker string) {
	e.worker = p.worker(worker)
	p.count(e, +1)
}

func (p *pool) vacate(e *entry) {
	p.count(e, -1)
	p.tidy(e.worker)
	e.worker = nil
}

func (p *pool) count(e *entry, n int32) {
	e.worker.open += n
	p.used += n
	if e.catchUp {
		p.catchUpUsed += n
	}
}

// served reports whether the pool has a worker that takes work, full or not.
func (p *pool) served(now time.Time) bool {
	for _, w := range p.workers {
		if w.serves(now) {
			return p.spec != nil
		}
	}
	return false
}

// freeWorker returns the least loaded worker that can take an attempt within the pool's slots, or nil.
func (p *pool) freeWorker(now time.Time) *worker {
	if p.spec == nil || p.used >= p.spec.Slots {
		return nil
	}
	var best *worker
	used := p.used
	for _, w := range p.workers {
		if used += w.hidden(now); used >= p.spec.Slots {
			return nil
		}
		if w.open < w.Slots && w.serves(now) && (best == nil || w.open*best.Slots < best.open*w.Slots) {
			best = w
		}
	}
	return best
}

func (p *pool) queued() int { return p.line.Len() + p.byTurn.Len() }

func (p *pool) catchUpSlots() int32 {
	return max(p.terms.Slots*p.terms.CatchUpPercent/100, 1)
}
