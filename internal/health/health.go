// Package health writes the conditions of every kind the way kstatus reads them.
package health

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"porpoise.dev/porpoise/api/v1alpha1"
)

// A Verdict is the one condition that is true of an object.
type Verdict struct {
	// Type is ConditionReady, ConditionReconciling or ConditionStalled.
	Type    string
	Reason  v1alpha1.Reason
	Message string
}

// Conditions returns Ready, followed by the verdict's own condition unless that is Ready.
func (v Verdict) Conditions(previous []metav1.Condition, generation int64, now time.Time) []metav1.Condition {
	own := v.Condition(previous, generation, now)
	if v.Type == v1alpha1.ConditionReady {
		return []metav1.Condition{own}
	}
	return []metav1.Condition{v.condition(v1alpha1.ConditionReady, metav1.ConditionFalse, previous, generation, now), own}
}

// Condition returns the verdict as a single true condition.
func (v Verdict) Condition(previous []metav1.Condition, generation int64, now time.Time) metav1.Condition {
	return v.condition(v.Type, metav1.ConditionTrue, previous, generation, now)
}

func (v Verdict) condition(name string, status metav1.ConditionStatus, previous []metav1.Condition, generation int64, now time.Time) metav1.Condition {
	since := metav1.NewTime(now.Truncate(time.Second))
	if old := meta.FindStatusCondition(previous, name); old != nil && old.Status == status {
		since = old.LastTransitionTime
	}
	return metav1.Condition{
		Type: name, Status: status, Reason: string(v.Reason), Message: v.Message,
		ObservedGeneration: generation, LastTransitionTime: since,
	}
}
