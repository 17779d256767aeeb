package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DefaultPool is the pool of a task that names none. The manager creates it on first use.
const DefaultPool = "default"

// A TaskInstance is one piece of work that runs once, in as many attempts as its spec allows.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ti;pti,categories=porpoise
// +kubebuilder:selectablefield:JSONPath=`.spec.pool`
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:selectablefield:JSONPath=`.status.worker`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Attempt",type=integer,JSONPath=`.status.attempts[-1:].number`
// +kubebuilder:printcolumn:name="Exit",type=integer,JSONPath=`.status.attempts[-1:].exitCode`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Worker",type=string,JSONPath=`.status.attempts[-1:].worker`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
type TaskInstance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what to run. Only state, priority and ttlAfterFinished can be changed.
	// ---
	// The API server checks this at each status write too. One rule that stops at an unchanged spec costs
	// a fraction of a rule for each field.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf || (has(self.shell) ? has(oldSelf.shell) && self.shell == oldSelf.shell : !has(oldSelf.shell)) && (has(self.params) && has(oldSelf.params) ? self.params == oldSelf.params : size(self.?params.orValue({})) == size(oldSelf.?params.orValue({}))) && (has(self.pool) ? has(oldSelf.pool) && self.pool == oldSelf.pool : !has(oldSelf.pool)) && (has(self.retry) ? has(oldSelf.retry) && self.retry == oldSelf.retry : !has(oldSelf.retry)) && (has(self.timeout) ? has(oldSelf.timeout) && self.timeout == oldSelf.timeout : !has(oldSelf.timeout)) && (has(self.delay) ? has(oldSelf.delay) && self.delay == oldSelf.delay : !has(oldSelf.delay)) && (self.?dryRun.orValue(false) == oldSelf.?dryRun.orValue(false)) && (has(self.onWorkerLoss) ? has(oldSelf.onWorkerLoss) && self.onWorkerLoss == oldSelf.onWorkerLoss : !has(oldSelf.onWorkerLoss)) && (has(self.scheduledTime) ? has(oldSelf.scheduledTime) && self.scheduledTime == oldSelf.scheduledTime : !has(oldSelf.scheduledTime))",messageExpression="(!(has(self.shell) ? has(oldSelf.shell) && self.shell == oldSelf.shell : !has(oldSelf.shell)) ? 'shell' : !(has(self.params) && has(oldSelf.params) ? self.params == oldSelf.params : size(self.?params.orValue({})) == size(oldSelf.?params.orValue({}))) ? 'params' : !(has(self.pool) ? has(oldSelf.pool) && self.pool == oldSelf.pool : !has(oldSelf.pool)) ? 'pool' : !(has(self.retry) ? has(oldSelf.retry) && self.retry == oldSelf.retry : !has(oldSelf.retry)) ? 'retry' : !(has(self.timeout) ? has(oldSelf.timeout) && self.timeout == oldSelf.timeout : !has(oldSelf.timeout)) ? 'timeout' : !(has(self.delay) ? has(oldSelf.delay) && self.delay == oldSelf.delay : !has(oldSelf.delay)) ? 'delay' : !(self.?dryRun.orValue(false) == oldSelf.?dryRun.orValue(false)) ? 'dryRun' : !(has(self.onWorkerLoss) ? has(oldSelf.onWorkerLoss) && self.onWorkerLoss == oldSelf.onWorkerLoss : !has(oldSelf.onWorkerLoss)) ? 'onWorkerLoss' : 'scheduledTime') + ' cannot be changed: give the task a new name'"
	Spec TaskSpec `json:"spec"`

	// status says what became of the task.
	// +optional
	// +kubebuilder:default={}
	Status TaskStatus `json:"status,omitzero"`
}

// TaskInstanceList is a list of tasks.
//
// +kubebuilder:object:root=true
type TaskInstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TaskInstance `json:"items"`
}

