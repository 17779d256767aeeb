package lifecycle

import (
	"math"
	"time"

	"porpoise.dev/porpoise/api/v1alpha1"
)

const maxReruns = 3

// afterFailure fails the task, or sends it back to wait for another attempt.
func (d *draft) afterFailure(report Report) {
	lost, killed := report.Reason == v1alpha1.ReasonWorkerLost, d.KillTime != nil
	rerun, retry := d.mayRerun(report.Reason), d.mayRetry(report.Reason)
	neverRan := report.Reason == v1alpha1.ReasonNotStarted
	switch {
	case killed && !lost && (rerun || retry || neverRan || report.Reason == v1alpha1.ReasonWorkerDied):
		// Killed says that nothing is running, which nobody knows of a lost worker.
		d.enter(v1alpha1.PhaseKilled, v1alpha1.ReasonKilled, "")
		return
	case neverRan:
	case rerun && !killed:
		d.Reruns++
	case retry:
		d.NotBefore = micro(report.FinishTime.Add(retryWait(d.task.Spec.Retry, d.Retries)))
		d.Retries++
	default:
		d.enter(v1alpha1.PhaseFailed, report.Reason, report.Message)
		return
	}
	d.enter(v1alpha1.PhasePending, v1alpha1.ReasonRetrying, report.Message)
	d.followPause()
}

func (d *draft) mayRerun(reason v1alpha1.Reason) bool {
	policy := d.task.Spec.OnWorkerLoss
	return d.Reruns < maxReruns &&
		(reason == v1alpha1.ReasonWorkerDied && (policy == v1alpha1.WorkerLossRerunIfDead || policy == v1alpha1.WorkerLossRerun) ||
			reason == v1alpha1.ReasonWorkerLost && policy == v1alpha1.WorkerLossRerun)
}

// mayRetry rules out an attempt that may still be running, and one that cannot go differently next time.
func (d *draft) mayRetry(reason v1alpha1.Reason) bool {
	retry := d.task.Spec.Retry
	return retry != nil && d.Retries < retry.Limit && reason != v1alpha1.ReasonWorkerLost && reason != v1alpha1.ReasonInvalidTask
}

func retryWait(retry *v1alpha1.Retry, used int32) time.Duration {
	interval := retry.Interval.Value()
	if interval == 0 {
		return 0
	}
	grown := float64(interval) * math.Pow(max(retry.Backoff, 1), float64(used))
	return time.Duration(min(grown, float64(max(retry.MaxInterval.Value(), interval))))
}
