package scaling

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/roster"
)

func TestDecide(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	pool := &v1alpha1.ExecutorPool{Spec: v1alpha1.ExecutorPoolSpec{Slots: 40, SlotsPerWorker: 16, MinWorkers: new(int32(1)), LostAfter: "5m"}}
	worker := func(name string, slots, open int32) Worker {
		return Worker{Worker: roster.Worker{Name: name, Slots: slots, State: roster.Ready}, Open: open, Serves: true, SilentSince: now}
	}
	silent := func(w Worker, d time.Duration) Worker { w.SilentSince, w.Serves = now.Add(-d), false; return w }
	dead := func(w Worker) Worker { w.Death, w.Serves = "proof", false; return w }
	a, b := worker("a", 16, 0), worker("b", 16, 0)

	for name, c := range map[string]struct {
		load    Load
		deleted bool
		surplus time.Duration
		want    Plan
	}{
		"an idle pool has its minimum":          {want: Plan{Request: []int32{16}}},
		"workers together have the pool's size": {load: Load{Queued: 1000, Workers: []Worker{a}}, want: Plan{Request: []int32{16, 8}}},
		"a backlog asks only for its budget":    {load: Load{Queued: 1000, CatchUpQueued: 1000, CatchUpSlots: 10, Workers: []Worker{a}}},
		"a surplus is kept for a while":         {load: Load{Workers: []Worker{a, b}}, surplus: IdleTime - time.Second},
		"and then the idle one goes":            {load: Load{Running: 1, Workers: []Worker{a, worker("b", 16, 1)}}, surplus: IdleTime, want: Plan{Drain: []string{"a"}}},
		"but never a busy one":                  {load: Load{Running: 2, Workers: []Worker{worker("a", 16, 1), worker("b", 16, 1)}}, surplus: time.Hour},
		"however small it is":                   {load: Load{Running: 1, Workers: []Worker{a, worker("b", 8, 1)}}, surplus: time.Hour, want: Plan{Drain: []string{"a"}}},
		"a small worker is not enough for all":  {load: Load{Running: 8, Queued: 1, Workers: []Worker{worker("a", 8, 8)}}, want: Plan{Request: []int32{16}}},
		"a worker of the wrong size drains":     {load: Load{Running: 1, Workers: []Worker{worker("a", 4, 1)}}, want: Plan{Drain: []string{"a"}, Request: []int32{16}}},
		"a dead worker is replaced":             {load: Load{Workers: []Worker{dead(a)}}, want: Plan{Remove: []string{"a"}, Request: []int32{16}}},
		"its Lease outlasts its attempts":       {load: Load{Running: 1, Workers: []Worker{dead(worker("a", 16, 1)), b}}},
		"a brief silence changes nothing":       {load: Load{Workers: []Worker{silent(a, 9*time.Second)}}},
		"a longer one brings a stand-in":        {load: Load{Workers: []Worker{silent(a, time.Minute)}}, want: Plan{Request: []int32{16}}},
		"a lost worker is forgotten":            {load: Load{Workers: []Worker{silent(a, 5*time.Minute), b}}, want: Plan{Remove: []string{"a"}}},
		"a deleted pool drains":                 {load: Load{Workers: []Worker{worker("a", 16, 3)}}, deleted: true, want: Plan{Drain: []string{"a"}}},
	} {
		subject := pool
		if c.load.Terms = pool.Spec; c.deleted {
			subject = nil
		}
		got := Decide(subject, c.load, now.Add(-c.surplus), now)
		if diff := cmp.Diff(c.want, got, cmpopts.IgnoreFields(Plan{}, "Status", "Needed"), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
