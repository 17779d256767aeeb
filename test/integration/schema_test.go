package integration

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "porpoise.dev/porpoise/api/v1alpha1"
)

const shell = `shell: {script: "true"}`

func TestBadInputIsRefusedWithItsField(t *testing.T) {
	s := space(t)
	schedule := func(fields string) string {
		return `{cron: "* * * * *", taskTemplate: {spec: {` + shell + `}}, ` + fields + `}`
	}
	task := func(fields string) string { return "{" + shell + ", " + fields + "}" }
	var manyParams string
	for i := range 9 {
		manyParams += fmt.Sprintf("p%d: %s,", i, strings.Repeat("x", 16000))
	}
	for _, c := range []struct{ kind, spec, field, cause string }{
		{"TaskInstance", task("timeout: 5 minutes"), "spec.timeout", "must be a duration"},
		{"TaskInstance", task("timeout: 1d"), "spec.timeout", "must be a duration"},
		{"TaskInstance", task("timeout: 30"), "spec.timeout", "must be of type string"},
		{"TaskInstance", task("delay: -5s"), "spec.delay", "must be a duration"},
		{"TaskInstance", task("ttlAfterFinished: 999999h999999h999999h"), "spec.ttlAfterFinished", "must be a duration"},
		{"TaskInstance", task("retry: {limit: 1, interval: soon}"), "spec.retry.interval", "must be a duration"},
		{"TaskInstance", task("retry: {limit: -1}"), "spec.retry.limit", "greater than or equal to 0"},
		{"TaskInstance", task("python: {script: pass}"), "spec.python", "unknown field"},
		{"TaskInstance", "{priority: 1}", "spec", "set exactly one task type"},
		{"TaskInstance", "{shell: {script: " + strings.Repeat("x", 131073) + "}}", "spec.shell.script", "131072"},
		{"TaskInstance", task("params: {not-a-name: x}"), "spec.params", "not-a-name: a name is"},
		{"TaskInstance", task("params: {PORPOISE_TASK: x}"), "spec.params", "PORPOISE_"},
		{"TaskInstance", task("params: {" + manyParams + "}"), "spec.params", "131072"},
		{"TaskInstance", task("state: Stop"), "spec.state", `"Pause", "Kill"`},
		{"TaskInstance", task("priority: 3000000000"), "spec.priority", "1000000"},
		// These pass as date-time, but Go could not decode them, and then no task at all could be listed.
		{"TaskInstance", task(`scheduledTime: "2027-01-31t02:00:00z"`), "spec.scheduledTime", "should match"},
		{"Schedule", schedule(`skipUntil: "2027-01-31T02:00:00+99:00"`), "spec.skipUntil", "should match"},
		{"Schedule", schedule(`skipUntil: "2027-02-30T02:00:00Z"`), "spec.skipUntil", "date-time"},
		{"Schedule", schedule("misfire: {threshold: 0s}"), "spec.misfire.threshold", "at least 1s"},
		{"Schedule", schedule("misfire: {policy: Never}"), "spec.misfire.policy", `"Skip", "FireOnce", "FireAll"`},
		{"Schedule", `{cron: "* * * * *", taskTemplate: {spec: ` + task("timeout: x") + `}}`, "spec.taskTemplate.spec.timeout", "must be a duration"},
		{"Schedule", `{cron: "* * * * *", taskTemplate: {spec: ` + task("state: Kill") + `}}`, "spec.taskTemplate.spec", "state applies to one run"},
		{"ExecutorPool", "{slots: 0}", "spec.slots", "greater than or equal to 1"},
		{"ExecutorPool", "{slots: 5000, slotsPerWorker: 1}", "spec", "more than 1000 workers"},
		{"ExecutorPool", "{lostAfter: 9s}", "spec.lostAfter", "at least 10s"},
	} {
		if err := s.TryApply(c.kind, "bad", c.spec); err == nil || !strings.Contains(err.Error(), c.field) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.200s: got %.600v, want %s and %s named", c.spec, err, c.field, c.cause)
		}
	}
	if err := s.TryApply("Schedule", strings.Repeat("n", 64), schedule("")); err == nil || !strings.Contains(err.Error(), "at most 63") {
		t.Errorf("a long name gave %v", err)
	}
}

