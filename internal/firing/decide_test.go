package firing

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "porpoise.dev/porpoise/api/v1alpha1"
)

func TestPoliciesAfterAnOutage(t *testing.T) {
	newWorld(t, MisfireSkip).at(10).drain().afterOutage(65).drain().expect([]int{10}, "20-60 Misfire")
	newWorld(t, "").at(10).drain().afterOutage(65).drain().expect([]int{10, 60}, "20-50 Misfire")
	newWorld(t, MisfireFireAll).at(10).drain().afterOutage(65).drain().expect([]int{10, 20, 30, 40, 50, 60})

	limited := newWorld(t, MisfireFireAll)
	limited.schedule.Spec.Misfire.Limit = 2
	limited.afterOutage(65).drain().expect([]int{50, 60}, "10-40 Misfire")
}

func TestEveryTimeRunsAfterAShortHoldUp(t *testing.T) {
	newWorld(t, MisfireSkip).afterOutage(35).drain().expect([]int{30, 10, 20})
}

func TestAMissedTimeIsNeverLive(t *testing.T) {
	w := newWorld(t, MisfireFireOnce).afterOutage(60)
	if len(w.Runs) != 1 || !w.plan.Live.IsZero() || w.condition().Reason != string(ReasonCatchingUp) {
		t.Errorf("%d runs, live time %s, %+v", len(w.Runs), w.plan.Live, w.condition())
	}
}

func TestFireOnceGivesWayToANewerTime(t *testing.T) {
	newWorld(t, MisfireFireOnce).afterOutage(65).at(70).drain().expect([]int{70}, "10-60 Misfire")
}

func TestLiveFiresOvertakeABacklog(t *testing.T) {
	newWorld(t, MisfireFireAll).afterOutage(45).at(50).drain().expect([]int{50, 10, 20, 30, 40})
}

func TestARunLeftFromBeforeAnOutageIsJudgedAgain(t *testing.T) {
	w := newWorld(t, MisfireSkip).at(10).afterOutage(65)
	if w.expect(nil, "10-60 Misfire"); len(w.Runs) > 0 {
		t.Errorf("%s was not deleted", w.Runs[0].Name)
	}
}

func TestBeingBusyIsNotAnOutage(t *testing.T) {
	newWorld(t, MisfireSkip).at(65).drain().expect([]int{60}, "10-50 Misfire")

	hourly := newWorld(t, MisfireSkip)
	hourly.schedule.Spec.Cron = "@hourly"
	hourly.at(3600).at(4000)
	hourly.afterOutage(4005).at(5000).drain().expect([]int{3600}) // a quick change of leader is none either

	hourly.at(7200).at(7300).afterOutage(7400).expect([]int{3600}, "7200-7200 Misfire")
}

func TestALeaderThatJudgedNothingDoesNotHideAnOutage(t *testing.T) {
	for previousTerm, ran := range map[int][]int{100: nil, 5: {100}} {
		w := newWorld(t, MisfireSkip).at(5)
		w.Outages = Outages{Recent: []Outage{{From: second(101), To: second(105)}}, PreviousTerm: second(previousTerm)}
		if w.at(105).drain(); !slices.Equal(w.ran, ran) {
			t.Errorf("after a term that began at %d, ran %v", previousTerm, w.ran)
		}
	}
}

func TestFireOnceRunsNothingBehindANewerTime(t *testing.T) {
	w := newWorld(t, MisfireFireOnce).at(30)
	w.dispatch(w.schedule.Status.PendingRuns[0])
	w.at(36).drain().expect([]int{30}, "10-20 Misfire")
}

func TestAPausedRunStaysPaused(t *testing.T) {
	w := newWorld(t, MisfireFireAll).at(20)
	paused := w.Runs[0]
	paused.Spec.State = StatePause
	w.edit(21, func(s *ScheduleSpec) { s.MaxActive = 1 })
	if w.at(30); len(w.Runs) != 2 || w.Runs[0] != paused || !w.plan.CatchUp.IsZero() || !w.plan.Live.Equal(second(30)) {
		t.Errorf("%d runs, plan %+v", len(w.Runs), w.plan)
	}
	paused.Spec.State = ""
	w.at(30).drain().expect([]int{30, 10, 20})
}

