package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/dispatch"
	"porpoise.dev/porpoise/internal/lifecycle"
)

// maxDispatchWrites bounds the dispatches on their way at once, so that a large pool cannot crowd out the Lease.
const maxDispatchWrites = 64

// everything is the dispatcher's only key.
var everything = dispatch.Key{Name: "all"}

// The dispatcher opens attempts. It is a controller with a single key, which any change wakes.
type dispatcher struct {
	*shared
	term    context.Context // outlasts a pass, as the writes do
	lead    *leadership
	writing chan struct{}
}

func addDispatcher(term context.Context, mgr manager.Manager, s *shared, lead *leadership) error {
	firstPass := source.Func(func(ctx context.Context, q queue) error {
		q.Add(reconcile.Request{NamespacedName: everything})
		return s.dispatcher.Start(ctx, q)
	})
	b := builder.ControllerManagedBy(mgr).Named("dispatcher").WithOptions(passOptions(1)).WatchesRawSource(firstPass)
	for _, feed := range s.feeds() {
		b = b.WatchesRawSource(feed)
	}
	return b.Complete(&dispatcher{shared: s, term: term, lead: lead, writing: make(chan struct{}, maxDispatchWrites)})
}

func (d *dispatcher) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	select {
	case <-d.ready:
	default:
		if err := d.takeOver(ctx); err != nil {
			return reconcile.Result{}, fmt.Errorf("counting the slots in use: %w", err)
		}
	}
	now := d.clock.Now()
	assignments, wake := d.board.Assign(now)
	for _, assignment := range assignments {
		select {
		case d.writing <- struct{}{}:
			go d.open(assignment)
		case <-d.term.Done():
		}
	}
	for _, pool := range d.board.Starved(now) {
		d.pools.send(pool)
	}
	return d.wakeAt(wake), nil
}

// takeOver waits until the board holds every open attempt, since the cache may lack the last leader's final dispatches.
func (d *dispatcher) takeOver(ctx context.Context) error {
	err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		open, err := d.api.Tasks("").List(ctx, metav1.ListOptions{FieldSelector: "status.worker!="})
		return err == nil && !slices.ContainsFunc(open.Items, func(task v1alpha1.TaskInstance) bool {
			return !task.Status.Phase.Finished() && !d.board.Holds(task.UID)
		}), err
	})
	if err != nil {
		return err
	}
	d.board.Lead(d.lead.previousTerm(), d.clock.Now())
	close(d.ready)
	logr.FromContextOrDiscard(d.term).Info("Leading")
	return nil
}

// open writes a dispatch until its fate is known. The version check makes a repeat harmless.
func (d *dispatcher) open(a dispatch.Assignment) {
	log := logr.FromContextOrDiscard(d.term)
	uncertain := false // an earlier try may yet arrive
	_ = wait.PollUntilContextCancel(d.term, retryPeriod, true, func(ctx context.Context) (bool, error) {
		if uncertain {
			d.writing <- struct{}{}
		}
		err := d.write(ctx, a)
		<-d.writing
		if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			return true, nil
		}
		if !uncertain && ctx.Err() == nil {
			log.Error(err, "Cannot dispatch; trying again", "namespace", a.Task.Namespace, "task", a.Task.Name)
		}
		if refused(err) && !uncertain {
			d.board.Refused(a, d.clock.Now())
			d.dispatcher.send(everything)
			return true, nil
		}
		uncertain = true
		return false, nil
	})
}

func (d *dispatcher) write(ctx context.Context, a dispatch.Assignment) error {
	if !d.lead.holds() {
		return errLapsed
	}
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	return d.api.WriteTaskStatus(ctx, a.Task, lifecycle.Open(a.Task, a.Worker, a.CatchUp, d.clock.Now()))
}
