// Package controllers is the manager: a reconciler for each kind, and the dispatcher. Each observes,
// leaves the decision to a package under internal, and writes.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/dispatch"
	"porpoise.dev/porpoise/internal/kube"
)

// Options configure a manager.
type Options struct {
	// Namespace holds the Lease that the managers compete for.
	Namespace string
	// Identity tells this manager from the others.
	Identity string
}

// Run is a manager's whole life: it stands by, leads, and returns when ctx ends. After losing its Lease
// or the API server it starts afresh in the same process, because a pod that exits would be kept down
// by its restart back-off for minutes after an outage has ended.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	api, err := kube.New(config)
	if err != nil {
		return err
	}
	for awaitAPI(ctx, api) == nil {
		term, end := context.WithCancelCause(ctx)
		mgr, err := assemble(term, end, config, api, options)
		if err != nil {
			end(err)
			return err
		}
		err = mgr.Start(term)
		if end(err); ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(context.Cause(term), "Starting afresh")
		}
	}
	return nil
}

// awaitAPI keeps the informers from starting, and so from backing off, while there is nothing to watch.
func awaitAPI(ctx context.Context, api *kube.Client) error {
	var logged string
	return wait.PollUntilContextCancel(ctx, retryPeriod, true, func(ctx context.Context) (bool, error) {
		request, cancel := context.WithTimeout(ctx, leaseDuration)
		defer cancel()
		_, err := api.Tasks("").List(request, metav1.ListOptions{Limit: 1})
		if err != nil && ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			logr.FromContextOrDiscard(ctx).Error(err, "Waiting for the API server and Porpoise's CRDs")
		}
		return err == nil, ctx.Err()
	})
}

// assemble builds everything that lasts for one term. Nothing is carried over from the one before.
func assemble(term context.Context, end context.CancelCauseFunc, restConfig *rest.Config, api *kube.Client, options Options) (manager.Manager, error) {
	lead, err := newLeadership(restConfig, options, end)
	if err != nil {
		return nil, err
	}
	workerLeases, err := labels.Parse(v1alpha1.PoolLabel)
	if err != nil {
		return nil, err
	}
	mgr, err := manager.New(restConfig, manager.Options{
		Scheme: kube.Scheme, MapperProvider: fixedMapper, Logger: logr.FromContextOrDiscard(term),
		BaseContext: func() context.Context { return context.WithoutCancel(term) },
		Metrics:     metricsserver.Options{BindAddress: "0"},
		Cache: cache.Options{
			// Nothing changes a cached object: decisions copy what they edit, and writes return new objects.
			DefaultUnsafeDisableDeepCopy: new(true),
			ByObject: map[client.Object]cache.ByObject{
				&coordinationv1.Lease{}:  {Label: workerLeases},
				&v1alpha1.TaskInstance{}: {Transform: cache.TransformStripManagedFields()},
			},
		},
		Controller:     config.Controller{EnableWarmup: new(true), SkipNameValidation: new(true), ReconciliationTimeout: passTimeout},
		LeaderElection: true, LeaderElectionID: leaderLease, LeaderElectionResourceLockInterface: lead, LeaderElectionReleaseOnCancel: true,
		LeaseDuration: new(leaseDuration), RenewDeadline: new(renewDeadline), RetryPeriod: new(retryPeriod),
	})
	if err != nil {
		return nil, fmt.Errorf("building the manager: %w", err)
	}
	s := &shared{cache: mgr.GetCache(), api: api, clock: clock.RealClock{}, board: dispatch.NewBoard(), ready: make(chan struct{})}
	return mgr, errors.Join(
		addDispatcher(term, mgr, s, lead),
		addTaskReconciler(term, mgr, s),
		addScheduleReconciler(term, mgr, s),
		addPoolReconciler(term, mgr, s),
	)
}

const passTimeout = 30 * time.Second

// fixedMapper spares the manager discovery, which an unrelated API that is down can fail.
func fixedMapper(*rest.Config, *http.Client) (meta.RESTMapper, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []string{"TaskInstance", "Schedule", "ExecutorPool"} {
		mapper.Add(v1alpha1.GroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	mapper.Add(coordinationv1.SchemeGroupVersion.WithKind("Lease"), meta.RESTScopeNamespace)
	return mapper, nil
}
