package integration

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/test/journal"
)

func TestKstatusReadsEveryState(t *testing.T) {
	s := space(t)
	s.Submit("succeeded", "", TaskSpec{})
	s.Submit("failed", "false", TaskSpec{})
	s.Submit("killed", "", TaskSpec{State: StateKill})
	s.Submit("running", journal.Gate, TaskSpec{})
	s.Apply("Schedule", "good", `{cron: "@yearly", taskTemplate: {spec: {`+shell+`}}}`)
	s.Apply("Schedule", "bad", `{cron: "yearly", taskTemplate: {spec: {`+shell+`}}}`)
	verdict := func(args ...string) status.Status {
		var object unstructured.Unstructured
		s.Must(object.UnmarshalJSON([]byte(s.Run(append(args, "-o", "json")...))))
		result, err := status.Compute(&object)
		s.Must(err)
		return result.Status
	}
	s.AwaitTask("running", PhaseRunning, ReasonRunning)
	for name, want := range map[string]status.Status{
		"ti/succeeded": status.CurrentStatus, "ti/failed": status.FailedStatus, "ti/killed": status.FailedStatus, "ti/running": status.InProgressStatus,
		"psch/good": status.CurrentStatus, "psch/bad": status.FailedStatus, "pool/default": status.CurrentStatus,
	} {
		s.Until(name+" is "+string(want), func() bool { return verdict("get", name) == want })
	}
	s.Submit("new", "", TaskSpec{Pool: "missing"})
	if got := verdict("get", "ti/new"); got != status.InProgressStatus {
		t.Errorf("a task that nobody has written to is %s", got)
	}
}
