// Package storm runs frequent schedules through an outage and checks that no storm followed.
package storm

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/test/cluster"
	"porpoise.dev/porpoise/test/journal"
)

// Policies are dealt to a fleet's schedules in turn.
var Policies = []v1alpha1.MisfirePolicy{v1alpha1.MisfireSkip, v1alpha1.MisfireFireOnce, v1alpha1.MisfireFireAll}

// A Fleet is a number of alike schedules in the default pool of the default namespace.
type Fleet struct {
	Schedules int
	// Period is whole seconds that divide a minute. Nap is how long a run takes.
	Period, Threshold, Nap time.Duration
	Slots                  int32
	Journal                journal.Journal
}

// Budget returns the slots that catch-up may hold under the default catchUpPercent.
func (f Fleet) Budget() int { return int(f.Slots / 4) }

// Launch creates the pool, waits for its workers, and creates the schedules.
func (f Fleet) Launch(ctx context.Context, c *cluster.Cluster) error {
	const workers = 2
	pools := c.Pools(metav1.NamespaceDefault)
	_, err := pools.Create(ctx, &v1alpha1.ExecutorPool{
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultPool},
		Spec:       v1alpha1.ExecutorPoolSpec{Slots: f.Slots, SlotsPerWorker: f.Slots / workers, MinWorkers: new(int32(workers))},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	err = cluster.Await(func() error {
		pool, err := pools.Get(ctx, v1alpha1.DefaultPool, metav1.GetOptions{})
		if err == nil && pool.Status.Workers < workers {
			err = fmt.Errorf("the pool has %d workers", pool.Status.Workers)
		}
		return err
	})
	for i := 0; i < f.Schedules && err == nil; i++ {
		_, err = c.Schedules(metav1.NamespaceDefault).Create(ctx, &v1alpha1.Schedule{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("job-%02d", i)},
			Spec: v1alpha1.ScheduleSpec{
				Trigger:       v1alpha1.Trigger{Cron: fmt.Sprintf("0/%.0f * * * * ?", f.Period.Seconds())},
				Misfire:       v1alpha1.Misfire{Policy: Policies[i%len(Policies)], Threshold: v1alpha1.Duration(f.Threshold.String())},
				HistoryLimits: v1alpha1.HistoryLimits{Failed: new(int32(1000))},
				TaskTemplate:  v1alpha1.TaskTemplate{Spec: f.Journal.Around(fmt.Sprintf("sleep %g", f.Nap.Seconds()), v1alpha1.TaskSpec{})},
			},
		}, metav1.CreateOptions{})
	}
	return err
}

// Settle waits until every time up to the given one has started or been skipped, cancels all later
// ones, and returns the record once no task is running.
func (f Fleet) Settle(ctx context.Context, c *cluster.Cluster, through time.Time) (*Record, error) {
	record := &Record{Fleet: f}
	schedules := c.Schedules(metav1.NamespaceDefault)
	awaitSchedules := func(settled func(*v1alpha1.Schedule) bool) error {
		return cluster.Await(func() error {
			time.Sleep(200 * time.Millisecond) // listing should not be a load of its own
			list, err := schedules.List(ctx, metav1.ListOptions{})
			if err != nil {
				return err
			}
			record.Schedules = list.Items
			for _, schedule := range list.Items {
				if !settled(&schedule) {
					return fmt.Errorf("schedule %s has not settled: %+v", schedule.Name, schedule.Status)
				}
			}
			return nil
		})
	}
	err := awaitSchedules(func(s *v1alpha1.Schedule) bool {
		return s.Status.Cursor != nil && s.Status.Cursor.After(through) && (len(s.Status.Waiting) == 0 || s.Status.Waiting[0].From.After(through))
	})
	record.End = time.Now()
	for i := 0; i < len(record.Schedules) && err == nil; i++ {
		_, err = schedules.Patch(ctx, record.Schedules[i].Name, types.MergePatchType, []byte(`{"spec":{"skipUntil":"2999-01-01T00:00:00Z"}}`), metav1.PatchOptions{})
	}
	if err == nil {
		err = awaitSchedules(func(s *v1alpha1.Schedule) bool { return s.Status.ObservedGeneration == s.Generation })
	}
	if err != nil {
		return nil, err
	}
	err = cluster.Await(func() error {
		list, err := c.Tasks(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded"})
		if err != nil {
			return err
		}
		record.Failed = map[string]v1alpha1.Reason{}
		for _, task := range list.Items {
			if task.Status.Phase != v1alpha1.PhaseFailed {
				return fmt.Errorf("task %s is %s", task.Name, task.Status.Phase)
			}
			record.Failed[task.Name] = task.Status.Reason
		}
		return nil
	})
	if err == nil {
		record.Runs, err = f.Journal.Read()
	}
	return record, err
}
