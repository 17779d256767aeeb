package local

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/executor/shell"
	"porpoise.dev/porpoise/internal/kube"
	"porpoise.dev/porpoise/internal/roster"
)

const (
	workerDrain = 10 * time.Second
	// workerPatience covers the drain, the grace period of the tasks that outlast it, and their reports.
	workerPatience = workerDrain + shell.DefaultGrace + stopPatience
)

// A launcher is local mode's kubelet. It starts a process for each Lease that asks for a worker, and
// marks the Lease once that process and all its tasks are dead.
type launcher struct {
	*supervisor
	client *kube.Client
}

func (l launcher) run(ctx context.Context) {
	var workers sync.WaitGroup
	seen := map[types.UID]bool{}
	kube.Follow(ctx, l.client.Leases(""), metav1.ListOptions{LabelSelector: v1alpha1.PoolLabel}, func(lease *coordinationv1.Lease, gone bool) {
		switch {
		case gone: // a worker that has lost its Lease leaves by itself
			delete(seen, lease.UID)
		case !seen[lease.UID] && roster.Read(lease).Death == "":
			seen[lease.UID] = true
			workers.Go(func() { l.recordDeath(ctx, lease, l.serve(ctx, lease)) })
		}
	})
	workers.Wait()
}

// serve runs a worker to its end and returns the proof of its death.
func (l launcher) serve(ctx context.Context, lease *coordinationv1.Lease) string {
	if roster.Read(lease).State != roster.Requested {
		return "porpoise local was restarted"
	}
	dir := l.home.path(workDir, lease.Namespace+"."+lease.Name)
	defer shell.Sweep(dir)
	// The manager asks for a replacement at once, so a worker that cannot start would be tried in a tight loop.
	earliestEnd := time.After(restartWait)
	defer func() {
		select {
		case <-earliestEnd:
		case <-ctx.Done():
		}
	}()

	var p *process
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		p, err = l.start("worker", "--kubeconfig", l.home.kubeconfig(workerUser), "--work-dir", dir,
			"--drain-timeout", workerDrain.String(), lease.Namespace, lease.Name)
	}
	if err != nil {
		slog.Error("Cannot start a worker", "cause", err)
		return "it could not be started: " + err.Error()
	}
	select {
	case <-p.exited:
	case <-ctx.Done():
		p.stop(workerPatience)
	}
	return "its process ended (" + p.ProcessState.String() + ")"
}

// recordDeath keeps trying until local mode stops. What is left then, the next start records.
func (l launcher) recordDeath(ctx context.Context, lease *coordinationv1.Lease, proof string) {
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		_, err := l.client.Leases(lease.Namespace).Patch(ctx, lease.Name, types.MergePatchType, roster.Died(proof), metav1.PatchOptions{})
		return err == nil || apierrors.IsNotFound(err), nil
	})
}
