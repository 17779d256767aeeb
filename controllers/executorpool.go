package controllers

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/dispatch"
	"porpoise.dev/porpoise/internal/roster"
	"porpoise.dev/porpoise/internal/scaling"
)

// +kubebuilder:rbac:groups=porpoise.dev,resources=executorpools,verbs=list;watch;create;patch
// +kubebuilder:rbac:groups=porpoise.dev,resources=executorpools/status,verbs=update
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=create;patch;delete

const (
	poolIndex = "pool"
	// sampleEvery is how often a pool's load may be written. Tasks that come and go in between cost it no write.
	sampleEvery = time.Second
	// defaultPoolWait gives a default pool that follows a task in the same manifest time to arrive. kubectl
	// and Helm look for an object and then create it, and fail if it appears in between.
	defaultPoolWait = 500 * time.Millisecond
)

// poolReconciler asks for workers, sends them away, and shows the pool's load. It runs one pass at a time.
type poolReconciler struct {
	*shared
	memory map[dispatch.Key]poolMemory
}

type poolMemory struct{ missed, needed, sampled time.Time }

func addPoolReconciler(ctx context.Context, mgr manager.Manager, s *shared) error {
	err := s.cache.IndexField(ctx, &v1alpha1.Schedule{}, poolIndex, func(object client.Object) []string {
		return []string{poolOfSchedule(object.(*v1alpha1.Schedule)).Name}
	})
	if err != nil {
		return err
	}
	itsPool := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: poolOfSchedule(object.(*v1alpha1.Schedule))}}
	})
	r := &poolReconciler{shared: s, memory: map[dispatch.Key]poolMemory{}}
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.ExecutorPool{}).WatchesRawSource(&s.pools).
		Watches(&v1alpha1.Schedule{}, itsPool, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(passOptions(1)).Complete(s.whenReady(r.reconcile))
}

func (r *poolReconciler) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, pool, now := request.NamespacedName, &v1alpha1.ExecutorPool{}, r.clock.Now()
	load := r.board.Load(key, now)
	if err := r.cache.Get(ctx, key, pool); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	} else if err != nil {
		if wanted, err := r.defaultWanted(ctx, key, load); err != nil {
			return reconcile.Result{}, err
		} else if wanted {
			return r.createDefault(ctx, key, now)
		}
		pool = nil
	}

	memory := r.memory[key]
	plan := scaling.Decide(pool, load, memory.needed, now)
	if err := r.changeWorkers(ctx, key, load.Terms, plan); err != nil {
		return reconcile.Result{}, err
	}
	if pool == nil {
		delete(r.memory, key)
		if len(load.Workers) == 0 {
			return reconcile.Result{}, nil
		}
		return reconcile.Result{RequeueAfter: sampleEvery}, nil
	}

	sample := now.Sub(memory.sampled) >= sampleEvery
	if memory.missed, memory.needed = (time.Time{}), plan.Needed; sample {
		memory.sampled = now
	}
	r.memory[key] = memory
	news := plan.Status.Workers != pool.Status.Workers || !equality.Semantic.DeepEqual(plan.Status.Conditions, pool.Status.Conditions)
	if news || sample && !equality.Semantic.DeepEqual(plan.Status, pool.Status) {
		pool.Status = plan.Status
		if _, err := r.api.Pools(key.Namespace).UpdateStatus(ctx, pool, metav1.UpdateOptions{}); err != nil {
			return reconcile.Result{}, err
		}
	}
	return r.wakeAt(memory.sampled.Add(sampleEvery)), nil
}

// defaultWanted reports whether the key is that of a default pool which a task or schedule needs.
func (r *poolReconciler) defaultWanted(ctx context.Context, key dispatch.Key, load scaling.Load) (bool, error) {
	if key.Name != v1alpha1.DefaultPool {
		return false, nil
	}
	var schedules v1alpha1.ScheduleList
	err := r.cache.List(ctx, &schedules, client.InNamespace(key.Namespace), client.MatchingFields{poolIndex: key.Name}, client.Limit(1))
	return load.Tasks > 0 || len(schedules.Items) > 0, err
}

// createDefault applies no field of the spec, so a pool of that name that a user applies takes over without
// conflict. It does own an annotation: an object that nobody owns any part of has all its defaults counted
// as someone else's at the next apply.
func (r *poolReconciler) createDefault(ctx context.Context, key dispatch.Key, now time.Time) (reconcile.Result, error) {
	missed := cmp.Or(r.memory[key].missed, now)
	r.memory[key] = poolMemory{missed: missed}
	if due := missed.Add(defaultPoolWait); now.Before(due) {
		return r.wakeAt(due), nil
	}
	const manifest = `{apiVersion: %s, kind: ExecutorPool, metadata: {name: %s, annotations: {porpoise.dev/created-on: first-use}}}`
	empty := fmt.Appendf(nil, manifest, v1alpha1.GroupVersion, key.Name)
	if _, err := r.api.Pools(key.Namespace).Patch(ctx, key.Name, types.ApplyPatchType, empty, metav1.PatchOptions{FieldManager: "porpoise"}); err != nil {
		return reconcile.Result{}, fmt.Errorf("creating the default pool: %w", err)
	}
	delete(r.memory, key)
	return reconcile.Result{}, nil
}

func (r *poolReconciler) changeWorkers(ctx context.Context, key dispatch.Key, terms v1alpha1.ExecutorPoolSpec, plan scaling.Plan) error {
	leases, log := r.api.Leases(key.Namespace), logr.FromContextOrDiscard(ctx)
	for _, name := range plan.Drain {
		if _, err := leases.Patch(ctx, name, types.MergePatchType, roster.Drain(terms.DrainTimeout), metav1.PatchOptions{}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("draining worker %s: %w", name, err)
		}
		log.Info("Draining a worker", "worker", name)
	}
	for _, name := range plan.Remove {
		if err := leases.Delete(ctx, name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("removing worker %s: %w", name, err)
		}
		r.board.ForgetWorker(key.Namespace, roster.Worker{Name: name, Pool: key.Name})
	}
	for _, slots := range plan.Request {
		lease, err := leases.Create(ctx, roster.Request(key.Namespace, key.Name, slots), metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("asking for a worker: %w", err)
		}
		r.board.ExpectWorker(key.Namespace, roster.Read(lease), r.clock.Now())
		log.Info("Asked for a worker", "worker", lease.Name, "slots", slots)
	}
	return nil
}
