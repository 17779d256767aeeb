package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"porpoise.dev/porpoise/executor"
	"porpoise.dev/porpoise/internal/kube"
	"porpoise.dev/porpoise/internal/roster"
)

// unleasedDrain is how long attempts may go on after the Lease was deleted. The manager gives them up sooner.
const unleasedDrain = 24 * time.Hour

// A heartbeat keeps a worker's Lease.
type heartbeat struct {
	client  *kube.Client
	options Options
	holder  string
	// dismissed carries the drain timeout once the manager wants the worker gone.
	dismissed chan time.Duration

	mu      sync.Mutex // held across a renewal, so that an older state never follows a newer one
	state   roster.State
	used    int
	failing bool
}

// claim takes the worker's Lease, which only one process ever can: a second would not know which of the
// worker's attempts have already started.
func claim(ctx context.Context, client *kube.Client, options Options) (*heartbeat, int, error) {
	h := &heartbeat{client: client, options: options, holder: rand.Text(), dismissed: make(chan time.Duration, 1), state: roster.Ready}
	leases := client.Leases(options.Namespace)
	var slots int
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		lease, err := leases.Get(ctx, options.Name, metav1.GetOptions{})
		if err == nil {
			worker, holder := roster.Read(lease), lease.Spec.HolderIdentity
			if worker.Gone() || holder != nil && *holder != h.holder {
				return false, errors.New("another process has been this worker; the manager makes a Lease for each new one")
			}
			slots = int(worker.Slots)
			_, err = leases.Patch(ctx, options.Name, types.MergePatchType,
				roster.Renew(lease.ResourceVersion, h.holder, h.state, 0, time.Now()), metav1.PatchOptions{})
		}
		if err == nil || apierrors.IsNotFound(err) {
			return true, err
		}
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot claim the Lease; trying again")
		return false, nil
	})
	if err != nil {
		return nil, 0, fmt.Errorf("claiming Lease %s/%s: %w", options.Namespace, options.Name, err)
	}
	return h, slots, nil
}

func (h *heartbeat) run(ctx context.Context, engine *executor.Engine) {
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.used = engine.Usage().Used
		h.renew(ctx)
	}, roster.Heartbeat)
}

// announce changes the worker's state and tries once to say so.
func (h *heartbeat) announce(ctx context.Context, state roster.State) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.state = state
	h.renew(ctx)
}

func (h *heartbeat) renew(ctx context.Context) {
	request, cancel := context.WithTimeout(ctx, roster.Silence)
	defer cancel()
	lease, err := h.client.Leases(h.options.Namespace).Patch(request, h.options.Name, types.MergePatchType,
		roster.Renew("", h.holder, h.state, h.used, time.Now()), metav1.PatchOptions{})
	switch {
	case err == nil:
		if timeout := roster.Read(lease).DrainTimeout; timeout != "" {
			h.dismiss(timeout.Value())
		}
	case apierrors.IsNotFound(err):
		h.dismiss(unleasedDrain)
	case !h.failing && ctx.Err() == nil:
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot renew the Lease; running attempts go on")
	}
	h.failing = err != nil
}

func (h *heartbeat) dismiss(timeout time.Duration) {
	select {
	case h.dismissed <- timeout:
	default:
	}
}
