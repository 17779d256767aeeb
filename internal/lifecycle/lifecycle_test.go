package lifecycle

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/roster"
)

var t0 = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func pending(spec TaskSpec) *TaskInstance {
	return &TaskInstance{
		ObjectMeta: metav1.ObjectMeta{Generation: 1, CreationTimestamp: metav1.NewTime(t0)},
		Spec:       spec, Status: TaskStatus{ObservedGeneration: -1, Phase: PhasePending},
	}
}

func dispatched(spec TaskSpec) *TaskInstance {
	task := pending(spec)
	task.Status = Open(task, "w", false, t0)
	return task
}

func failure(task *TaskInstance, reason Reason) Report {
	return Report{Worker: "w", Number: task.Status.LastAttempt().Number, Phase: PhaseFailed, Reason: reason, FinishTime: t0}
}

func TestAttemptsThatASpecAllows(t *testing.T) {
	twice := &Retry{Limit: 2}
	for name, c := range map[string]struct {
		spec     TaskSpec
		reason   Reason
		attempts int32
	}{
		"no retry":                          {TaskSpec{}, ReasonNonZeroExit, 1},
		"a failure follows retry":           {TaskSpec{Retry: twice}, ReasonNonZeroExit, 3},
		"a timeout follows retry":           {TaskSpec{Retry: twice}, ReasonTimedOut, 3},
		"an invalid task is not retried":    {TaskSpec{Retry: twice}, ReasonInvalidTask, 1},
		"a dead worker alone grants none":   {TaskSpec{}, ReasonWorkerDied, 1},
		"a dead worker follows retry":       {TaskSpec{Retry: twice}, ReasonWorkerDied, 3},
		"a lost worker is not retried":      {TaskSpec{Retry: twice}, ReasonWorkerLost, 1},
		"RerunIfDead uses no retry":         {TaskSpec{Retry: twice, OnWorkerLoss: WorkerLossRerunIfDead}, ReasonWorkerDied, 6},
		"RerunIfDead needs proof":           {TaskSpec{Retry: twice, OnWorkerLoss: WorkerLossRerunIfDead}, ReasonWorkerLost, 1},
		"Rerun needs none":                  {TaskSpec{Retry: twice, OnWorkerLoss: WorkerLossRerun}, ReasonWorkerLost, 4},
		"Rerun does not cover own failures": {TaskSpec{OnWorkerLoss: WorkerLossRerun}, ReasonNonZeroExit, 1},
	} {
		task := pending(c.spec)
		for range 20 {
			if _, ok := DispatchableAt(task); ok {
				task.Status = Open(task, "w", false, t0)
				task.Status, _ = Apply(task, failure(task, c.reason), t0)
			}
		}
		status := task.Status
		if status.Phase != PhaseFailed || status.Reason != c.reason || status.LastAttempt().Number != c.attempts || len(status.Attempts) != int(min(c.attempts, 5)) {
			t.Errorf("%s: want %d attempts, got %+v", name, c.attempts, status)
		}
	}
}

