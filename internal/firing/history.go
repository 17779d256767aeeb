package firing

import (
	"slices"

	"k8s.io/utils/ptr"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/lifecycle"
)

// expireRuns picks the finished runs beyond the history limits, those that finished first.
func (p *pass) expireRuns() {
	var succeeded, failed []*v1alpha1.TaskInstance
	for _, run := range p.seen.Runs {
		switch {
		case run.Status.FinishTime == nil, run.DeletionTimestamp != nil, !lifecycle.Started(run), holds(p.PendingRuns, run):
		case run.Status.Phase == v1alpha1.PhaseSucceeded:
			succeeded = append(succeeded, run)
		default:
			failed = append(failed, run)
		}
	}
	limits := p.schedule.Spec.HistoryLimits
	p.plan.Expire = append(beyond(succeeded, limits.Succeeded), beyond(failed, limits.Failed)...)
}

func beyond(runs []*v1alpha1.TaskInstance, limit *int32) []*v1alpha1.TaskInstance {
	excess := len(runs) - int(ptr.Deref(limit, 0))
	if excess <= 0 {
		return nil
	}
	slices.SortFunc(runs, func(a, b *v1alpha1.TaskInstance) int {
		return a.Status.FinishTime.Compare(b.Status.FinishTime.Time)
	})
	return runs[:excess]
}
