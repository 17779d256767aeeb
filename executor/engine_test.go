package executor_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	. "porpoise.dev/porpoise/executor"
)

func TestEventsComeInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig, frozen := start(t, Config{}), &atomic.Bool{}
		rig.Must(rig.Submit(Task{ID: "a", Spec: fake{frozen: frozen}}))
		for _, step := range []struct {
			request func(string) error
			frozen  bool
		}{{rig.Pause, true}, {rig.Pause, true}, {rig.Resume, false}, {rig.Kill, false}} {
			synctest.Wait()
			rig.Must(step.request("a"))
			synctest.Wait()
			if frozen.Load() != step.frozen {
				t.Errorf("frozen is %v after %v", frozen.Load(), rig.Kinds("a"))
			}
		}
		want := []EventKind{EventDispatched, EventRunning, EventPause, EventPaused, EventRunning, EventKill, EventKilled, EventFinalized}
		if diff := cmp.Diff(want, rig.Kinds("a")); diff != "" {
			t.Error(diff)
		}
	})
}

func TestSubmitRefuses(t *testing.T) {
	rig := start(t, Config{Container: NewExclusive(1)})
	rig.Must(rig.Submit(Task{ID: "a", Spec: fake{}}))
	for want, err := range map[error]error{
		ErrDuplicate:   rig.Submit(Task{ID: "a", Spec: fake{}}),
		ErrFull:        rig.Submit(Task{ID: "b", Spec: fake{}}),
		ErrUnknownType: rig.Submit(Task{ID: "c"}),
		ErrNotFound:    rig.Kill("d"),
	} {
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if usage, list := rig.Usage(), rig.List(); usage != (Usage{Used: 1, Slots: 1}) || len(list) != 1 || list[0].ID != "a" {
		t.Errorf("usage %v, list %v", usage, list)
	}
	rig.Must(rig.Close(t.Context()))
	if failure := rig.Await("a", EventFailed).Failure; failure.Reason != ReasonEngineClosed {
		t.Errorf("closing gave %v", failure)
	}
	if err := rig.Submit(Task{ID: "e", Spec: fake{}}); !errors.Is(err, ErrClosed) {
		t.Errorf("a closed engine answered %v", err)
	}
}

func TestContainersShareOrOwnRunners(t *testing.T) {
	for name, c := range map[string]struct {
		container Container
		starting  int32
	}{"exclusive": {NewExclusive(12), 12}, "shared": {NewShared(3, 12), 3}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rig, gate := start(t, Config{Container: c.container}), make(chan struct{})
				var starting atomic.Int32
				for i := range 12 {
					rig.Must(rig.Submit(Task{ID: fmt.Sprint(i), Spec: fake{start: func(context.Context) error {
						starting.Add(1)
						<-gate
						return nil
					}}}))
				}
				synctest.Wait()
				if starting.Load() != c.starting {
					t.Errorf("%d tasks are being started at once, want %d", starting.Load(), c.starting)
				}
				close(gate)
				for i := range 12 {
					rig.Await(fmt.Sprint(i), EventRunning)
				}
				if err := rig.Submit(Task{ID: "extra", Spec: fake{}}); !errors.Is(err, ErrFull) {
					t.Errorf("a full container answered %v", err)
				}
			})
		})
	}
}

func TestPauseAndKillReturnWhileTheTaskIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig, done := start(t, Config{}), make(chan struct{})
		rig.Must(rig.Submit(Task{ID: "a", Spec: until(done)}))
		synctest.Wait()
		rig.Must(rig.Pause("a"))
		synctest.Wait()
		if task := rig.List()[0]; task.State != StatePausing || task.FreezeError == nil {
			t.Errorf("a task that cannot be frozen is %+v", task)
		}
		rig.Must(rig.Kill("a"))
		synctest.Wait()
		if state := rig.List()[0].State; state != StateKilling {
			t.Errorf("state is %s", state)
		}
		close(done)
		rig.Await("a", EventSucceeded) // it ended by itself, and that result stands
	})
}

func TestATaskPausedBeforeItsStartIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := start(t, Config{})
		rig.Must(rig.Submit(Task{ID: "held", Spec: echo, Paused: true}))
		time.Sleep(time.Hour)
		if diff := cmp.Diff([]EventKind{EventDispatched, EventPause, EventPaused}, rig.Kinds("held")); diff != "" {
			t.Error(diff)
		}
		rig.Must(rig.Resume("held"))
		rig.Await("held", EventSucceeded)
	})
}

func TestTimeoutStandsStillWhileFrozen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := start(t, Config{})
		rig.Must(rig.Submit(Task{ID: "a", Spec: fake{frozen: &atomic.Bool{}}, Timeout: 10 * time.Second}))
		time.Sleep(4 * time.Second)
		rig.Must(rig.Pause("a"))
		time.Sleep(time.Hour)
		rig.Must(rig.Resume("a"))
		task := rig.Await("a", EventFailed)
		if took := task.FinishTime.Sub(task.StartTime); took != time.Hour+10*time.Second || task.Failure.Reason != ReasonTimedOut {
			t.Errorf("failed with %v after %s", task.Failure, took)
		}
	})
}

func TestTimeoutCoversTheStart(t *testing.T) {
	rig := start(t, Config{})
	rig.Must(rig.Submit(Task{ID: "a", Timeout: time.Millisecond, Spec: fake{start: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }}}))
	if failure := rig.Await("a", EventFailed).Failure; failure.Reason != ReasonTimedOut {
		t.Errorf("failed with %v", failure)
	}
}

