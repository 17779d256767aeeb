package dispatch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/firing"
	"porpoise.dev/porpoise/internal/lifecycle"
	"porpoise.dev/porpoise/internal/roster"
)

var t0 = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// A rig is a board with a clock, and plays the API server.
type rig struct {
	*Board
	now      time.Time
	versions int
	beating  []roster.Worker
	tasks    map[string]*TaskInstance
}

func newRig() *rig {
	r := &rig{Board: NewBoard(), now: t0, tasks: map[string]*TaskInstance{}}
	r.Lead(Term{To: t0}, t0)
	return r
}

// addPool adds a pool with a worker of each size, named like pool/0.
func (r *rig) addPool(name string, slots int32, workers ...int32) *rig {
	r.ObservePool(Key{Name: name}, &ExecutorPoolSpec{Slots: slots, CatchUpPercent: 25, LostAfter: "5m"})
	for i, size := range workers {
		r.beating = append(r.beating, roster.Worker{Name: fmt.Sprint(name, "/", i), Pool: name, Slots: size, State: roster.Ready})
	}
	return r.after(0)
}

func (r *rig) after(d time.Duration) *rig {
	r.now = r.now.Add(d)
	for _, w := range r.beating {
		w.RenewTime = r.now
		r.ObserveWorker("", w, r.now)
	}
	return r
}

func (r *rig) write(task TaskInstance) {
	r.versions++
	task.ResourceVersion, task.UID = fmt.Sprint(r.versions), types.UID(task.Name)
	r.tasks[task.Name] = &task
	r.ObserveTask(&task, r.now)
}

func (r *rig) add(name string, spec TaskSpec) {
	r.write(TaskInstance{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(r.now)}, Spec: spec})
}

func (r *rig) addRun(schedule, pool string, n int) types.UID {
	owner := &Schedule{ObjectMeta: metav1.ObjectMeta{Name: schedule}, Spec: ScheduleSpec{TaskTemplate: TaskTemplate{Spec: TaskSpec{Pool: pool}}}}
	run := firing.NewRun(owner, t0.Add(time.Duration(n)*time.Second))
	run.CreationTimestamp = metav1.NewTime(r.now)
	r.write(*run)
	return types.UID(run.Name)
}

func (r *rig) addCatchUp(schedule, pool string, n int) {
	r.Release(Key{Name: schedule}, Release{CatchUp: r.addRun(schedule, pool, n), Patience: time.Minute}, r.now)
}

func (r *rig) land(a Assignment) {
	task := *a.Task
	task.Status = lifecycle.Open(a.Task, a.Worker, a.CatchUp, r.now)
	r.write(task)
}

// dispatch lands every assignment and returns the tasks' names.
func (r *rig) dispatch() (names []string) {
	assignments, _ := r.Assign(r.now)
	for _, a := range assignments {
		r.land(a)
		names = append(names, a.Task.Name)
	}
	return names
}

func (r *rig) finish(name string) {
	task := *r.tasks[name]
	task.Status = TaskStatus{Phase: PhaseSucceeded}
	r.write(task)
	delete(r.tasks, name)
}

func (r *rig) expect(t *testing.T, names ...string) {
	t.Helper()
	if diff := cmp.Diff(names, r.dispatch()); diff != "" {
		t.Error(diff)
	}
}

func TestPriorityThenAge(t *testing.T) {
	r := newRig().addPool("default", 8, 8)
	r.after(time.Second).add("young", TaskSpec{})
	r.add("younger", TaskSpec{})
	r.add("humble", TaskSpec{Priority: -1})
	r.add("urgent", TaskSpec{Priority: 5})
	r.write(TaskInstance{ObjectMeta: metav1.ObjectMeta{Name: "old", CreationTimestamp: metav1.NewTime(t0)}})
	r.expect(t, "urgent", "old", "young", "younger", "humble")
}

func TestTheLeastLoadedLiveWorkerIsChosen(t *testing.T) {
	r := newRig().addPool("default", 100, 8, 4, 8, 8)
	r.beating[2].State = roster.Draining
	r.beating = r.beating[:3]
	r.after(roster.Silence)
	for i := range 6 {
		r.add(fmt.Sprint(i), TaskSpec{})
	}
	load := map[string]int{}
	for _, name := range r.dispatch() {
		load[r.tasks[name].Status.Worker]++
	}
	if diff := cmp.Diff(map[string]int{"default/0": 4, "default/1": 2}, load); diff != "" {
		t.Error(diff)
	}
}