func TestAKillThatComesWithAnEditIsNotLost(t *testing.T) {
	w := newWorld(t, MisfireFireAll).at(10)
	w.Runs[0].Spec.State = StateKill
	w.edit(11, func(s *ScheduleSpec) { s.MaxActive = 1 })
	w.carryOut(1)
	w.at(12).drain().expect(nil, "10-10 Cancelled")
}

func TestOnlyTheTriggersOwnerDatesItsEdit(t *testing.T) {
	w := newWorld(t, MisfireFireAll).at(0)
	w.edit(12, func(s *ScheduleSpec) { s.Cron = "5/10 * * * * ?" })
	w.schedule.ManagedFields = append(w.schedule.ManagedFields, wrote(40, `{"f:metadata":{}}`))
	w.afterOutage(46).drain().expect([]int{15, 25, 35, 45}, "10-10 Edited")
}

func TestAScheduleEditedBeforeAnyManagerSawItAccountsForEveryTime(t *testing.T) {
	w := newWorld(t, MisfireFireAll)
	w.edit(25, func(s *ScheduleSpec) { s.MaxActive = 1 })
	w.afterOutage(65).drain().expect([]int{30, 40, 50, 60}, "10-20 Edited")
}

func TestMaxActiveHoldsTimesUntilTheyMisfire(t *testing.T) {
	w := newWorld(t, MisfireFireOnce)
	w.schedule.Spec.MaxActive = 1
	hanging := w.at(10).dispatch(w.schedule.Status.PendingRuns[0])
	if w.at(45); len(w.Runs) != 1 || w.schedule.Status.Fires.Waiting != 3 || w.condition().Reason != string(ReasonAtMaxActive) {
		t.Errorf("%d runs, status %+v", len(w.Runs), w.schedule.Status)
	}
	if want := second(45).Add(time.Millisecond); !w.plan.Wake.Equal(want) {
		t.Errorf("wakes at %s, want %s", w.plan.Wake, want)
	}
	w.at(46).finish(hanging, PhaseSucceeded)
	w.at(47).drain().expect([]int{10, 40}, "20-30 Misfire")
}

func TestCatchUpLeavesAPlaceForLiveFires(t *testing.T) {
	w := newWorld(t, MisfireFireAll)
	w.schedule.Spec.MaxActive = 3
	for w.afterOutage(105); len(w.schedule.Status.PendingRuns) > 0; w.at(105) {
		w.dispatch(w.schedule.Status.PendingRuns[0])
	}
	w.at(110).dispatch(w.schedule.Status.PendingRuns[0])
	w.at(110).expect([]int{10, 20, 110})
}

func TestSkipUntil(t *testing.T) {
	w := newWorld(t, MisfireFireAll).at(10)
	w.edit(50, func(s *ScheduleSpec) { s.SkipUntil = &metav1.Time{Time: second(40).Add(time.Millisecond)} })
	w.afterOutage(85).drain().expect([]int{50, 60, 70, 80}, "10-40 Cancelled")
}

func TestARunThatSomeoneElseRemovesIsCancelled(t *testing.T) {
	w := newWorld(t, MisfireFireAll).at(10)
	w.remove(w.Runs[0])
	w.at(11).at(20).Runs[0].Status.Phase = PhaseKilled
	w.at(21).drain().expect(nil, "10-20 Cancelled")
}

