package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// An ExecutorPool is a set of workers with a limit on the attempts that run at once.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=pool;ppool,categories=porpoise
// +kubebuilder:selectablefield:JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Workers",type=integer,JSONPath=`.status.workers`
// +kubebuilder:printcolumn:name="Slots",type=integer,JSONPath=`.spec.slots`
// +kubebuilder:printcolumn:name="Running",type=integer,JSONPath=`.status.running`
// +kubebuilder:printcolumn:name="Queued",type=integer,JSONPath=`.status.queued`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name may be at most 63 characters, because it labels the workers"
type ExecutorPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec sizes the pool.
	// +optional
	// +kubebuilder:default={}
	Spec ExecutorPoolSpec `json:"spec,omitzero"`

	// status shows the pool's workers and queue, sampled about once a second.
	// +optional
	// +kubebuilder:default={}
	Status ExecutorPoolStatus `json:"status,omitzero"`
}

// ExecutorPoolList is a list of pools.
//
// +kubebuilder:object:root=true
type ExecutorPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ExecutorPool `json:"items"`
}

// PoolMode says how a pool runs attempts.
//
// +kubebuilder:validation:Enum=Shared
type PoolMode string

// PoolShared runs many attempts on each of a few long-lived workers.
const PoolShared PoolMode = "Shared"

// ExecutorPoolSpec sizes a pool.
//
// +kubebuilder:validation:XValidation:rule="!has(self.slots) || self.slots <= 1000 * self.slotsPerWorker",message="slots and slotsPerWorker call for more than 1000 workers: raise slotsPerWorker"
type ExecutorPoolSpec struct {
	// mode says how attempts run.
	// +optional
	// +kubebuilder:default=Shared
	Mode PoolMode `json:"mode,omitempty"`

	// slots is the most attempts that run at once in the whole pool.
	// +optional
	// +kubebuilder:default=32
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	Slots int32 `json:"slots,omitempty"`

	// slotsPerWorker is the most attempts that run at once on one worker.
	// +optional
	// +kubebuilder:default=16
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	SlotsPerWorker int32 `json:"slotsPerWorker,omitempty"`

	// minWorkers is the number of workers kept while the pool is idle, but never more than slots needs.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	MinWorkers *int32 `json:"minWorkers,omitempty"`

	// catchUpPercent is the share of slots that late runs of schedules may hold, at least one slot.
	// +optional
	// +kubebuilder:default=25
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	CatchUpPercent int32 `json:"catchUpPercent,omitempty"`

	// lostAfter is how long a worker may stay silent before its attempts fail with WorkerLost. It counts
	// only while a manager is leading.
	// +optional
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s')",message="must be at least 10s"
	LostAfter Duration `json:"lostAfter,omitempty"`

	// drainTimeout is how long a worker that is no longer needed may go on with the attempts it has.
	// +optional
	// +kubebuilder:default="24h"
	DrainTimeout Duration `json:"drainTimeout,omitempty"`
}

// ExecutorPoolStatus shows a pool's workers and queue.
//
// +structType=atomic
type ExecutorPoolStatus struct {
	// observedGeneration is the generation of the spec that this status answers.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready, with Reconciling while the pool lacks workers.
	// +optional
	// +listType=atomic
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// workers counts the workers that take new attempts.
	// +optional
	Workers int32 `json:"workers"`

	// running counts the slots in use.
	// +optional
	Running int32 `json:"running"`

	// queued counts the tasks that wait for a slot.
	// +optional
	Queued int32 `json:"queued"`

	// catchUpRunning is the part of running that draws on the recovery budget.
	// +optional
	CatchUpRunning int32 `json:"catchUpRunning"`

	// catchUpQueued is the part of queued that waits for the recovery budget.
	// +optional
	CatchUpQueued int32 `json:"catchUpQueued"`
}
