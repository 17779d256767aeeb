// Package worker runs the attempts that the manager assigns to one worker, and writes their status.
package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"porpoise.dev/porpoise/executor"
	"porpoise.dev/porpoise/internal/kube"
	"porpoise.dev/porpoise/internal/roster"
)

// +kubebuilder:rbac:groups=porpoise.dev,resources=taskinstances,verbs=get;list;watch
// +kubebuilder:rbac:groups=porpoise.dev,resources=taskinstances/status,verbs=update
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;patch

const (
	// runningDelay is how long the Running report waits, so that a short task costs one write.
	runningDelay = time.Second
	// requestTimeout bounds one request, so that a connection that hangs is tried again.
	requestTimeout = 10 * time.Second
)

// Options configure a worker.
type Options struct {
	// Namespace and Name identify the Lease that the manager made for this worker.
	Namespace, Name string
	// Dir holds the directories of running tasks.
	Dir string
	// DrainTimeout is how long running attempts may go on once Run's context has ended.
	DrainTimeout time.Duration
}

// Run is a worker's whole life. When stop ends or the manager asks, it drains, and it returns only once
// every result has been accepted.
func Run(stop context.Context, client *kube.Client, options Options) error {
	log := logr.FromContextOrDiscard(stop).WithValues("worker", options.Namespace+"/"+options.Name)
	stop = logr.NewContext(stop, log)
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()

	registry, closeTypes, err := taskTypes(options.Dir)
	if err != nil {
		return err
	}
	defer closeTypes()
	beat, slots, err := claim(stop, client, options)
	if err != nil {
		return err
	}
	assigned := newAssignments(ctx, client, options.Name)
	engine, err := executor.Start(executor.Config{
		Registry: registry, Container: executor.NewExclusive(slots), Listeners: []executor.Listener{assigned.onEvent},
		Reporter: assigned, ReportDelay: runningDelay, Log: log,
	})
	if err != nil {
		return err
	}
	assigned.engine = engine
	go kube.Follow(ctx, client.Tasks(options.Namespace), metav1.ListOptions{FieldSelector: "status.worker=" + options.Name}, assigned.observe)
	go beat.run(ctx, engine)
	log.Info("Ready", "slots", slots)

	// Draining ends when there is nothing left to do, or at the first of the two timeouts.
	draining, giveUp := context.WithCancel(ctx)
	defer giveUp()
	context.AfterFunc(stop, func() { time.AfterFunc(options.DrainTimeout, giveUp) })
	select {
	case <-stop.Done():
	case timeout := <-beat.dismissed:
		time.AfterFunc(timeout, giveUp)
	}
	log.Info("Draining")
	beat.announce(ctx, roster.Draining)
	if engine.Wait(draining) != nil {
		log.Info("Stopping the attempts that are still running")
	}
	if err := engine.Close(ctx); err != nil {
		return fmt.Errorf("closing the engine: %w", err)
	}
	beat.announce(ctx, roster.Stopped)
	log.Info("Stopped")
	return nil
}
