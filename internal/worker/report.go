package worker

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/executor"
	"porpoise.dev/porpoise/internal/lifecycle"
)

// Report implements executor.Reporter: the accepted status write is the acknowledgement.
func (s *assignments) Report(ctx context.Context, snapshot executor.Snapshot) error {
	s.mu.Lock()
	a := s.byID[snapshot.ID]
	if a == nil {
		s.mu.Unlock()
		return nil // the watch has shown the attempt closed or its task deleted
	}
	task := a.task
	s.mu.Unlock()

	report, err := reportOf(snapshot, s.worker, task.Spec.DryRun)
	if err != nil {
		return err
	}
	report.Number = a.number
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for task != nil {
		status, open := lifecycle.Apply(task, report, time.Now())
		if !open {
			return nil // also after an earlier try whose answer was lost
		}
		err := s.client.WriteTaskStatus(ctx, task, status)
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
		if task, err = s.read(ctx, task); err != nil {
			return err
		}
	}
	return nil
}

func reportOf(snapshot executor.Snapshot, worker string, dryRun bool) (lifecycle.Report, error) {
	report := lifecycle.Report{
		Worker: worker, StartTime: snapshot.StartTime, FinishTime: snapshot.FinishTime,
		ExitCode: snapshot.Result.ExitCode, Outputs: snapshot.Result.Outputs, LogTail: snapshot.Result.LogTail,
	}
	as := func(phase v1alpha1.Phase, reason v1alpha1.Reason, message string) (lifecycle.Report, error) {
		if phase == v1alpha1.PhaseRunning && snapshot.StartTime.IsZero() {
			phase = v1alpha1.PhaseDispatched
		}
		report.Phase, report.Reason, report.Message = phase, reason, message
		return report, nil
	}
	switch snapshot.State {
	case executor.StateDispatched:
		return as(v1alpha1.PhaseDispatched, v1alpha1.ReasonDispatched, "")
	case executor.StateRunning, executor.StatePausing:
		if snapshot.FreezeError != nil {
			return as(v1alpha1.PhaseRunning, v1alpha1.ReasonCannotFreeze,
				fmt.Sprintf("the attempt runs to its end and no other starts while the task is paused: %v", snapshot.FreezeError))
		}
		return as(v1alpha1.PhaseRunning, v1alpha1.ReasonRunning, "")
	case executor.StatePaused:
		return as(v1alpha1.PhasePaused, v1alpha1.ReasonFrozen, "the attempt goes on when spec.state is removed")
	case executor.StateKilling:
		return as(v1alpha1.PhaseRunning, v1alpha1.ReasonKilling, "")
	case executor.StateKilled:
		return as(v1alpha1.PhaseKilled, v1alpha1.ReasonKilled, "")
	case executor.StateSucceeded:
		if dryRun {
			return as(v1alpha1.PhaseSucceeded, v1alpha1.ReasonDryRun, "the task is valid; nothing was run")
		}
		return as(v1alpha1.PhaseSucceeded, v1alpha1.ReasonCompleted, "")
	case executor.StateFailed:
		if snapshot.Failure.Reason == executor.ReasonEngineClosed {
			return as(v1alpha1.PhaseFailed, v1alpha1.ReasonWorkerDied, "worker "+worker+" had to stop, and the attempt outlasted its drain timeout")
		}
		return as(v1alpha1.PhaseFailed, v1alpha1.Reason(snapshot.Failure.Reason), snapshot.Failure.Message)
	case executor.StateFinalized:
	}
	return report, fmt.Errorf("state %q has no phase", snapshot.State)
}