func TestRetryWait(t *testing.T) {
	for name, c := range map[string]struct {
		retry Retry
		used  int32
		want  time.Duration
	}{
		"the first waits the interval":    {Retry{Interval: "10s", Backoff: 2, MaxInterval: "1h"}, 0, 10 * time.Second},
		"later ones grow":                 {Retry{Interval: "10s", Backoff: 1.5, MaxInterval: "1h"}, 2, 22500 * time.Millisecond},
		"a long streak stops at the cap":  {Retry{Interval: "10s", Backoff: 100, MaxInterval: "1h"}, 9999, time.Hour},
		"the cap spares a long interval":  {Retry{Interval: "2h", Backoff: 2, MaxInterval: "1h"}, 3, 2 * time.Hour},
		"no interval stays none for good": {Retry{Interval: "0s", Backoff: 100, MaxInterval: "1h"}, 9999, 0},
	} {
		if got := retryWait(&c.retry, c.used); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestDecide(t *testing.T) {
	listening := Worker{SilentSince: t0, LostAfter: time.Minute}
	with := func(lease roster.Worker) Seen {
		return Seen{Worker: Worker{Lease: lease, SilentSince: t0, LostAfter: time.Minute}}
	}
	steered := func(task *TaskInstance, state DesiredState) *TaskInstance { task.Spec.State = state; return task }
	full := Seen{Holdup: Holdup{Reason: ReasonPoolFull}}
	for name, c := range map[string]struct {
		task   *TaskInstance
		seen   Seen
		after  time.Duration
		phase  Phase
		reason Reason
	}{
		"a new task is left alone":          {pending(TaskSpec{}), full, 4 * time.Second, PhasePending, ""},
		"a waiting task says why":           {pending(TaskSpec{}), full, 5 * time.Second, PhasePending, ReasonPoolFull},
		"a waiting task is held":            {pending(TaskSpec{State: StatePause}), full, time.Hour, PhasePaused, ReasonHeld},
		"a waiting task is killed":          {pending(TaskSpec{State: StateKill}), Seen{}, 0, PhaseKilled, ReasonKilled},
		"a delay is not a hold-up":          {pending(TaskSpec{Delay: "1h"}), full, time.Minute, PhasePending, ReasonDelayed},
		"a silent worker is waited for":     {dispatched(TaskSpec{}), Seen{Worker: listening}, 59 * time.Second, PhaseDispatched, ""},
		"and then given up":                 {dispatched(TaskSpec{}), Seen{Worker: listening}, time.Minute, PhaseFailed, ReasonWorkerLost},
		"a dead worker fails it at once":    {dispatched(TaskSpec{}), with(roster.Worker{Death: "proof"}), 0, PhaseFailed, ReasonWorkerDied},
		"a worker that left hands it back":  {dispatched(TaskSpec{}), with(roster.Worker{State: roster.Stopped, Death: "proof"}), 0, PhasePending, ReasonRetrying},
		"a kill waits for the worker":       {steered(dispatched(TaskSpec{}), StateKill), Seen{Worker: listening}, 0, PhaseDispatched, ""},
		"a dead worker completes a kill":    {steered(dispatched(TaskSpec{}), StateKill), with(roster.Worker{Death: "proof"}), 0, PhaseKilled, ReasonKilled},
		"a lost worker does not":            {steered(dispatched(TaskSpec{OnWorkerLoss: WorkerLossRerun}), StateKill), Seen{Worker: listening}, time.Hour, PhaseFailed, ReasonWorkerLost},
		"a paused task gets no new attempt": {steered(dispatched(TaskSpec{Retry: &Retry{Limit: 1}}), StatePause), with(roster.Worker{Death: "proof"}), 0, PhasePaused, ReasonHeld},
	} {
		before := c.task.DeepCopy()
		status := Decide(c.task, c.seen, t0.Add(c.after)).Status
		if status.Phase != c.phase || status.Reason != c.reason {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, status.Phase, status.Reason, c.phase, c.reason)
		}
		if diff := cmp.Diff(before, c.task); diff != "" {
			t.Errorf("%s: the task was changed: %s", name, diff)
		}
	}
}

func TestADelayIsNeverShortNorRestarted(t *testing.T) {
	for firstSeen, want := range map[time.Duration]time.Duration{900 * time.Millisecond: 10900 * time.Millisecond, time.Hour: 11 * time.Second} {
		task := pending(TaskSpec{Delay: "10s"})
		if _, ok := DispatchableAt(task); ok {
			t.Error("dispatchable before its delay is recorded")
		}
		task.Status = Decide(task, Seen{}, t0.Add(firstSeen)).Status
		if at, _ := DispatchableAt(task); at.Sub(t0) != want {
			t.Errorf("first seen after %s: dispatchable after %s, want %s", firstSeen, at.Sub(t0), want)
		}
	}
}

func TestAKillCannotBeTakenBack(t *testing.T) {
	task := dispatched(TaskSpec{Retry: &Retry{Limit: 5}})
	task.Spec.State = StateKill
	task.Status = Decide(task, Seen{Worker: Worker{SilentSince: t0, LostAfter: time.Hour}}, t0).Status
	task.Spec.State = ""
	if status, _ := Apply(task, failure(task, ReasonNonZeroExit), t0); status.Phase != PhaseKilled {
		t.Errorf("the task is %s", status.Phase)
	}
}

func TestTimeToLive(t *testing.T) {
	task := dispatched(TaskSpec{TTLAfterFinished: "1m"})
	task.Status, _ = Apply(task, failure(task, ReasonNonZeroExit), t0)
	if early, due := Decide(task, Seen{}, t0.Add(59*time.Second)), Decide(task, Seen{}, t0.Add(time.Minute)); early.Delete || !early.Wake.Equal(t0.Add(time.Minute)) || !due.Delete {
		t.Errorf("early: %+v, due: %+v", early, due)
	}
	task.Labels = map[string]string{"kustomize.toolkit.fluxcd.io/name": "apps"}
	if plan := Decide(task, Seen{}, t0.Add(time.Hour)); plan.Delete || !meta.IsStatusConditionTrue(plan.Status.Conditions, ConditionTTLIgnored) {
		t.Errorf("a tracked task: %+v", plan)
	}
}

// Reports arrive late, twice and from other workers, amid pauses and kills.
func TestNoWriteChangesWhatIsFinished(t *testing.T) {
	phases := []Phase{PhaseRunning, PhasePaused, PhaseFailed, PhaseFailed, PhaseSucceeded}
	reasons := []Reason{ReasonNonZeroExit, ReasonWorkerDied, ReasonWorkerLost}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		task, now := pending(TaskSpec{Retry: &Retry{Limit: 3}, OnWorkerLoss: WorkerLossRerunIfDead}), t0
		for range 60 {
			before, worker := task.Status.DeepCopy(), []string{"a", "b"}[random.IntN(2)]
			now = now.Add(time.Second)
			switch random.IntN(8) {
			case 0:
				task.Spec.State = []DesiredState{"", "", "", StatePause, StatePause, StateKill}[random.IntN(6)]
			case 1, 2:
				if _, ok := DispatchableAt(task); ok {
					task.Status = Open(task, worker, false, now)
				}
			case 3:
				seen := Seen{Worker: Worker{SilentSince: now, LostAfter: time.Hour}}
				task.Status = Decide(task, seen, now).Status
				if diff := cmp.Diff(task.Status, Decide(task, seen, now).Status); diff != "" {
					t.Fatalf("seed %d: deciding again changes the status: %s", seed, diff)
				}
			default:
				task.Status, _ = Apply(task, Report{
					Worker: worker, Number: 1 + random.Int32N(3), Phase: phases[random.IntN(len(phases))], Reason: reasons[random.IntN(len(reasons))], FinishTime: now,
				}, now)
			}
			if before.Phase.Finished() && !cmp.Equal(*before, task.Status) {
				t.Fatalf("seed %d: a finished task changed: %s", seed, cmp.Diff(*before, task.Status))
			}
			for _, old := range before.Attempts {
				for _, kept := range task.Status.Attempts {
					if old.FinishTime != nil && kept.Number == old.Number && !cmp.Equal(old, kept) {
						t.Fatalf("seed %d: a closed attempt changed: %s", seed, cmp.Diff(old, kept))
					}
				}
			}
			if last := task.Status.LastAttempt(); (task.Status.Worker != "") != (last != nil && last.FinishTime == nil) {
				t.Fatalf("seed %d: worker and attempts disagree: %+v", seed, task.Status)
			}
		}
	}
}