func TestOnlyThreeFieldsOfATaskCanChange(t *testing.T) {
	s := space(t)
	values := map[string][2]string{
		"params": {`{"a":"1"}`, `{"a":"2"}`}, "pool": {`"a"`, `"b"`}, "retry": {`{"limit":1}`, `{"limit":2}`}, "timeout": {`"1s"`, `"2s"`},
		"delay": {`"1s"`, `"2s"`}, "dryRun": {"true", "false"}, "onWorkerLoss": {`"Rerun"`, `"Fail"`},
		"scheduledTime": {`"2027-01-01T00:00:00Z"`, `"2027-01-02T00:00:00Z"`},
	}
	var all string
	for field, value := range values {
		all += fmt.Sprintf(", %s: %s", field, value[0])
	}
	s.Apply("TaskInstance", "bare", "{state: Pause, "+shell+"}")
	s.Apply("TaskInstance", "full", "{state: Pause, "+shell+all+"}")
	patch := func(name, field, value string) error {
		_, err := s.Tasks(s.Namespace).Patch(t.Context(), name, types.MergePatchType, fmt.Appendf(nil, `{"spec":{%q:%s}}`, field, value), metav1.PatchOptions{})
		return err
	}
	refuse := func(name, field, value string) {
		if err := patch(name, field, value); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), field+" cannot be changed: give the task a new name") {
			t.Errorf("setting %s to %s on %s gave %v", field, value, name, err)
		}
	}
	refuse("bare", "shell", `{"script":"false"}`)
	for field, value := range values {
		refuse("bare", field, value[0])
		refuse("full", field, value[1])
		refuse("full", field, "null")
	}
	for field, value := range map[string]string{"state": `"Kill"`, "priority": "3", "ttlAfterFinished": `"1h"`} {
		s.Must(patch("bare", field, value))
		s.Must(patch("full", field, value))
	}
}

func TestAGoClientCanSteerATaskThatSpellsOutEmptyFields(t *testing.T) {
	s := space(t)
	s.Apply("TaskInstance", "task", `{state: Pause, dryRun: false, params: {}, scheduledTime: "2027-01-01T08:00:00+08:00", `+shell+"}")
	s.AwaitTask("task", PhasePaused, ReasonHeld)
	task := s.Task("task")
	task.Spec.State = ""
	_, err := s.Tasks(s.Namespace).Update(t.Context(), task, metav1.UpdateOptions{})
	s.Must(err)
	s.AwaitTask("task", PhaseSucceeded, ReasonCompleted)
}

func TestKubectlFindsAndShowsEveryKind(t *testing.T) {
	s := space(t)
	s.Must(s.TryApply("TaskInstance", "good", "{"+shell+"}", "--server-side", "--field-manager=gitops"))
	s.Apply("TaskInstance", "bad", `{shell: {script: exit 3}}`)
	s.Apply("Schedule", "yearly", `{cron: "0 0 0 1 1 ? 2099", timeZone: Asia/Shanghai, taskTemplate: {spec: {`+shell+`}}}`)
	s.AwaitTask("bad", PhaseFailed, ReasonNonZeroExit)
	s.Run("wait", "--for=condition=Ready", "ti/good", "psch/yearly", "pool/default")
	table := strings.Join(strings.Fields(s.Run("get", "porpoise")), " ")
	for _, row := range []string{"/good Succeeded Completed 1 0", "/bad Failed NonZeroExit 1 3", "/default Shared Serving 1 32", "Asia/Shanghai Scheduled 2098-12-31T16:00:00Z 0 0 0"} {
		if !strings.Contains(table, row) {
			t.Errorf("no row has %q: %s", row, table)
		}
	}
	if found := s.Run("get", "ti", "--field-selector=status.phase=Failed", "-o", "name"); found != "taskinstance.porpoise.dev/bad\n" {
		t.Errorf("selected %q", found)
	}
	if owned := s.Run("get", "ti", "good", "-o", `jsonpath={.metadata.managedFields[?(@.manager=="gitops")].fieldsV1}`); !strings.Contains(owned, "f:script") {
		t.Errorf("after the status writes, the applier owns %q", owned)
	}
}
