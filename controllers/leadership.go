package controllers

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"porpoise.dev/porpoise/internal/dispatch"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update

const (
	leaderLease   = "porpoise-manager"
	leaseDuration = 6 * time.Second
	renewDeadline = 4 * time.Second
	retryPeriod   = 500 * time.Millisecond
)

var (
	errLapsed = errors.New("the Lease was not renewed in time")
	errCutOff = errors.New("the API server does not answer")
)

// leadership is the election's lock, with a memory. A Lease does not fence: a leader that was frozen
// still believes that it leads, so it must ask its own clock before each dispatch.
type leadership struct {
	resourcelock.Interface
	end context.CancelCauseFunc

	mu       sync.Mutex
	answered time.Time // when the API server last did
	renewed  time.Time // when the latest accepted renewal was sent
	acquired time.Time
	previous dispatch.Term
}

func newLeadership(config *rest.Config, options Options, end context.CancelCauseFunc) (*leadership, error) {
	config = rest.CopyConfig(config)
	config.Timeout = renewDeadline / 2 // one request that hangs must not cost the Lease
	leases, err := coordinationclient.NewForConfig(config)
	return &leadership{end: end, answered: time.Now(), Interface: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: options.Namespace, Name: leaderLease},
		Client:    leases, LockConfig: resourcelock.ResourceLockConfig{Identity: options.Identity},
	}}, err
}

// holds reports whether no other manager can have taken over yet.
func (l *leadership) holds() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The monotonic clock stands still while a machine sleeps, so the wall clock is asked as well.
	return time.Since(l.renewed) < renewDeadline && time.Since(l.renewed.Round(0)) < renewDeadline
}

// previousTerm returns when the leader before this one led, which is zero if there was none.
func (l *leadership) previousTerm() dispatch.Term {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.previous
}

// Get ends the term of a standby that has lost the API server, because its informers are backing off and
// it must not take over with what they last saw.
func (l *leadership) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !l.renewed.IsZero():
	case err == nil:
		l.answered, l.previous = time.Now(), dispatch.Term{From: record.AcquireTime.Time, To: record.RenewTime.Time}
	case apierrors.IsNotFound(err):
		l.answered = time.Now()
	case time.Since(l.answered) > renewDeadline:
		l.end(errCutOff)
	}
	return record, raw, err
}

func (l *leadership) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, record, l.Interface.Create)
}

func (l *leadership) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, record, l.Interface.Update)
}

// renew never revives a term that has lapsed. The next one then knows of the gap and treats it as an outage.
func (l *leadership) renew(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	l.mu.Lock()
	leading := !l.renewed.IsZero()
	if !leading {
		l.acquired = time.Now()
	}
	// The election would keep an earlier term's start under the same identity, and overwrite it at release.
	record.AcquireTime = metav1.NewTime(l.acquired)
	l.mu.Unlock()
	if leading && !l.holds() {
		l.end(errLapsed)
		return errLapsed
	}
	sent := time.Now()
	if err := write(ctx, record); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed = sent
	return nil
}
