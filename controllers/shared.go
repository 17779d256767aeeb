package controllers

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"porpoise.dev/porpoise/internal/dispatch"
	"porpoise.dev/porpoise/internal/kube"
)

// shared is what the reconcilers of one term have in common.
type shared struct {
	cache cache.Cache
	api   *kube.Client
	clock clock.PassiveClock
	board *dispatch.Board
	// ready is closed once this manager leads and the board is up to date.
	ready chan struct{}

	dispatcher, tasks, pools inbox
}

// errCacheBehind means that a change is on its way to the cache, and will bring another pass.
var errCacheBehind = errors.New("the cache is behind")

// whenReady holds a reconciler back until the board can be trusted, and takes it as no fault when an
// object has changed or is going away.
func (s *shared) whenReady(pass reconcile.Func) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		select {
		case <-s.ready:
		case <-ctx.Done():
			return reconcile.Result{}, ctx.Err()
		}
		result, err := pass(ctx, request)
		if errors.Is(err, errCacheBehind) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) ||
			apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return reconcile.Result{RequeueAfter: time.Second}, nil
		}
		return result, err
	}
}

// wakeAt asks for another pass at the given time, or for none if it is zero.
func (s *shared) wakeAt(at time.Time) reconcile.Result {
	if at.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(at.Sub(s.clock.Now()), time.Nanosecond)}
}

// passOptions keep the back-off after an error short, because the default of up to 1,000 s would delay fires.
func passOptions(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](10*time.Millisecond, 2*time.Second),
	}
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// An inbox is a source through which one controller wakes another. What is sent before it has started
// is dropped, since a controller begins with a pass over everything.
type inbox struct{ queue atomic.Pointer[queue] }

// Start implements source.Source.
func (i *inbox) Start(_ context.Context, q queue) error {
	i.queue.Store(&q)
	return nil
}

func (i *inbox) String() string { return "other controllers" }

func (i *inbox) send(key dispatch.Key) {
	if q := i.queue.Load(); q != nil {
		(*q).Add(reconcile.Request{NamespacedName: key})
	}
}

// unchanged deletes an object only if it is still at the version that was judged.
func unchanged(object metav1.Object) metav1.DeleteOptions {
	return metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}}
}

// refused reports whether the API server has turned a request down for what it holds, so that it has
// certainly not been carried out and repeating it will not help.
func refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}