func TestAFullPoolDelaysNoOther(t *testing.T) {
	r := newRig().addPool("default", 1, 8).addPool("other", 1, 1)
	r.add("a", TaskSpec{Priority: 9})
	r.expect(t, "a")
	r.add("b", TaskSpec{Priority: 9})
	r.add("c", TaskSpec{Pool: "other"})
	r.add("d", TaskSpec{Pool: "missing"})
	r.expect(t, "c")
	for name, want := range map[string]Reason{"b": ReasonPoolFull, "d": ReasonPoolNotFound} {
		if seen, _ := r.Surroundings(r.tasks[name], r.now); seen.Holdup.Reason != want {
			t.Errorf("%s waits for %+v, want %s", name, seen.Holdup, want)
		}
	}
}

func TestASlotIsHeldUntilItsWriteIsSettled(t *testing.T) {
	r := newRig().addPool("default", 1, 1)
	r.add("a", TaskSpec{})
	r.add("b", TaskSpec{})
	unsettled, _ := r.Assign(r.now)
	r.ObserveTask(r.tasks["a"].DeepCopy(), r.now) // a resync
	r.after(time.Hour).expect(t)
	r.Refused(unsettled[0], r.now)
	r.expect(t, "b")
	r.finish("b")
	if _, wake := r.Assign(r.now); !wake.Equal(r.now.Add(refusalWait)) {
		t.Errorf("wakes at %s", wake)
	}
	r.after(refusalWait).expect(t, "a")
}

func TestADeletedAttemptKeepsItsSlotOnAWorkerThatIsLeaving(t *testing.T) {
	r := newRig().addPool("default", 1, 1)
	r.add("deleted", TaskSpec{})
	r.expect(t, "deleted")
	r.ForgetTask("deleted", r.now)
	r.beating[0].State = roster.Draining
	r.beating = append(r.beating, roster.Worker{Name: "new", Pool: "default", Slots: 1, State: roster.Ready})
	r.after(time.Second).add("next", TaskSpec{})
	r.expect(t)
	r.beating[0].Used = 1
	r.after(time.Minute).expect(t)
	r.beating[0].Used = 0
	r.after(time.Second).expect(t, "next")
}

func TestARunWaitsForItsRelease(t *testing.T) {
	r := newRig().addPool("default", 8, 8)
	uid := r.addRun("job", "", 0)
	r.expect(t)
	r.Release(Key{Name: "job"}, Release{Live: uid}, r.now)
	r.Release(Key{Name: "job"}, Release{}, r.now)
	r.expect(t)
	r.Release(Key{Name: "job"}, Release{Live: uid}, r.now)
	r.expect(t, string(uid))
}

func TestCatchUpIsPacedAndTakesTurnsAcrossPools(t *testing.T) {
	r := newRig().addPool("a", 400, 400).addPool("b", 400, 400)
	schedules := []string{"a1", "b1", "a2"}
	for _, schedule := range schedules {
		r.after(time.Microsecond).addCatchUp(schedule, schedule[:1], 0)
	}
	var order []string
	for n := range 3000 {
		for _, name := range r.dispatch() {
			order = append(order, name[:2])
			r.addCatchUp(name[:2], name[:1], n+1)
		}
		r.after(time.Millisecond)
	}
	if diff := cmp.Diff(slices.Repeat(schedules, 20), order); diff != "" {
		t.Errorf("the starts of three seconds: %s", diff)
	}
}

func TestCatchUpGivesWayUntilItIsOverdue(t *testing.T) {
	r := newRig().addPool("default", 1, 1)
	r.addCatchUp("job", "", 0)
	r.add("a", TaskSpec{})
	r.add("b", TaskSpec{})
	r.after(59*time.Second).expect(t, "a")
	r.addCatchUp("job", "", 1) // the schedule keeps its place
	r.finish("a")
	r.after(time.Second).expect(t, "job-20270101-000001")
}

func TestAScheduleKeepsItsPlaceInALongLine(t *testing.T) {
	r := newRig().addPool("default", 1, 1)
	job := Key{Name: "job"}
	fire := func(n int) string {
		r.after(10*time.Second).Release(job, Release{Waiting: true}, r.now)
		uid := r.addRun("job", "", n)
		r.Release(job, Release{Live: uid, Waiting: true}, r.now)
		return string(uid)
	}
	fire(0)
	r.after(time.Second).add("a", TaskSpec{})
	r.add("b", TaskSpec{})
	second := fire(1)
	r.expect(t, second)
	r.finish(second)
	fire(2)
	r.expect(t, "a")
}

