package outage

import (
	"testing"
	"time"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/test/journal"
)

func TestAControlPlaneOutageKillsNothingAndLosesNoResult(t *testing.T) {
	for _, victim := range []string{"manager", "kube-apiserver", "etcd"} {
		t.Run(victim, func(t *testing.T) {
			s := own(t)
			s.Apply("ExecutorPool", "default", "{lostAfter: 10s}")
			s.Submit("finishes", journal.Gate+`; echo answer=42 > "$PORPOISE_OUTPUTS"`, TaskSpec{})
			s.Submit("goes-on", "sleep 600", TaskSpec{OnWorkerLoss: WorkerLossRerun})
			s.AwaitStart("finishes")
			long := s.AwaitStart("goes-on")

			s.Must(s.Crash(victim))
			s.OpenGate()
			s.Until("the task has ended", func() bool { return !s.Runs().Of("finishes")[0].End.IsZero() })
			time.Sleep(13 * time.Second)
			s.Must(s.Release())

			if status := s.AwaitTask("finishes", PhaseSucceeded, ReasonCompleted); status.Outputs["answer"] != "42" {
				t.Errorf("status is %+v", status)
			}
			s.Submit("after", "", TaskSpec{})
			s.AwaitTask("after", PhaseSucceeded, ReasonCompleted)
			if s.AwaitTask("goes-on", PhaseRunning, ReasonRunning); !long.Alive() || len(s.Runs()) != 3 {
				t.Errorf("runs: %+v", s.Runs())
			}
		})
	}
}