// TaskSpec says what a task runs, where, and what happens when it fails.
//
// +kubebuilder:validation:XValidation:rule="has(self.shell)",message="set exactly one task type: shell"
type TaskSpec struct {
	// shell runs a script.
	// +optional
	Shell *Shell `json:"shell,omitempty"`

	// params reach the script as environment variables, so a value is never run as code.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	// +kubebuilder:validation:XValidation:rule="self.all(name, name.matches('^[A-Za-z_][A-Za-z0-9_]{0,127}$') && !name.startsWith('PORPOISE_'))",messageExpression="'%s: a name is up to 128 letters, digits and underscores, and starts with neither a digit nor PORPOISE_'.format([self.filter(name, !name.matches('^[A-Za-z_][A-Za-z0-9_]{0,127}$') || name.startsWith('PORPOISE_'))[0]])"
	// +kubebuilder:validation:XValidation:rule="self.map(name, size(self[name])).sum() <= 131072",message="the values may hold at most 131072 characters together"
	Params map[string]ParamValue `json:"params,omitempty"`

	// pool names the ExecutorPool, in the same namespace, that runs the task. Unset means "default".
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Pool string `json:"pool,omitempty"`

	// priority orders the waiting tasks of a pool: larger first, then older first. Unset means 0.
	// +optional
	// +kubebuilder:validation:Minimum=-1000000
	// +kubebuilder:validation:Maximum=1000000
	Priority int32 `json:"priority,omitempty"`

	// retry allows further attempts after a failed one. Unset means none.
	// +optional
	Retry *Retry `json:"retry,omitempty"`

	// timeout is how long one attempt may run before it is stopped and fails. Time spent waiting or
	// paused does not count. Unset or 0s means no limit.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// delay holds the first attempt back for this long after the task is created.
	// +optional
	Delay Duration `json:"delay,omitempty"`

	// dryRun sends the task to a worker, which checks it and runs nothing.
	// +optional
	DryRun bool `json:"dryRun,omitempty"`

	// onWorkerLoss says whether an attempt is repeated when its worker goes away. Unset means Fail.
	// +optional
	OnWorkerLoss WorkerLossPolicy `json:"onWorkerLoss,omitempty"`

	// scheduledTime is the time that the task stands for, such as 2027-01-31T02:00:00Z. A Schedule sets
	// it on its runs. Unset means the creation time.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`
	ScheduledTime *metav1.Time `json:"scheduledTime,omitempty"`

	// state pauses or kills the task. Unset means run. A kill, once seen, cannot be taken back.
	// +optional
	State DesiredState `json:"state,omitempty"`

	// ttlAfterFinished deletes the task this long after it has finished. Unset means keep it. It is
	// ignored on a task that Argo CD or Flux tracks, which they would create and run again.
	// +optional
	TTLAfterFinished Duration `json:"ttlAfterFinished,omitempty"`
}

// PoolName returns the name of the pool that runs the task.
func (s *TaskSpec) PoolName() string {
	if s.Pool == "" {
		return DefaultPool
	}
	return s.Pool
}

// ParamValue is the value of a parameter.
//
// +kubebuilder:validation:MaxLength=16384
type ParamValue string

// Shell is a task that runs a script.
type Shell struct {
	// script runs under "sh -e" unless it starts with "#!", in an empty directory that is removed
	// afterwards. Lines of the form name=value appended to the file $PORPOISE_OUTPUTS become outputs.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=131072
	Script string `json:"script"`
}

// Retry says how often and how soon a failed attempt is followed by another.
type Retry struct {
	// limit is the number of attempts allowed after the first.
	// +required
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Limit int32 `json:"limit"`

	// interval is the wait before the first retry.
	// +optional
	// +kubebuilder:default="10s"
	Interval Duration `json:"interval,omitempty"`

	// backoff multiplies the wait at each further retry; 1 keeps it constant.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Backoff float64 `json:"backoff,omitempty"`

	// maxInterval is where the wait stops growing. It never shortens interval itself.
	// +optional
	// +kubebuilder:default="1h"
	MaxInterval Duration `json:"maxInterval,omitempty"`
}

// DesiredState is a request to pause or kill a task.
//
// +kubebuilder:validation:Enum=Pause;Kill
type DesiredState string

// The states that can be requested.
const (
	StatePause DesiredState = "Pause"
	StateKill  DesiredState = "Kill"
)

// WorkerLossPolicy says whether an attempt is repeated when its worker goes away.
//
// +kubebuilder:validation:Enum=Fail;RerunIfDead;Rerun
type WorkerLossPolicy string

const (
	// WorkerLossFail follows retry when the worker is proven dead, and fails for good when it is only silent.
	WorkerLossFail WorkerLossPolicy = "Fail"
	// WorkerLossRerunIfDead runs again, without using a retry, when the worker is proven dead.
	WorkerLossRerunIfDead WorkerLossPolicy = "RerunIfDead"
	// WorkerLossRerun also runs again when the worker is only silent, so two attempts may overlap.
	WorkerLossRerun WorkerLossPolicy = "Rerun"
)
