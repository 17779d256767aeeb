// Package kube is a typed client for the kinds that Porpoise reads and writes. It needs no discovery
// and links none of Kubernetes' other API groups, which keeps the worker small.
package kube

import (
	"context"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"porpoise.dev/porpoise/api/v1alpha1"
)

// Scheme knows Porpoise's kinds and Lease.
var Scheme = runtime.NewScheme()

var parameters = runtime.NewParameterCodec(Scheme)

func init() {
	utilruntime.Must(v1alpha1.AddToScheme(Scheme))
	utilruntime.Must(coordinationv1.AddToScheme(Scheme))
}

// LoadConfig reads a kubeconfig file, or the pod's own credentials if the path is empty. It never falls
// back to the user's current context.
func LoadConfig(kubeconfig string) (*rest.Config, error) {
	load := rest.InClusterConfig
	if kubeconfig != "" {
		load = func() (*rest.Config, error) { return clientcmd.BuildConfigFromFlags("", kubeconfig) }
	}
	config, err := load()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster (outside a pod, pass --kubeconfig): %w", err)
	}
	config.QPS = -1 // the API server's priority and fairness does the limiting
	return config, nil
}

// A Client talks to the API server directly. Its writes return new objects and leave their arguments untouched.
type Client struct {
	porpoise, coordination rest.Interface
}

// New returns a client.
func New(config *rest.Config) (*Client, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	forGroup := func(group schema.GroupVersion) (rest.Interface, error) {
		config := rest.CopyConfig(config)
		config.APIPath, config.GroupVersion = "/apis", &group
		config.NegotiatedSerializer = serializer.NewCodecFactory(Scheme).WithoutConversion()
		return rest.RESTClientForConfigAndClient(config, httpClient)
	}
	var c Client
	if c.porpoise, err = forGroup(v1alpha1.GroupVersion); err != nil {
		return nil, err
	}
	c.coordination, err = forGroup(coordinationv1.SchemeGroupVersion)
	return &c, err
}

// Raw gives access to the API server's other paths.
func (c *Client) Raw() rest.Interface { return c.porpoise }

// Tasks returns the TaskInstances of a namespace, or of all if it is empty.
func (c *Client) Tasks(namespace string) *gentype.ClientWithList[*v1alpha1.TaskInstance, *v1alpha1.TaskInstanceList] {
	return gentype.NewClientWithList("taskinstances", c.porpoise, parameters, namespace,
		func() *v1alpha1.TaskInstance { return &v1alpha1.TaskInstance{} },
		func() *v1alpha1.TaskInstanceList { return &v1alpha1.TaskInstanceList{} })
}

// Schedules returns the Schedules of a namespace.
func (c *Client) Schedules(namespace string) *gentype.ClientWithList[*v1alpha1.Schedule, *v1alpha1.ScheduleList] {
	return gentype.NewClientWithList("schedules", c.porpoise, parameters, namespace,
		func() *v1alpha1.Schedule { return &v1alpha1.Schedule{} },
		func() *v1alpha1.ScheduleList { return &v1alpha1.ScheduleList{} })
}

// Pools returns the ExecutorPools of a namespace.
func (c *Client) Pools(namespace string) *gentype.ClientWithList[*v1alpha1.ExecutorPool, *v1alpha1.ExecutorPoolList] {
	return gentype.NewClientWithList("executorpools", c.porpoise, parameters, namespace,
		func() *v1alpha1.ExecutorPool { return &v1alpha1.ExecutorPool{} },
		func() *v1alpha1.ExecutorPoolList { return &v1alpha1.ExecutorPoolList{} })
}

// Leases returns the Leases of a namespace.
func (c *Client) Leases(namespace string) *gentype.ClientWithList[*coordinationv1.Lease, *coordinationv1.LeaseList] {
	return gentype.NewClientWithList("leases", c.coordination, parameters, namespace,
		func() *coordinationv1.Lease { return &coordinationv1.Lease{} },
		func() *coordinationv1.LeaseList { return &coordinationv1.LeaseList{} })
}

// WriteTaskStatus replaces a task's status, unless the task has changed since this version of it. This
// is the hot path, so it sends no spec, which the status subresource ignores, and does not decode the answer.
func (c *Client) WriteTaskStatus(ctx context.Context, task *v1alpha1.TaskInstance, status v1alpha1.TaskStatus) error {
	next := &v1alpha1.TaskInstance{ObjectMeta: task.ObjectMeta, Status: status}
	next.ManagedFields = nil
	return c.porpoise.Put().Namespace(task.Namespace).Resource("taskinstances").Name(task.Name).SubResource("status").Body(next).Do(ctx).Error()
}
