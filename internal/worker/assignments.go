package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/executor"
	"porpoise.dev/porpoise/internal/kube"
	"porpoise.dev/porpoise/internal/lifecycle"
)

// freshFor is how long an assignment is taken on trust. An older one may have reached a worker that was
// frozen or cut off, and been given up since, so it is read again before it starts.
const freshFor = 2 * time.Second

// An attempt is one that the watch shows as this worker's.
type attempt struct {
	id     string
	number int32
	task   *v1alpha1.TaskInstance
	// confirmed is when the attempt was last known to be this worker's.
	confirmed time.Time
}

func (a *attempt) paused() bool { return a.task.Spec.State == v1alpha1.StatePause }

func (a *attempt) killed() bool {
	return lifecycle.KillRequested(a.task) || a.task.DeletionTimestamp != nil
}

// assignments makes the engine follow the watch. An attempt is remembered until the watch shows it
// closed, not only until it has finished, so that no late event can start it again.
type assignments struct {
	ctx    context.Context
	client *kube.Client
	worker string
	engine *executor.Engine

	mu      sync.Mutex
	byTask  map[types.UID]*attempt
	byID    map[string]*attempt
	waiting []*attempt // for a slot that a dying process still holds
}

func newAssignments(ctx context.Context, client *kube.Client, worker string) *assignments {
	return &assignments{ctx: ctx, client: client, worker: worker, byTask: map[types.UID]*attempt{}, byID: map[string]*attempt{}}
}

func (s *assignments) observe(task *v1alpha1.TaskInstance, gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	number, open := lifecycle.OpenAttempt(task, s.worker)
	open = open && !gone
	a := s.byTask[task.UID]
	if a != nil && (!open || a.number != number) {
		delete(s.byTask, task.UID)
		delete(s.byID, a.id)
		_ = s.engine.Kill(a.id) // normally it has long finished
		a = nil
	}
	switch {
	case a != nil:
		a.task = task
		s.steer(a)
	case open:
		a = &attempt{
			id: fmt.Sprintf("%s/%d/%s", task.Name, number, task.UID), number: number, task: task,
			confirmed: task.Status.LastAttempt().DispatchTime.Time,
		}
		s.byTask[task.UID], s.byID[a.id] = a, a
		s.waiting = append(s.waiting, a)
		s.startWaiting()
	}
}

// steer passes on what the spec asks. The engine does not know an attempt that is waiting or finalized.
func (s *assignments) steer(a *attempt) {
	switch {
	case a.killed():
		_ = s.engine.Kill(a.id)
	case a.paused():
		_ = s.engine.Pause(a.id)
	default:
		_ = s.engine.Resume(a.id)
	}
}

func (s *assignments) onEvent(event executor.Event) {
	if event.Task.State.Finished() && event.Kind != executor.EventFinalized {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.startWaiting()
	}
}

func (s *assignments) startWaiting() {
	s.waiting = slices.DeleteFunc(s.waiting, func(a *attempt) bool {
		if s.byID[a.id] != a {
			return true
		}
		if time.Since(a.confirmed).Abs() > freshFor {
			go s.confirm(a, a.task)
			return true
		}
		// A closed engine leaves the attempt unstarted, and the manager hands it to another worker.
		err := s.engine.Submit(a.work())
		if err == nil {
			s.steer(a)
		}
		return !errors.Is(err, executor.ErrFull)
	})
}

// confirm puts an attempt back in line if it is still this worker's.
func (s *assignments) confirm(a *attempt, known *v1alpha1.TaskInstance) {
	var task *v1alpha1.TaskInstance
	err := wait.PollUntilContextCancel(s.ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		var err error
		task, err = s.read(ctx, known)
		return err == nil, nil
	})
	if err != nil || task == nil {
		return
	}
	if number, open := lifecycle.OpenAttempt(task, s.worker); open && number == a.number {
		s.mu.Lock()
		defer s.mu.Unlock()
		// Only a kill is taken from the fresh version: the watch may have shown a newer one meanwhile.
		if a.confirmed = time.Now(); lifecycle.KillRequested(task) {
			a.task = task
		}
		s.waiting = append(s.waiting, a)
		s.startWaiting()
	}
}

// read returns a task as it is now, or nil if it has been deleted.
func (s *assignments) read(ctx context.Context, known *v1alpha1.TaskInstance) (*v1alpha1.TaskInstance, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	task, err := s.client.Tasks(known.Namespace).Get(ctx, known.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && task.UID != known.UID {
		return nil, nil
	}
	return task, err
}