func TestOutages(t *testing.T) {
	length := func(r *rig) (total time.Duration) {
		for _, outage := range r.Outages(Key{Name: "default"}, r.now).Recent {
			total += max(outage.To.Sub(outage.From), 0)
		}
		return total
	}
	r := newRig()
	r.Lead(Term{To: t0.Add(-time.Minute)}, t0)
	r.after(3*time.Second).addPool("default", 1, 1)
	if got := length(r.after(time.Second)); got != 63*time.Second {
		t.Errorf("a minute without leader and 3 s without worker make %s", got)
	}
	r.beating = nil
	if got := length(r.after(time.Hour)); got != time.Minute+time.Hour {
		t.Errorf("an hour of silence makes %s", got)
	}
}

func TestSilenceCountsOnlyWhileLeading(t *testing.T) {
	r := newRig().addPool("default", 1, 1)
	r.add("a", TaskSpec{})
	r.dispatch()
	r.beating = nil
	r.Lead(Term{To: t0}, r.after(time.Hour).now)
	if seen, _ := r.Surroundings(r.tasks["a"], r.now); !seen.Worker.SilentSince.Equal(r.now) {
		t.Errorf("silent since %s", seen.Worker.SilentSince)
	}
}

func TestLimitsHoldAndNothingLeaks(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig().addPool("default", 8, 4, 4, 4)
		var names []string
		var flying []Assignment
		for n := range 400 {
			switch name := fmt.Sprint(n); random.IntN(7) {
			case 0:
				r.add(name, TaskSpec{Priority: random.Int32N(3)})
				names = append(names, name)
			case 1:
				r.addCatchUp(name, "", 0)
				names = append(names, firing.RunName(name, t0))
			case 2, 3:
				if len(names) == 0 {
					continue
				}
				if task := r.tasks[names[random.IntN(len(names))]]; task != nil && task.Status.Worker != "" {
					r.finish(task.Name)
				} else if task != nil { // an edit, which fails any write on its way
					edited := *task
					edited.Spec.Priority = random.Int32N(3)
					r.write(edited)
				}
			default:
				if len(flying) > 0 {
					if a := flying[0]; r.tasks[a.Task.Name] == a.Task {
						r.land(a)
					}
					flying = flying[1:]
				}
			}
			assigned, _ := r.after(30 * time.Millisecond).Assign(r.now)
			flying = append(flying, assigned...)

			var open, catchUp int
			perWorker := map[string]int{}
			for _, task := range r.tasks {
				if worker := task.Status.Worker; worker != "" {
					open, perWorker[worker] = open+1, perWorker[worker]+1
					if task.Status.CatchUp {
						catchUp++
					}
					if open > 8 || catchUp > 2 || perWorker[worker] > 4 {
						t.Fatalf("seed %d: %d open, %d of them catch-up, %v", seed, open, catchUp, perWorker)
					}
				}
			}
		}
		for _, name := range names {
			r.ForgetTask(types.UID(name), r.now)
			r.Release(Key{Name: name[:len(name)-min(len(name), len("-20270101-000000"))]}, Release{}, r.now)
		}
		for _, w := range r.beating {
			r.ForgetWorker("", w)
		}
		if load := r.Load(Key{Name: "default"}, r.now); load.Running+load.CatchUpRunning+load.Queued != 0 {
			t.Fatalf("seed %d: left %+v", seed, load)
		}
		r.ObservePool(Key{Name: "default"}, nil)
		if left := len(r.Board.tasks) + len(r.pools) + len(r.queueing) + len(r.permits) + len(r.schedules); left > 0 {
			t.Fatalf("seed %d: the board keeps %d things", seed, left)
		}
	}
}

// BenchmarkDispatch shows the cost of one task's life on the board at two lengths of the queue.
func BenchmarkDispatch(b *testing.B) {
	for _, waiting := range []int{50, 50000} {
		b.Run(fmt.Sprint(waiting, " waiting"), func(b *testing.B) {
			r := newRig().addPool("default", 1, 1)
			for i := range waiting {
				r.add(fmt.Sprint(i), TaskSpec{})
			}
			for b.Loop() {
				name := r.dispatch()[0]
				r.finish(name)
				r.add(name, TaskSpec{})
			}
		})
	}
}
