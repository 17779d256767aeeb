// Package outage kills and freezes Porpoise's processes. Each test has a cluster of its own.
package outage

import (
	"errors"
	"testing"
	"time"

	"porpoise.dev/porpoise/internal/roster"
	"porpoise.dev/porpoise/test/cluster"
	"porpoise.dev/porpoise/test/storm"
)

func own(t *testing.T) *cluster.Space {
	t.Helper()
	t.Parallel()
	return cluster.Own(t)
}

// launch starts a fleet and waits until it is running.
func launch(s *cluster.Space) storm.Fleet {
	s.T.Helper()
	fleet := storm.Fleet{Schedules: 12, Period: time.Second, Threshold: 2 * time.Second, Nap: 300 * time.Millisecond, Slots: 16, Journal: s.Journal}
	s.Must(fleet.Launch(s.T.Context(), s.Cluster))
	s.Until("the schedules have fired", func() bool { return len(s.Runs()) >= 2*fleet.Schedules })
	return fleet
}

// judge waits for the backlog to clear and checks every promise.
func judge(s *cluster.Space, fleet storm.Fleet, outage storm.Outage) {
	s.T.Helper()
	recovered := time.Now()
	s.Until("new times run", func() bool { runs := s.Runs(); return runs[len(runs)-1].Scheduled.After(recovered) })
	record, err := fleet.Settle(s.T.Context(), s.Cluster, recovered)
	s.Must(err)
	_, broken := record.Check(outage)
	for _, promise := range broken {
		s.T.Error(promise)
	}
	s.T.Logf("%d runs, at most %d at once; %d late, at most %d at once", len(record.Runs), record.Runs.Peak(), len(record.Late()), record.Late().Peak())
}

func TestNoOutageEndsInAStorm(t *testing.T) {
	crash := func(name string) func(*cluster.Cluster) error {
		return func(c *cluster.Cluster) error { return c.Crash(name) }
	}
	restartAll := func(c *cluster.Cluster) error { return errors.Join(c.Kill(), c.Restart()) }
	for name, c := range map[string]struct {
		begin, end    func(*cluster.Cluster) error
		killedWorkers bool
	}{
		"manager killed, it alone restarted":   {crash("manager"), (*cluster.Cluster).Release, false},
		"manager killed, everything restarted": {crash("manager"), restartAll, false},
		"workers killed, they alone restarted": {crash("worker"), (*cluster.Cluster).Release, true},
		"workers killed, everything restarted": {crash("worker"), restartAll, true},
		"everything killed":                    {(*cluster.Cluster).Kill, (*cluster.Cluster).Restart, true},
		"everything stopped cleanly":           {(*cluster.Cluster).Stop, (*cluster.Cluster).Restart, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := own(t)
			fleet := launch(s)
			s.Must(c.begin(s.Cluster))
			// Until a manager finds a worker silent it dispatches to it, and the last few times are not yet missed.
			outage := storm.Outage{MissedFrom: time.Now().Add(roster.Silence), KilledWorkers: c.killedWorkers}
			time.Sleep(16 * time.Second)
			outage.MissedTo = time.Now().Add(-fleet.Threshold - 2*fleet.Period)
			s.Must(c.end(s.Cluster))
			judge(s, fleet, outage)
		})
	}
}
