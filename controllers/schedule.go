package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/dispatch"
	"porpoise.dev/porpoise/internal/firing"
	"porpoise.dev/porpoise/internal/lifecycle"
)

// +kubebuilder:rbac:groups=porpoise.dev,resources=schedules,verbs=get;list;watch
// +kubebuilder:rbac:groups=porpoise.dev,resources=schedules/status;schedules/finalizers,verbs=update
// +kubebuilder:rbac:groups=porpoise.dev,resources=taskinstances,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups=porpoise.dev,resources=taskinstances/status,verbs=update

const (
	scheduleIndex = "schedule"
	// expiriesPerPass keeps a long clean-up from delaying a fire. Each deletion brings another pass.
	expiriesPerPass = 10
)

var errNameTaken = errors.New("a task that is not this schedule's has the run's name")

// scheduleReconciler turns due times into runs.
type scheduleReconciler struct {
	*shared
	written sync.Map // key → the resourceVersion of this manager's last write
}

func addScheduleReconciler(ctx context.Context, mgr manager.Manager, s *shared) error {
	err := s.cache.IndexField(ctx, &v1alpha1.TaskInstance{}, scheduleIndex, func(object client.Object) []string {
		if owner := firing.ScheduleOf(object.(*v1alpha1.TaskInstance)); owner != nil {
			return []string{string(owner.UID)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	r := &scheduleReconciler{shared: s}
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.Schedule{}).Owns(&v1alpha1.TaskInstance{}).
		WithOptions(passOptions(16)).Complete(s.whenReady(r.reconcile))
}

func (r *scheduleReconciler) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, schedule := request.NamespacedName, &v1alpha1.Schedule{}
	if err := r.cache.Get(ctx, key, schedule); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	} else if err != nil || schedule.DeletionTimestamp != nil {
		r.written.Delete(key)
		r.board.Release(key, dispatch.Release{}, r.clock.Now())
		return reconcile.Result{}, nil
	}

	seen, err := r.observe(ctx, schedule)
	if err != nil {
		return reconcile.Result{}, err
	}
	plan := firing.Decide(schedule, seen, r.clock.Now())
	if err := r.carryOut(ctx, schedule, plan); err != nil {
		return reconcile.Result{}, err
	}
	return r.wakeAt(plan.Wake), nil
}

func (r *scheduleReconciler) observe(ctx context.Context, schedule *v1alpha1.Schedule) (firing.Seen, error) {
	if written, ok := r.written.Load(client.ObjectKeyFromObject(schedule)); ok {
		if order, err := resourceversion.CompareResourceVersion(schedule.ResourceVersion, written.(string)); err == nil && order < 0 {
			return firing.Seen{}, errCacheBehind
		}
	}
	var runs v1alpha1.TaskInstanceList
	if err := r.cache.List(ctx, &runs, client.InNamespace(schedule.Namespace), client.MatchingFields{scheduleIndex: string(schedule.UID)}); err != nil {
		return firing.Seen{}, err
	}
	seen := firing.Seen{Outages: r.board.Outages(poolOfSchedule(schedule), r.clock.Now())}
	for i := range runs.Items {
		seen.Runs = append(seen.Runs, &runs.Items[i])
	}
	for _, pending := range schedule.Status.PendingRuns {
		if slices.ContainsFunc(seen.Runs, func(run *v1alpha1.TaskInstance) bool { return run.UID == pending.UID }) {
			continue
		}
		if run, err := r.readRun(ctx, schedule, pending.ScheduledTime.Time); err != nil {
			return seen, err
		} else if run != nil && run.UID == pending.UID {
			return seen, errCacheBehind
		}
	}
	return seen, nil
}

// readRun reads a schedule's run past the cache, and returns nil if it has none for that time.
func (r *scheduleReconciler) readRun(ctx context.Context, schedule *v1alpha1.Schedule, at time.Time) (*v1alpha1.TaskInstance, error) {
	run, err := r.api.Tasks(schedule.Namespace).Get(ctx, firing.RunName(schedule.Name, at), metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if owner := firing.ScheduleOf(run); owner == nil || owner.UID != schedule.UID {
		return nil, nil
	}
	return run, nil
}

// carryOut keeps this order: runs are withdrawn and created, the status records that, and only then is
// a run released or deleted. Whichever step is the last before a crash, no time runs twice or is lost.
func (r *scheduleReconciler) carryOut(ctx context.Context, schedule *v1alpha1.Schedule, plan firing.Plan) error {
	if len(plan.Withdraw) > 0 {
		r.release(schedule, plan)
	}
	for _, run := range plan.Withdraw {
		if err := r.api.WriteTaskStatus(ctx, run, lifecycle.Withdraw(run, r.clock.Now())); err != nil {
			return fmt.Errorf("withdrawing run %s: %w", run.Name, err)
		}
	}
	refusal, err := r.createRuns(ctx, schedule, &plan.Status)
	if err != nil {
		return err
	}
	if refusal != nil {
		plan.Status.Conditions = firing.Refused(schedule, refusal, r.clock.Now())
	}
	if err := r.saveStatus(ctx, schedule, plan); err != nil {
		return err
	}
	r.release(schedule, plan)

	for _, run := range slices.Concat(plan.Discard, plan.Expire[:min(len(plan.Expire), expiriesPerPass)]) {
		options := unchanged(run)
		if slices.Contains(plan.Withdraw, run) {
			options.Preconditions.ResourceVersion = nil // it has changed, and is final
		}
		if err := r.api.Tasks(run.Namespace).Delete(ctx, run.Name, options); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return fmt.Errorf("deleting run %s: %w", run.Name, err)
		}
	}
	return refusal
}

// release lets those runs start that both the plan wants and the stored status records.
func (r *scheduleReconciler) release(schedule *v1alpha1.Schedule, plan firing.Plan) {
	release := dispatch.Release{Patience: schedule.Spec.Misfire.Threshold.Value(), Waiting: len(plan.Status.Waiting) > 0}
	for _, pending := range plan.Status.PendingRuns {
		switch {
		case !slices.ContainsFunc(schedule.Status.PendingRuns, func(stored v1alpha1.PendingRun) bool { return stored.UID == pending.UID }):
		case pending.ScheduledTime.Time.Equal(plan.Live):
			release.Live = pending.UID
		case pending.ScheduledTime.Time.Equal(plan.CatchUp):
			release.CatchUp = pending.UID
		}
	}
	r.board.Release(client.ObjectKeyFromObject(schedule), release, r.clock.Now())
	r.dispatcher.send(everything)
}

// createRuns fills in the UIDs of the status's pending runs. A run that is refused is left out, so that
// the account can still be written.
func (r *scheduleReconciler) createRuns(ctx context.Context, schedule *v1alpha1.Schedule, status *v1alpha1.ScheduleStatus) (refusal, err error) {
	var made []v1alpha1.PendingRun
	for _, pending := range status.PendingRuns {
		if pending.UID == "" {
			run, err := r.createRun(ctx, schedule, pending.ScheduledTime.Time)
			if refused(err) || errors.Is(err, errNameTaken) {
				refusal = err
				continue
			} else if err != nil {
				return nil, err
			}
			pending.UID = run.UID
		}
		made = append(made, pending)
	}
	status.PendingRuns = made
	return refusal, nil
}

func (r *scheduleReconciler) createRun(ctx context.Context, schedule *v1alpha1.Schedule, at time.Time) (*v1alpha1.TaskInstance, error) {
	run, err := r.api.Tasks(schedule.Namespace).Create(ctx, firing.NewRun(schedule, at), metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		if run, err = r.readRun(ctx, schedule, at); run != nil {
			return nil, errCacheBehind
		} else if err == nil {
			err = errNameTaken
		}
	}
	if err != nil {
		return nil, fmt.Errorf("creating run %s: %w", firing.RunName(schedule.Name, at), err)
	}
	return run, nil
}

// saveStatus leaves schedule holding the stored status. With runs to discard it writes even an unchanged
// one: the version check then proves that no newer status records them.
func (r *scheduleReconciler) saveStatus(ctx context.Context, schedule *v1alpha1.Schedule, plan firing.Plan) error {
	if len(plan.Discard) == 0 && equality.Semantic.DeepEqual(plan.Status, schedule.Status) {
		return nil
	}
	schedule.ManagedFields, schedule.Status = nil, plan.Status
	written, err := r.api.Schedules(schedule.Namespace).UpdateStatus(ctx, schedule, metav1.UpdateOptions{})
	if err != nil {
		return err
	}
	r.written.Store(client.ObjectKeyFromObject(schedule), written.ResourceVersion)
	return nil
}

func poolOfSchedule(schedule *v1alpha1.Schedule) dispatch.Key {
	return dispatch.PoolOf(schedule.Namespace, &schedule.Spec.TaskTemplate.Spec)
}
