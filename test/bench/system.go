package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/kube"
	"porpoise.dev/porpoise/test/cluster"
)

// A system takes tasks, and has one watcher that sees them finish.
type system struct {
	submit   func(ctx context.Context, name, script string) error
	serial   atomic.Int64
	awaiting sync.Map // name → chan v1alpha1.Phase
}

func (s *system) saw(name string, phase v1alpha1.Phase) {
	if !phase.Finished() {
		return
	}
	if done, ok := s.awaiting.LoadAndDelete(name); ok {
		done.(chan v1alpha1.Phase) <- phase
	}
}

// start submits a task and returns the function that waits for it to succeed.
func (s *system) start(ctx context.Context, script string) (wait func() error, err error) {
	name, done := fmt.Sprint("task-", s.serial.Add(1)), make(chan v1alpha1.Phase, 1)
	s.awaiting.Store(name, done)
	return func() error {
		select {
		case phase := <-done:
			if phase != v1alpha1.PhaseSucceeded {
				return fmt.Errorf("%s ended %s", name, phase)
			}
			return nil
		case <-time.After(cluster.Patience):
			return fmt.Errorf("%s did not finish", name)
		}
	}, s.submit(ctx, name, script+" #"+strings.Repeat("x", *padding))
}

// time returns how long one task takes from its submission to being seen finished.
func (s *system) time(ctx context.Context, script string) (time.Duration, error) {
	began := time.Now()
	wait, err := s.start(ctx, script)
	if err == nil {
		err = wait()
	}
	return time.Since(began), err
}

// rate returns the tasks a second. If steady, each submitter waits for its task before it submits another.
func (s *system) rate(ctx context.Context, count int, steady bool) (float64, error) {
	began, waits := time.Now(), make([]func() error, count)
	var submitters errgroup.Group
	submitters.SetLimit(*parallel)
	for i := range count {
		submitters.Go(func() (err error) {
			if waits[i], err = s.start(ctx, "true"); err == nil && steady {
				err = waits[i]()
			}
			return err
		})
	}
	err := submitters.Wait()
	for i := 0; i < count && err == nil && !steady; i++ {
		err = waits[i]()
	}
	return float64(count) / time.Since(began).Seconds(), err
}

func sampleParams() map[string]v1alpha1.ParamValue {
	values := map[string]v1alpha1.ParamValue{}
	for i := range *params {
		values[fmt.Sprint("param", i)] = "a value of ordinary length"
	}
	return values
}

func newPorpoise(ctx context.Context, c *cluster.Cluster) *system {
	client := c.Tasks(metav1.NamespaceDefault)
	s := &system{submit: func(ctx context.Context, name, script string) error {
		_, err := client.Create(ctx, &v1alpha1.TaskInstance{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       v1alpha1.TaskSpec{Shell: &v1alpha1.Shell{Script: script}, Params: sampleParams()},
		}, metav1.CreateOptions{})
		return err
	}}
	go kube.Follow(ctx, client, metav1.ListOptions{}, func(task *v1alpha1.TaskInstance, _ bool) { s.saw(task.Name, task.Status.Phase) })
	return s
}

const floorCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: floors.bench.example.com}
spec:
  group: bench.example.com
  scope: Namespaced
  names: {kind: Floor, plural: floors}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {script: {type: string}, params: {type: object, additionalProperties: {type: string}}}}
          status: {type: object, properties: {phase: {type: string}}}
`

// newFloor returns the least that any controller could do: one client creates an object of a minimal
// kind, marks it running, runs the script and marks it done.
func newFloor(ctx context.Context, c *cluster.Cluster) (*system, error) {
	_, applied := c.Kubectl(floorCRD, "apply", "-f", "-")
	time.Sleep(time.Second) // kubectl wait fails on a CRD that has no conditions yet
	_, established := c.Kubectl("", "wait", "--for=condition=Established", "crd/floors.bench.example.com")
	config, loaded := kube.LoadConfig(c.Kubeconfig())
	// Restarted, the garbage collector watches the floor's kind from the start, as it does Porpoise's.
	if err := errors.Join(applied, established, loaded, c.Signal("collector", syscall.SIGKILL)); err != nil {
		return nil, err
	}
	all, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	resource := schema.GroupVersionResource{Group: "bench.example.com", Version: "v1", Resource: "floors"}
	client := all.Resource(resource).Namespace(metav1.NamespaceDefault)
	mark := func(ctx context.Context, name string, phase v1alpha1.Phase) error {
		_, err := client.Patch(ctx, name, types.MergePatchType, fmt.Appendf(nil, `{"status":{"phase":%q}}`, phase), metav1.PatchOptions{}, "status")
		return err
	}
	s := &system{submit: func(ctx context.Context, name, script string) error {
		object := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "bench.example.com/v1", "kind": "Floor", "metadata": map[string]string{"name": name},
			"spec": map[string]any{"script": script, "params": sampleParams()},
		}}
		if _, err := client.Create(ctx, object, metav1.CreateOptions{}); err != nil {
			return err
		}
		return errors.Join(mark(ctx, name, v1alpha1.PhaseRunning), exec.Command("/bin/sh", "-c", script).Run(), mark(ctx, name, v1alpha1.PhaseSucceeded))
	}}

	informer := dynamicinformer.NewFilteredDynamicInformer(all, resource, metav1.NamespaceDefault, 0, nil, nil).Informer()
	see := func(item any) {
		object := item.(*unstructured.Unstructured)
		phase, _, _ := unstructured.NestedString(object.Object, "status", "phase")
		s.saw(object.GetName(), v1alpha1.Phase(phase))
	}
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: see, UpdateFunc: func(_, item any) { see(item) }})
	go informer.RunWithContext(ctx)
	return s, err
}