func TestEdits(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*ScheduleSpec)
		ran     []int
		skipped []string
	}{
		"a new cron counts from the edit":    {func(s *ScheduleSpec) { s.Cron = "5/10 * * * * ?" }, []int{45, 55, 65, 75}, []string{"10-40 Edited"}},
		"so does a new zone":                 {func(s *ScheduleSpec) { s.TimeZone = "Asia/Tokyo" }, []int{50, 60, 70, 80}, []string{"10-40 Edited"}},
		"a new spelling is no edit":          {func(s *ScheduleSpec) { s.Cron = " 0/10  * * * * ? " }, []int{10, 20, 30, 40, 50, 60, 70, 80}, nil},
		"a new template keeps waiting times": {func(s *ScheduleSpec) { s.TaskTemplate.Spec.Pool = "other" }, []int{10, 20, 30, 40, 50, 60, 70, 80}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, MisfireFireAll).at(10)
			w.edit(42, c.change)
			if w.afterOutage(81); w.Runs[0].Spec.Pool != w.schedule.Spec.TaskTemplate.Spec.Pool {
				t.Error("the pending run is from the old template")
			}
			w.drain().expect(c.ran, c.skipped...)
		})
	}
}

func TestAnEditOfUnknownTimeFiresNothingFromThePast(t *testing.T) {
	w := newWorld(t, MisfireFireAll).at(0)
	w.schedule.Spec.Cron = "* * * * * ?"
	w.afterOutage(35).drain().expect(nil, "10-30 Edited")
}

func TestABadTriggerStallsUntilItIsMended(t *testing.T) {
	for says, trigger := range map[string]Trigger{
		`spec.cron: hour "25"`:     {Cron: "0 25 * * *", TimeZone: "UTC"},
		"spec.cron can never fire": {Cron: "0 0 30 2 *", TimeZone: "UTC"},
		`spec.timeZone: "Mars"`:    {Cron: "* * * * *", TimeZone: "Mars"},
	} {
		w := newWorld(t, MisfireFireAll)
		good := w.schedule.Spec.Trigger
		w.schedule.Spec.Trigger = trigger
		if got := w.at(100).condition(); got.Type != ConditionStalled || !strings.HasPrefix(got.Message, says) {
			t.Errorf("got %+v, want it to say %s", got, says)
		}
		w.edit(105, func(s *ScheduleSpec) { s.Trigger = good })
		w.at(110).drain().expect([]int{110})
	}
}

func TestTheTemplatesDelayPutsEachTimeOff(t *testing.T) {
	w := newWorld(t, MisfireSkip)
	w.schedule.Spec.TaskTemplate.Spec.Delay = "60s"
	if w.at(69); len(w.Runs) > 0 || !w.plan.Wake.Equal(second(70)) {
		t.Errorf("%d runs, wakes at %s", len(w.Runs), w.plan.Wake)
	}
	if w.at(70); w.Runs[0].Spec.Delay != "" {
		t.Error("the run would be delayed again")
	}
	w.drain().expect([]int{10})
}

func TestHistoryKeepsTheLastToFinish(t *testing.T) {
	w := newWorld(t, MisfireSkip)
	w.schedule.Spec.HistoryLimits = HistoryLimits{Succeeded: new(int32(1)), Failed: new(int32(2))}
	for i, phase := range []Phase{PhaseFailed, PhaseSucceeded, PhaseKilled, PhaseFailed, PhaseSucceeded, PhaseRunning} {
		w.finish(w.at(10*i+10).dispatch(w.schedule.Status.PendingRuns[0]), phase)
	}
	var kept []string
	for _, run := range w.at(61).Runs {
		kept = append(kept, strings.TrimPrefix(run.Name, "job-20270101-00"))
	}
	if diff := cmp.Diff([]string{"0030", "0040", "0050", "0100"}, kept); diff != "" {
		t.Error(diff)
	}
}

func TestTenYearsOfSecondsAreOneRange(t *testing.T) {
	const years = 10 * 365 * 86400
	w := newWorld(t, MisfireFireAll)
	w.schedule.Spec.Trigger = Trigger{Cron: "* * * * * ?", TimeZone: "America/New_York"}
	status := w.afterOutage(years).schedule.Status
	if status.Fires != (Fires{Waiting: 1000, Skipped: years - 1000}) || len(status.Waiting) != 1 || len(status.Skipped) != 1 || len(w.Runs) != 1 {
		t.Errorf("%d runs, status %+v", len(w.Runs), status)
	}
}

