// Package v1alpha1 holds the porpoise.dev/v1alpha1 API.
//
// +kubebuilder:object:generate=true
// +groupName=porpoise.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "porpoise.dev", Version: "v1alpha1"}

// Labels that Porpoise puts on the objects it creates.
const (
	// ScheduleLabel names the Schedule that a run belongs to.
	ScheduleLabel = "porpoise.dev/schedule"
	// PoolLabel names the ExecutorPool that a worker's Lease belongs to.
	PoolLabel = "porpoise.dev/pool"
)

// AddToScheme registers every kind of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&TaskInstance{}, &TaskInstanceList{},
		&Schedule{}, &ScheduleList{},
		&ExecutorPool{}, &ExecutorPoolList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
