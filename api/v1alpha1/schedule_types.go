package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A Schedule runs a task at the times of a cron expression and accounts for every one of them.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=psch,categories=porpoise
// +kubebuilder:selectablefield:JSONPath=`.spec.misfire.policy`
// +kubebuilder:selectablefield:JSONPath=`.spec.taskTemplate.spec.pool`
// +kubebuilder:printcolumn:name="Cron",type=string,JSONPath=`.spec.cron`
// +kubebuilder:printcolumn:name="Zone",type=string,JSONPath=`.spec.timeZone`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.nextTime`
// +kubebuilder:printcolumn:name="Started",type=integer,JSONPath=`.status.fires.started`
// +kubebuilder:printcolumn:name="Waiting",type=integer,JSONPath=`.status.fires.waiting`
// +kubebuilder:printcolumn:name="Skipped",type=integer,JSONPath=`.status.fires.skipped`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name may be at most 63 characters, because it labels the runs"
type Schedule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says when to run what.
	// +required
	Spec ScheduleSpec `json:"spec"`

	// status accounts for every time that has come due.
	// +optional
	// +kubebuilder:default={}
	Status ScheduleStatus `json:"status,omitzero"`
}

// ScheduleList is a list of schedules.
//
// +kubebuilder:object:root=true
type ScheduleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Schedule `json:"items"`
}

// ScheduleSpec says when to run what, and what to do about times that were missed.
type ScheduleSpec struct {
	Trigger `json:",inline"`

	// taskTemplate is the task that runs at each time.
	// +required
	TaskTemplate TaskTemplate `json:"taskTemplate"`

	// misfire says what happens to times that could not start for too long.
	// +optional
	// +kubebuilder:default={}
	Misfire Misfire `json:"misfire,omitzero"`

	// maxActive limits the unfinished runs, so that a hanging task cannot fill the pool. Later times wait.
	// +optional
	// +kubebuilder:default=8
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	MaxActive int32 `json:"maxActive,omitempty"`

	// skipUntil cancels every time up to and including this one, such as 2027-01-31T02:00:00Z, that has not started.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`
	SkipUntil *metav1.Time `json:"skipUntil,omitempty"`

	// historyLimits says how many finished runs are kept.
	// +optional
	// +kubebuilder:default={}
	HistoryLimits HistoryLimits `json:"historyLimits,omitzero"`
}

// Trigger is the part of a Schedule that decides its times.
type Trigger struct {
	// cron has five fields as in a CronJob (minute first, Sunday is 0), or six or seven as in Quartz
	// (second first, optional year last, Sunday is 1).
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Cron string `json:"cron"`

	// timeZone is the IANA name of the zone in which cron is read, such as Asia/Shanghai.
	// +optional
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}

// TaskTemplate describes the runs of a Schedule.
type TaskTemplate struct {
	// spec is the spec of each run. Its delay counts from the scheduled time.
	// +required
	// +kubebuilder:validation:XValidation:rule="!has(self.scheduledTime)",message="scheduledTime is set by the Schedule: leave it out"
	// +kubebuilder:validation:XValidation:rule="!has(self.state)",message="state applies to one run: set it on the TaskInstance"
	Spec TaskSpec `json:"spec"`
}

// Misfire says what happens once the oldest waiting time has waited longer than the threshold.
// Every time due so far is then missed.
type Misfire struct {
	// policy picks the missed times that still run: none (Skip), the latest (FireOnce), or the latest
	// limit of them, oldest first (FireAll). Unset means FireOnce.
	// +optional
	Policy MisfirePolicy `json:"policy,omitempty"`

	// threshold is the longest hold-up after which every time still runs.
	// +optional
	// +kubebuilder:default="60s"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Threshold Duration `json:"threshold,omitempty"`

	// limit is the most missed times that FireAll keeps.
	// +optional
	// +kubebuilder:default=1000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	Limit int32 `json:"limit,omitempty"`
}

// MisfirePolicy picks the missed times that still run.
//
// +kubebuilder:validation:Enum=Skip;FireOnce;FireAll
type MisfirePolicy string

// The misfire policies.
const (
	MisfireSkip     MisfirePolicy = "Skip"
	MisfireFireOnce MisfirePolicy = "FireOnce"
	MisfireFireAll  MisfirePolicy = "FireAll"
)

// HistoryLimits says how many finished runs a Schedule keeps.
type HistoryLimits struct {
	// succeeded is the number of succeeded runs to keep.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Succeeded *int32 `json:"succeeded,omitempty"`

	// failed is the number of failed or killed runs to keep.
	// +optional
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Failed *int32 `json:"failed,omitempty"`
}

// ScheduleStatus accounts for every time that has come due.
//
// +structType=atomic
type ScheduleStatus struct {
	// observedGeneration is the generation of the spec that this status answers.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready and, while the schedule needs help, Stalled.
	// +optional
	// +listType=atomic
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// fires counts the due times. The three counts add up to all times due up to cursor.
	// +optional
	Fires Fires `json:"fires"`

	// nextTime is the next time that will come due.
	// +optional
	NextTime *metav1.Time `json:"nextTime,omitempty"`

	// cursor is the time up to which every due time is counted.
	// +optional
	Cursor *metav1.Time `json:"cursor,omitempty"`

	// trigger is the cron and zone that cursor and waiting refer to.
	// +optional
	Trigger *Trigger `json:"trigger,omitempty"`

	// missedUntil is the latest time that a misfire has marked as missed.
	// +optional
	MissedUntil *metav1.Time `json:"missedUntil,omitempty"`

	// waiting lists the due times that have not started, oldest first.
	// +optional
	// +listType=atomic
	Waiting []TimeRange `json:"waiting,omitempty"`

	// pendingRuns are the runs, two at most, made for waiting times. No other run may start.
	// +optional
	// +listType=atomic
	PendingRuns []PendingRun `json:"pendingRuns,omitempty"`

	// skipped lists the latest 50 ranges of times that will never run.
	// +optional
	// +listType=atomic
	Skipped []SkippedRange `json:"skipped,omitempty"`
}

// Fires counts a Schedule's due times by what became of them.
type Fires struct {
	// started counts the times whose run has been dispatched.
	Started int64 `json:"started"`
	// waiting counts the times that may still start.
	Waiting int64 `json:"waiting"`
	// skipped counts the times that never will.
	Skipped int64 `json:"skipped"`
}

// TimeRange is an unbroken stretch of a Schedule's times.
type TimeRange struct {
	// from is the first time.
	From metav1.Time `json:"from"`
	// to is the last time.
	To metav1.Time `json:"to"`
	// count is the number of times, both ends included.
	Count int64 `json:"count"`
}

// SkippedRange is a stretch of times that were skipped for the same reason.
type SkippedRange struct {
	TimeRange `json:",inline"`
	// reason is Misfire, Cancelled or Edited.
	Reason SkipReason `json:"reason"`
}

// SkipReason says why a due time did not run.
type SkipReason string

const (
	// SkipMisfire means that the time was missed and the misfire policy dropped it.
	SkipMisfire SkipReason = "Misfire"
	// SkipCancelled means that skipUntil covered the time, or its run was killed or deleted before it started.
	SkipCancelled SkipReason = "Cancelled"
	// SkipEdited means that the cron or zone changed while the time was waiting.
	SkipEdited SkipReason = "Edited"
)

// PendingRun is a run that has been created and has not started.
type PendingRun struct {
	// scheduledTime is the due time that the run stands for.
	ScheduledTime metav1.Time `json:"scheduledTime"`
	// uid identifies the TaskInstance.
	UID types.UID `json:"uid"`
}
