package controllers

import (
	"context"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/dispatch"
	"porpoise.dev/porpoise/internal/roster"
)

// +kubebuilder:rbac:groups=porpoise.dev,resources=taskinstances;executorpools,verbs=list;watch
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=list;watch

// feeds keep the board up to date, on a standby too. They wake other reconcilers only afterwards, so
// that those find the change on the board.
func (s *shared) feeds() []source.Source {
	return []source.Source{
		feed(s.cache, &v1alpha1.TaskInstance{}, s.feedTask),
		feed(s.cache, &v1alpha1.ExecutorPool{}, s.feedPool),
		feed(s.cache, &coordinationv1.Lease{}, s.feedWorker),
	}
}

func (s *shared) feedTask(_ context.Context, task *v1alpha1.TaskInstance, gone bool) {
	if gone {
		s.board.ForgetTask(task.UID, s.clock.Now())
	} else {
		s.board.ObserveTask(task, s.clock.Now())
	}
}

func (s *shared) feedPool(_ context.Context, pool *v1alpha1.ExecutorPool, gone bool) {
	key, spec := client.ObjectKeyFromObject(pool), &pool.Spec
	if gone {
		spec = nil
	}
	s.board.ObservePool(key, spec)
	s.pools.send(key)
}

func (s *shared) feedWorker(ctx context.Context, lease *coordinationv1.Lease, gone bool) {
	worker := roster.Read(lease)
	if gone {
		s.board.ForgetWorker(lease.Namespace, worker)
	} else {
		s.board.ObserveWorker(lease.Namespace, worker, s.clock.Now())
	}
	s.pools.send(dispatch.Key{Namespace: lease.Namespace, Name: worker.Pool})
	if !worker.Gone() {
		return
	}
	var open v1alpha1.TaskInstanceList
	if err := s.cache.List(ctx, &open, client.InNamespace(lease.Namespace), client.MatchingFields{workerIndex: worker.Name}); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot find the attempts of a worker that has gone", "worker", worker.Name)
	}
	for i := range open.Items {
		s.tasks.send(client.ObjectKeyFromObject(&open.Items[i]))
	}
}

// feed passes each change of a kind to see, and then wakes the dispatcher.
func feed[T client.Object](from cache.Cache, kind T, see func(ctx context.Context, object T, gone bool)) source.Source {
	take := func(ctx context.Context, q queue, object T, gone bool) {
		see(ctx, object, gone)
		q.Add(reconcile.Request{NamespacedName: everything})
	}
	return source.Kind(from, kind, handler.TypedFuncs[T, reconcile.Request]{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[T], q queue) { take(ctx, q, e.Object, false) },
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[T], q queue) { take(ctx, q, e.Object, true) },
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[T], q queue) {
			if e.ObjectOld.GetUID() != e.ObjectNew.GetUID() { // deleted and made again while the watch was down
				see(ctx, e.ObjectOld, true)
			}
			take(ctx, q, e.ObjectNew, false)
		},
	})
}
