package controllers

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/firing"
	"porpoise.dev/porpoise/internal/lifecycle"
	"porpoise.dev/porpoise/internal/roster"
)

// +kubebuilder:rbac:groups=porpoise.dev,resources=taskinstances,verbs=list;watch;delete
// +kubebuilder:rbac:groups=porpoise.dev,resources=taskinstances/status,verbs=update

const (
	workerIndex = "status.worker"
	// explainRate is the most writes in a second that only say why a task waits.
	explainRate = 20
)

// taskReconciler does everything for a task but dispatch and run it: it holds, kills, explains,
// gives up on workers and cleans up.
type taskReconciler struct {
	*shared
	explaining *rate.Limiter
}

func addTaskReconciler(ctx context.Context, mgr manager.Manager, s *shared) error {
	err := s.cache.IndexField(ctx, &v1alpha1.TaskInstance{}, workerIndex, func(object client.Object) []string {
		if worker := object.(*v1alpha1.TaskInstance).Status.Worker; worker != "" {
			return []string{worker}
		}
		return nil
	})
	if err != nil {
		return err
	}
	r := &taskReconciler{shared: s, explaining: rate.NewLimiter(explainRate, explainRate)}
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.TaskInstance{}).WatchesRawSource(&s.tasks).
		WithOptions(passOptions(8)).Complete(s.whenReady(r.reconcile))
}

func (r *taskReconciler) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	task := &v1alpha1.TaskInstance{}
	if err := r.cache.Get(ctx, request.NamespacedName, task); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	now := r.clock.Now()
	seen, queued := r.board.Surroundings(task, now)
	plan := lifecycle.Decide(task, seen, now)

	// The longer the queue, the more rarely each task in it is looked at, which keeps the total steady.
	spread := time.Duration(queued) * time.Second / explainRate
	if plan.Explains {
		plan.Wake = plan.Wake.Add(spread)
	}
	if equality.Semantic.DeepEqual(plan.Status, task.Status) {
		if plan.Delete {
			return r.expire(ctx, task)
		}
		return r.wakeAt(plan.Wake), nil
	}
	if plan.Explains && !r.explaining.AllowN(now, 1) {
		return reconcile.Result{RequeueAfter: wait.Jitter(time.Second/2+spread/2, 2)}, nil
	}
	if plan.GivesUp {
		if silent, err := r.stillSilent(ctx, task, seen.Worker.Lease); err != nil {
			return reconcile.Result{}, fmt.Errorf("reading the Lease of worker %s: %w", task.Status.Worker, err)
		} else if !silent {
			return reconcile.Result{RequeueAfter: roster.Heartbeat}, nil
		}
	}
	return reconcile.Result{}, r.api.WriteTaskStatus(ctx, task, plan.Status) // the write brings the next pass
}

// stillSilent reads past the cache, so that a watch that has stalled loses no worker.
func (r *taskReconciler) stillSilent(ctx context.Context, task *v1alpha1.TaskInstance, known roster.Worker) (bool, error) {
	lease, err := r.api.Leases(task.Namespace).Get(ctx, task.Status.Worker, metav1.GetOptions{})
	if err != nil {
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	current := roster.Read(lease)
	return current.RenewTime.Equal(known.RenewTime) && !current.Gone(), nil
}

// expire deletes a task whose time to live is over. A run stays until its schedule has counted it.
func (r *taskReconciler) expire(ctx context.Context, task *v1alpha1.TaskInstance) (reconcile.Result, error) {
	if owner := firing.ScheduleOf(task); owner != nil {
		var schedule v1alpha1.Schedule
		err := r.cache.Get(ctx, client.ObjectKey{Namespace: task.Namespace, Name: owner.Name}, &schedule)
		if client.IgnoreNotFound(err) != nil {
			return reconcile.Result{}, err
		}
		if schedule.UID == owner.UID && !firing.Counted(&schedule.Status, task.Spec.ScheduledTime.Time) {
			return reconcile.Result{RequeueAfter: time.Second}, nil
		}
	}
	return reconcile.Result{}, r.api.Tasks(task.Namespace).Delete(ctx, task.Name, unchanged(task))
}