func TestWaitingRangesStayBounded(t *testing.T) {
	w := newWorld(t, MisfireFireAll)
	for n := 1; n <= 1000; n++ {
		if w.at(10 * n); n%2 == 0 && !w.plan.Live.IsZero() {
			w.finish(w.dispatch(w.schedule.Status.PendingRuns[0]), PhaseSucceeded)
		}
	}
	if ranges := len(w.schedule.Status.Waiting); ranges != maxWaitingRanges {
		t.Errorf("%d ranges", ranges)
	}
	if w.drain(); len(w.ran) != 1000 {
		t.Errorf("%d times ran", len(w.ran))
	}
}

func TestACopyOfARunIsAnOrdinaryTask(t *testing.T) {
	run := newWorld(t, "").at(10).Runs[0]
	if ScheduleOf(run) == nil {
		t.Error("a run has no schedule")
	}
	if run.Name += "-again"; ScheduleOf(run) != nil {
		t.Error("its copy has one")
	}
}

// The manager crashes between any two writes, and a stale leader dispatches whatever was ever recorded.
func TestTheAccountSurvivesAnything(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(t, []MisfirePolicy{MisfireSkip, MisfireFireOnce, MisfireFireAll}[seed%3])
		w.schedule.Spec.MaxActive, w.schedule.Spec.Misfire.Limit = 1+random.Int32N(4), 1+random.Int32N(20)
		w.schedule.Spec.HistoryLimits.Succeeded = new(int32(0))
		clock, recorded := 0, []PendingRun{{}}
		for range 300 {
			switch random.IntN(12) {
			case 0, 1:
				clock += random.IntN(15)
			case 2:
				gap := random.IntN(100)
				w.Outages.Recent, clock = []Outage{{From: second(clock), To: second(clock + gap)}}, clock+gap
			case 3, 4, 5:
				w.dispatch(recorded[max(len(recorded)-1-random.IntN(4), 0)])
			case 6, 7:
				if len(w.Runs) > 0 {
					w.finish(w.Runs[random.IntN(len(w.Runs))], PhaseSucceeded)
				}
			case 8:
				w.edit(clock, func(s *ScheduleSpec) { s.SkipUntil = &metav1.Time{Time: second(clock - random.IntN(500))} })
			}
			w.now = second(clock)
			settled := w.carryOut(random.IntN(8))
			status := w.schedule.Status
			recorded = append(recorded, status.PendingRuns...)
			if status.Cursor == nil {
				continue
			}
			if fires := status.Fires; fires.Started+fires.Waiting+fires.Skipped != int64(status.Cursor.Sub(t0)/(10*time.Second)) {
				t.Fatalf("seed %d: %+v does not add up to %s", seed, fires, status.Cursor)
			}
			unfinished := slices.DeleteFunc(slices.Clone(w.Runs), func(run *TaskInstance) bool { return run.Status.Phase.Finished() })
			unstarted := slices.DeleteFunc(slices.Clone(unfinished), func(run *TaskInstance) bool { return !mayStart(run) })
			if len(unfinished)-len(unstarted) > int(w.schedule.Spec.MaxActive) || settled && (len(unstarted) > 2 || status.Fires.Started != int64(len(w.ran))) {
				t.Fatalf("seed %d: %d unfinished runs, %d unstarted, %d ran, status %+v", seed, len(unfinished), len(unstarted), len(w.ran), status)
			}
			for _, r := range status.Skipped {
				if i := slices.IndexFunc(w.ran, func(n int) bool { return !second(n).Before(r.From.Time) && !second(n).After(r.To.Time) }); i >= 0 {
					t.Fatalf("seed %d: time %d ran and is in %+v", seed, w.ran[i], r)
				}
			}
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(w.ran))); len(distinct) != len(w.ran) || len(distinct) == 0 {
			t.Fatalf("seed %d: ran %v", seed, w.ran)
		}
	}
}
