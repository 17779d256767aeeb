package firing

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"porpoise.dev/porpoise/api/v1alpha1"
)

// generationKey is the annotation that holds the generation of the Schedule that a run was made from.
const generationKey = "porpoise.dev/schedule-generation"

var scheduleKind = v1alpha1.GroupVersion.WithKind("Schedule")

// RunName returns the name of a schedule's run for a time, such as orders-20270131-020000 (in UTC).
func RunName(schedule string, at time.Time) string {
	return schedule + at.UTC().Format("-20060102-150405")
}

// NewRun returns a schedule's run for a time. It inherits no label or annotation, so no GitOps tool takes it for its own.
func NewRun(schedule *v1alpha1.Schedule, at time.Time) *v1alpha1.TaskInstance {
	run := &v1alpha1.TaskInstance{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: schedule.Namespace, Name: RunName(schedule.Name, at),
			Labels:          map[string]string{v1alpha1.ScheduleLabel: schedule.Name},
			Annotations:     map[string]string{generationKey: strconv.FormatInt(schedule.Generation, 10)},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(schedule, scheduleKind)},
		},
		Spec: *schedule.Spec.TaskTemplate.Spec.DeepCopy(),
	}
	// The delay has passed by the time that the run is made.
	run.Spec.ScheduledTime, run.Spec.Delay = &metav1.Time{Time: at}, ""
	return run
}

// ScheduleOf returns the reference to the Schedule that made a task, or nil. A user's copy of a run,
// which keeps the owner under another name, is an ordinary task.
func ScheduleOf(task *v1alpha1.TaskInstance) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(task)
	if owner == nil || owner.Kind != scheduleKind.Kind || owner.APIVersion != scheduleKind.GroupVersion().String() ||
		task.Spec.ScheduledTime == nil || task.Name != RunName(owner.Name, task.Spec.ScheduledTime.Time) {
		return nil
	}
	return owner
}

func madeFrom(run *v1alpha1.TaskInstance, schedule *v1alpha1.Schedule) bool {
	return run.Annotations[generationKey] == strconv.FormatInt(schedule.Generation, 10)
}