func TestAResultIsKeptUntilAccepted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var accepting atomic.Bool
		var accepted []Snapshot
		rig := start(t, Config{Reporter: ReporterFunc(func(_ context.Context, task Snapshot) error {
			if !accepting.Load() {
				return errors.New("store is down")
			}
			accepted = append(accepted, task)
			return nil
		})})
		rig.Must(rig.Submit(Task{ID: "a", Spec: echo, Params: map[string]string{"word": "kept"}}))
		time.Sleep(time.Hour)
		if slices.Contains(rig.Kinds("a"), EventFinalized) || len(rig.List()) != 1 || rig.Usage().Used != 0 {
			t.Errorf("while unreported: events %v, list %v, usage %v", rig.Kinds("a"), rig.List(), rig.Usage())
		}
		accepting.Store(true)
		rig.Await("a", EventFinalized)
		if len(accepted) != 1 || accepted[0].Result.Outputs["echo"] != "kept" || len(rig.List()) != 0 {
			t.Errorf("accepted %+v, list %v", accepted, rig.List())
		}
	})
}

func TestOnlyALongTaskReportsRunning(t *testing.T) {
	for length, want := range map[time.Duration][]State{
		900 * time.Millisecond:  {StateSucceeded},
		1100 * time.Millisecond: {StateRunning, StateSucceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			var reported []State
			rig := start(t, Config{ReportDelay: time.Second, Reporter: ReporterFunc(func(_ context.Context, task Snapshot) error {
				reported = append(reported, task.State)
				return nil
			})})
			done := make(chan struct{})
			time.AfterFunc(length, func() { close(done) })
			rig.Must(rig.Submit(Task{ID: "a", Spec: until(done)}))
			rig.Await("a", EventFinalized)
			if diff := cmp.Diff(want, reported); diff != "" {
				t.Errorf("a task of %s: %s", length, diff)
			}
		})
	}
}

func TestAPanicFailsThatTaskAlone(t *testing.T) {
	rig := start(t, Config{Container: NewShared(1, 8), Listeners: []Listener{func(Event) { panic("listener") }}})
	rig.Must(rig.Submit(Task{ID: "bystander", Spec: fake{}}))
	for id, spec := range map[string]fake{
		"start":  {start: func(context.Context) error { panic("start") }},
		"track":  {track: func(context.Context, map[string]string) (Result, error) { panic("track") }},
		"freeze": {frozen: &atomic.Bool{}, freeze: func() { panic("freeze") }},
	} {
		rig.Must(rig.Submit(Task{ID: id, Spec: spec}))
		if id == "freeze" {
			rig.Await(id, EventRunning)
			rig.Must(rig.Pause(id))
		}
		if failure := rig.Await(id, EventFinalized).Failure; *failure != (Failure{Reason: ReasonPanicked, Message: id}) {
			t.Errorf("a panic in %s gave %v", id, failure)
		}
	}
	if list := rig.List(); len(list) != 1 || list[0].State != StateRunning {
		t.Errorf("the other task is %+v", list)
	}
}

func TestAnUnknownStateIsAnError(t *testing.T) {
	if next, err := State("Dozing").After(EventRunning); err == nil {
		t.Errorf("got %s", next)
	}
	if next, err := StateSucceeded.After(EventFailed); err == nil {
		t.Errorf("a finished task became %s", next)
	}
}

// Whatever requests race with a task, it starts at most once, obeys the last of them, and ends exactly once.
func TestRandomRequests(t *testing.T) {
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			rig := start(t, Config{Container: NewShared(2, 6)})
			var starts [6]atomic.Int32
			var frozen [6]atomic.Bool
			var paused [6]bool
			var requests sync.WaitGroup
			for i := range starts {
				id, random := fmt.Sprint(i), rand.New(rand.NewPCG(seed, uint64(i)))
				rig.Must(rig.Submit(Task{ID: id, Spec: fake{frozen: &frozen[i], start: func(context.Context) error {
					starts[i].Add(1)
					return nil
				}}}))
				requests.Go(func() {
					for range 20 {
						paused[i] = random.IntN(2) == 0
						if err := map[bool]func(string) error{true: rig.Pause, false: rig.Resume}[paused[i]](id); err != nil {
							t.Error(err)
						}
						time.Sleep(time.Duration(random.IntN(2)))
					}
				})
			}
			requests.Wait()
			synctest.Wait()
			for i, task := range rig.List() {
				want := map[bool]State{true: StatePaused, false: StateRunning}[paused[i]]
				if task.State != want || starts[i].Load() > 1 || starts[i].Load() == 1 && frozen[i].Load() != paused[i] {
					t.Fatalf("seed %d: task %d is %s, want %s; %d starts; events %v", seed, i, task.State, want, starts[i].Load(), rig.Kinds(task.ID))
				}
				rig.Must(rig.Kill(task.ID))
				rig.Await(task.ID, EventFinalized)
				kinds := rig.Kinds(task.ID)
				if diff := cmp.Diff([]EventKind{EventKill, EventKilled, EventFinalized}, kinds[len(kinds)-3:]); diff != "" {
					t.Fatalf("seed %d: %s", seed, diff)
				}
			}
		})
	}
}
