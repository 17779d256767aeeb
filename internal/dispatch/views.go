package dispatch

import (
	"fmt"
	"time"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/firing"
	"porpoise.dev/porpoise/internal/lifecycle"
	"porpoise.dev/porpoise/internal/scaling"
	"porpoise.dev/porpoise/internal/times"
)

// view lets read look at a pool, which is empty if the board does not have it.
func (b *Board) view(key Key, read func(*pool)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.pool(key)
	read(p)
	b.tidy(p)
}

// silentSince leaves out the time in which no manager was listening.
func (b *Board) silentSince(w *worker) time.Time {
	if w == nil {
		return b.leadingSince
	}
	return times.Later(w.heard, b.leadingSince)
}

// Surroundings returns what a task's own decisions rest on, and the length of its pool's queue.
func (b *Board) Surroundings(task *v1alpha1.TaskInstance, now time.Time) (seen lifecycle.Seen, queued int) {
	b.view(PoolOf(task.Namespace, &task.Spec), func(p *pool) {
		queued = p.queued()
		w := p.workers[task.Status.Worker]
		seen.Worker = lifecycle.Worker{SilentSince: b.silentSince(w), LostAfter: p.terms.LostAfter.Value()}
		if w != nil {
			seen.Worker.Lease = w.Worker
		}
		if e := b.tasks[task.UID]; e != nil && task.Status.Worker == "" {
			seen.Holdup = p.holdup(e, now)
		}
	})
	return seen, queued
}

func (p *pool) holdup(e *entry, now time.Time) lifecycle.Holdup {
	because := func(reason v1alpha1.Reason, format string) lifecycle.Holdup {
		return lifecycle.Holdup{Reason: reason, Message: fmt.Sprintf(format, p.key.Name)}
	}
	switch {
	case e.place == inSlot, e.place == asleep:
		return lifecycle.Holdup{}
	case p.spec == nil:
		return because(v1alpha1.ReasonPoolNotFound, "this namespace has no ExecutorPool %q; the task runs once it does")
	case e.place == aside:
		return because(v1alpha1.ReasonNotReleased, "its Schedule has not released the run to pool %q")
	case !p.served(now):
		return because(v1alpha1.ReasonNoWorker, "pool %q has no live worker")
	case e.place == inCatchUp:
		return because(v1alpha1.ReasonCatchUpBudget, "the run is late and waits its turn in the recovery budget of pool %q")
	}
	return because(v1alpha1.ReasonPoolFull, "every slot that pool %q has is in use")
}

// Outages returns what is known of the times at which nothing could be dispatched to a pool.
func (b *Board) Outages(key Key, now time.Time) (outages firing.Outages) {
	b.view(key, func(p *pool) {
		workerless := p.workerless
		if !p.served(now) {
			workerless = firing.Outage{From: p.lastServed, To: now}
		}
		workerless.From = times.Later(workerless.From, b.leadingSince)
		leaderless := firing.Outage{From: b.previous.To, To: b.leadingSince}
		outages = firing.Outages{Recent: []firing.Outage{leaderless, workerless}, PreviousTerm: b.previous.From}
	})
	return outages
}

// Load returns a pool's work and workers.
func (b *Board) Load(key Key, now time.Time) (load scaling.Load) {
	b.view(key, func(p *pool) {
		load = scaling.Load{
			Terms: p.terms, Tasks: p.tasks, Running: p.used, CatchUpRunning: p.catchUpUsed, CatchUpSlots: p.catchUpSlots(),
			Queued: int32(p.queued()), CatchUpQueued: int32(p.byTurn.Len()),
		}
		for _, w := range p.workers {
			if w.leased {
				load.Workers = append(load.Workers, scaling.Worker{Worker: w.Worker, Open: w.open, Serves: w.serves(now), SilentSince: b.silentSince(w)})
			}
		}
	})
	return load
}

// Starved returns the pools in which a task waits although the pool has a slot for it, so that only a worker is lacking.
func (b *Board) Starved(now time.Time) (starved []Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for p := range b.queueing {
		if p.spec == nil || p.used < p.spec.Slots && p.freeWorker(now) == nil {
			starved = append(starved, p.key)
		}
	}
	return starved
}
