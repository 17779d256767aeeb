package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/proc"
	"porpoise.dev/porpoise/test/journal"
)

// A Space is one test's namespace, with a directory that its tasks share. Its methods fail the test on an error.
type Space struct {
	*Cluster
	T         *testing.T
	Namespace string
	Journal   journal.Journal
}

// Own gives a test a cluster of its own.
func Own(t *testing.T) *Space {
	t.Helper()
	c, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("porpoise local:\n%s\nmanager:\n%s\nworkers:\n%s", c.Output(), c.Log("manager"), c.Log("worker"))
		}
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return &Space{Cluster: c, T: t, Namespace: metav1.NamespaceDefault, Journal: journal.Journal(filepath.Join(c.Dir, "journal"))}
}

// Space gives a test a namespace, which is deleted afterwards.
func (c *Cluster) Space(t *testing.T) *Space {
	t.Helper()
	name := "test-" + strings.ToLower(rand.Text()[:8])
	s := &Space{Cluster: c, T: t, Namespace: name, Journal: journal.Journal(filepath.Join(c.Dir, name+".journal"))}
	s.Run("create", "namespace", name)
	t.Cleanup(func() { s.Run("delete", "namespace", name, "--wait=false") })
	return s
}

// Must fails the test on an error.
func (s *Space) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// Run runs kubectl in the namespace.
func (s *Space) Run(args ...string) string {
	s.T.Helper()
	output, err := s.Kubectl("", append([]string{"-n", s.Namespace}, args...)...)
	s.Must(err)
	return output
}

// TryApply applies an object whose spec is given as YAML on one line.
func (s *Space) TryApply(kind, name, spec string, flags ...string) error {
	manifest := fmt.Sprintf("apiVersion: porpoise.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", kind, name, spec)
	_, err := s.Kubectl(manifest, append([]string{"-n", s.Namespace, "apply", "-f", "-"}, flags...)...)
	return err
}

// Apply is TryApply for an object that must be accepted.
func (s *Space) Apply(kind, name, spec string) {
	s.T.Helper()
	s.Must(s.TryApply(kind, name, spec))
}

// Submit creates a task that writes to the journal before and after its script.
func (s *Space) Submit(name, script string, spec v1alpha1.TaskSpec) {
	s.T.Helper()
	task := &v1alpha1.TaskInstance{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: s.Journal.Around(script, spec)}
	_, err := s.Tasks(s.Namespace).Create(s.T.Context(), task, metav1.CreateOptions{})
	s.Must(err)
}

// Steer sets a task's spec.state, or removes it if the state is empty.
func (s *Space) Steer(name string, state v1alpha1.DesiredState) {
	s.T.Helper()
	value := "null"
	if state != "" {
		value = `"` + string(state) + `"`
	}
	_, err := s.Tasks(s.Namespace).Patch(s.T.Context(), name, types.MergePatchType, []byte(`{"spec":{"state":`+value+`}}`), metav1.PatchOptions{})
	s.Must(err)
}

// Until waits for a condition.
func (s *Space) Until(what string, holds func() bool) {
	s.T.Helper()
	s.Must(Await(func() error {
		if !holds() {
			return errors.New("still waiting until " + what)
		}
		return nil
	}))
}

// Task returns a task.
func (s *Space) Task(name string) *v1alpha1.TaskInstance {
	s.T.Helper()
	task, err := s.Tasks(s.Namespace).Get(s.T.Context(), name, metav1.GetOptions{})
	s.Must(err)
	return task
}

// AllTasks returns the namespace's tasks.
func (s *Space) AllTasks() []v1alpha1.TaskInstance {
	s.T.Helper()
	list, err := s.Tasks(s.Namespace).List(s.T.Context(), metav1.ListOptions{})
	s.Must(err)
	return list.Items
}

// AwaitTask waits until a task has the phase and reason, and fails at once if it finishes otherwise.
func (s *Space) AwaitTask(name string, phase v1alpha1.Phase, reason v1alpha1.Reason) (status v1alpha1.TaskStatus) {
	s.T.Helper()
	var mismatch error
	s.Must(Await(func() error {
		task, err := s.Tasks(s.Namespace).Get(s.T.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if status, mismatch = task.Status, nil; status.Phase != phase || status.Reason != reason {
			mismatch = fmt.Errorf("task %s is not %s (%s) but %s (%s): %s\n%s", name, phase, reason, status.Phase, status.Reason, status.Message, status.LogTail)
		}
		if status.Phase.Finished() {
			return nil
		}
		return mismatch
	}))
	s.Must(mismatch)
	return status
}

// AwaitSchedule waits until a schedule's status answers its spec and passes a check.
func (s *Space) AwaitSchedule(name string, holds func(v1alpha1.ScheduleStatus) bool) (status v1alpha1.ScheduleStatus) {
	s.T.Helper()
	s.Must(Await(func() error {
		schedule, err := s.Schedules(s.Namespace).Get(s.T.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if status = schedule.Status; status.ObservedGeneration != schedule.Generation || !holds(status) {
			return fmt.Errorf("schedule %s has status %+v", name, status)
		}
		return nil
	}))
	return status
}

// AwaitPool waits until a pool's status passes a check.
func (s *Space) AwaitPool(name string, holds func(v1alpha1.ExecutorPoolStatus) bool) {
	s.T.Helper()
	s.Must(Await(func() error {
		pool, err := s.Pools(s.Namespace).Get(s.T.Context(), name, metav1.GetOptions{})
		if err == nil && (pool.Status.ObservedGeneration != pool.Generation || !holds(pool.Status)) {
			err = fmt.Errorf("pool %s has status %+v", name, pool.Status)
		}
		return err
	}))
}

// Runs returns what the tasks have written to the journal.
func (s *Space) Runs() journal.Runs {
	s.T.Helper()
	runs, err := s.Journal.Read()
	s.Must(err)
	return runs
}

// AwaitStart waits until a task has written that it started.
func (s *Space) AwaitStart(name string) journal.Run {
	s.T.Helper()
	s.Until(name+" has started", func() bool { return len(s.Runs().Of(name)) > 0 })
	return s.Runs().Of(name)[0]
}

// WorkerOf returns the process of the worker that holds a task's open attempt.
func (s *Space) WorkerOf(name string) proc.Process {
	s.T.Helper()
	worker := s.Task(name).Status.Worker
	workers, err := s.Processes("worker")
	s.Must(err)
	for _, p := range workers {
		if args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.PID)); strings.HasSuffix(string(args), "\x00"+worker+"\x00") {
			return p
		}
	}
	s.T.Fatalf("no process is worker %q", worker)
	return proc.Process{}
}

// OpenGate lets the scripts that wait at journal.Gate go on.
func (s *Space) OpenGate() {
	s.T.Helper()
	s.Must(s.Journal.OpenGate())
}
