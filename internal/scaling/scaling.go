// Package scaling decides which workers a pool should have. It does no I/O.
package scaling

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/health"
	"porpoise.dev/porpoise/internal/roster"
)

const (
	// IdleTime is how long a pool has more workers than it needs before it lets them go.
	IdleTime = time.Minute
	// replaceAfter is how long a worker is silent before another takes its share of the slots. It is well
	// above the time that a manager goes on leading without an API server.
	replaceAfter = 5 * roster.Heartbeat
)

// Load is a pool's work and workers.
type Load struct {
	// Terms are the pool's latest spec, also after it was deleted.
	Terms v1alpha1.ExecutorPoolSpec
	// Tasks counts the unfinished tasks that name the pool.
	Tasks                         int
	Running, Queued               int32
	CatchUpRunning, CatchUpQueued int32
	CatchUpSlots                  int32
	Workers                       []Worker
}

// Worker is a worker's Lease and what the manager knows beyond it.
type Worker struct {
	roster.Worker
	Open        int32
	Serves      bool
	SilentSince time.Time
}

// A Plan brings a pool's workers in line with its spec and its demand.
type Plan struct {
	// Request holds the slots of each worker to ask for.
	Request []int32
	// Drain names the workers to send away, and Remove the Leases that are of no more use.
	Drain, Remove []string
	Status        v1alpha1.ExecutorPoolStatus
	// Needed is the last time at which the pool needed all its workers. The next decision takes it in.
	Needed time.Time
}

// Decide plans for a pool, which is nil if it does not exist.
func Decide(pool *v1alpha1.ExecutorPool, load Load, needed, now time.Time) Plan {
	plan := Plan{Needed: needed}
	var staying []Worker
	for _, w := range load.Workers {
		silence := now.Sub(w.SilentSince)
		switch {
		case w.Open == 0 && (w.Death != "" || silence >= load.Terms.LostAfter.Value()):
			plan.Remove = append(plan.Remove, w.Name)
		case w.Leaving():
		case w.State == roster.Requested || silence < replaceAfter:
			staying = append(staying, w)
		}
	}

	var spec v1alpha1.ExecutorPoolSpec // without slots, so that every worker of a deleted pool drains
	if pool != nil {
		spec, plan.Status = pool.Spec, status(pool, load, now)
	}
	free := shares(spec)
	lackWorkers, lackSlots := ptr.Deref(spec.MinWorkers, 0), demand(load)
	lacking := func() bool { return lackWorkers > 0 || lackSlots > 0 }

	// The busiest workers get their shares first, so that those left over have least to drain.
	slices.SortFunc(staying, func(a, b Worker) int {
		return cmp.Or(cmp.Compare(b.Open, a.Open), cmp.Compare(b.Slots, a.Slots), cmp.Compare(a.Name, b.Name))
	})
	var spare []string
	for _, w := range staying {
		i := slices.Index(free, w.Slots)
		if i < 0 {
			plan.Drain = append(plan.Drain, w.Name)
			continue
		}
		// A busy worker is never spare, which would put its tasks under drainTimeout.
		if w.Open == 0 && !lacking() {
			spare = append(spare, w.Name)
		}
		free, lackWorkers, lackSlots = slices.Delete(free, i, i+1), lackWorkers-1, lackSlots-w.Slots
	}
	for ; len(free) > 0 && lacking(); free = free[1:] {
		plan.Request, lackWorkers, lackSlots = append(plan.Request, free[0]), lackWorkers-1, lackSlots-free[0]
	}

	if len(spare) == 0 || needed.IsZero() {
		plan.Needed = now
	} else if now.Sub(needed) >= IdleTime {
		plan.Drain = append(plan.Drain, spare...)
	}
	return plan
}

// demand returns the slots that the pool's tasks could use now.
func demand(load Load) int32 {
	catchUp := min(load.CatchUpQueued, max(load.CatchUpSlots-load.CatchUpRunning, 0))
	return load.Running + load.Queued - load.CatchUpQueued + catchUp
}

// shares splits the pool's slots among workers. Together they never have more than the pool, so the
// workers' own limits uphold the pool's whatever a manager dispatches.
func shares(spec v1alpha1.ExecutorPoolSpec) (sizes []int32) {
	for left := spec.Slots; left > 0; left -= spec.SlotsPerWorker {
		sizes = append(sizes, min(left, spec.SlotsPerWorker))
	}
	return sizes
}

func status(pool *v1alpha1.ExecutorPool, load Load, now time.Time) v1alpha1.ExecutorPoolStatus {
	status := v1alpha1.ExecutorPoolStatus{
		ObservedGeneration: pool.Generation,
		Running:            load.Running, Queued: load.Queued, CatchUpRunning: load.CatchUpRunning, CatchUpQueued: load.CatchUpQueued,
	}
	for _, w := range load.Workers {
		if w.Serves {
			status.Workers++
		}
	}
	least := ptr.Deref(pool.Spec.MinWorkers, 0)
	if load.Queued > 0 {
		least = max(least, 1)
	}
	verdict := health.Verdict{Type: v1alpha1.ConditionReady, Reason: v1alpha1.ReasonServing}
	if wanted := min(len(shares(pool.Spec)), int(least)); int(status.Workers) < wanted {
		verdict = health.Verdict{
			Type: v1alpha1.ConditionReconciling, Reason: v1alpha1.ReasonStartingWorkers,
			Message: fmt.Sprintf("%d of %d workers are ready", status.Workers, wanted),
		}
	}
	status.Conditions = verdict.Conditions(pool.Status.Conditions, pool.Generation, now)
	return status
}
