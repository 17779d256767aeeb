// Package lifecycle decides a TaskInstance's next status. The manager and the workers share it.
// Its functions do no I/O and leave the task they are given untouched.
package lifecycle

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/health"
)

const maxMessage = 1024

// KillRequested reports whether the task must end, also if the request has since left its spec.
func KillRequested(task *v1alpha1.TaskInstance) bool {
	return task.Spec.State == v1alpha1.StateKill || task.Status.KillTime != nil
}

// Started reports whether the task has ever been dispatched.
func Started(task *v1alpha1.TaskInstance) bool { return len(task.Status.Attempts) > 0 }

// A draft is a status in the making.
type draft struct {
	v1alpha1.TaskStatus
	task *v1alpha1.TaskInstance
	now  time.Time
}

func edit(task *v1alpha1.TaskInstance, now time.Time) *draft {
	d := &draft{TaskStatus: *task.Status.DeepCopy(), task: task, now: now}
	if KillRequested(task) && d.KillTime == nil && !d.Phase.Finished() {
		d.KillTime = micro(now)
	}
	return d
}

func (d *draft) enter(phase v1alpha1.Phase, reason v1alpha1.Reason, message string) {
	if len(message) > maxMessage {
		message = message[:maxMessage] + "…"
	}
	d.Phase, d.Reason, d.Message = phase, reason, strings.ToValidUTF8(message, "")
	if phase.Finished() {
		d.FinishTime, d.NotBefore = micro(d.now), nil
	}
}

// done derives the conditions and returns the status.
func (d *draft) done() v1alpha1.TaskStatus {
	verdict := health.Verdict{Type: v1alpha1.ConditionReconciling, Reason: d.Reason, Message: d.Message}
	switch {
	case d.Phase == v1alpha1.PhaseSucceeded:
		verdict.Type = v1alpha1.ConditionReady
	case d.Phase.Finished():
		verdict.Type = v1alpha1.ConditionStalled
	}
	if verdict.Reason == "" {
		verdict.Reason = v1alpha1.Reason(d.Phase)
	}
	previous := d.Conditions
	d.ObservedGeneration = d.task.Generation
	d.Conditions = verdict.Conditions(previous, d.task.Generation, d.now)
	if ignored, ok := ttlIgnored(d.task); ok {
		d.Conditions = append(d.Conditions, ignored.Condition(previous, d.task.Generation, d.now))
	}
	return d.TaskStatus
}

// micro returns t as it reads back from the API server.
func micro(t time.Time) *metav1.MicroTime {
	return &metav1.MicroTime{Time: t.Truncate(time.Microsecond)}
}
