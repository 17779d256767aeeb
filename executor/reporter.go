package executor

import (
	"context"
	"math/rand/v2"
	"time"
)

// A Reporter stores what happens to tasks.
type Reporter interface {
	// Report returns nil once the snapshot is stored, or is of no more use. After an error the engine
	// calls it again, with the task's latest snapshot, for as long as it takes. Calls for one task never
	// overlap, and a snapshot may be passed over for a later one.
	Report(ctx context.Context, task Snapshot) error
}

// ReporterFunc is a function that is a Reporter.
type ReporterFunc func(ctx context.Context, task Snapshot) error

// Report implements Reporter.
func (f ReporterFunc) Report(ctx context.Context, task Snapshot) error { return f(ctx, task) }

const (
	firstReportRetry = 10 * time.Millisecond
	lastReportRetry  = 2 * time.Second
)

// reports is a job's account with the Reporter, guarded by the job's mutex.
type reports struct {
	version  int         // of the snapshot
	sending  bool        // a goroutine is at work and will pick up any change
	holdBack *time.Timer // set while the news that the task has begun can wait
}

func (j *job) holdBackReports() {
	if delay := j.engine.config.ReportDelay; delay > 0 {
		j.reports.holdBack = time.AfterFunc(delay, func() {
			j.locked(func() {
				if j.reports.holdBack != nil {
					j.sendReports()
				}
			})
		})
	}
}

// changed notes, under the job's mutex, that the snapshot is ahead of what was reported.
func (j *job) changed() {
	j.reports.version++
	if state := j.snapshot.State; j.reports.holdBack == nil || state != StateDispatched && state != StateRunning {
		j.sendReports()
	}
}

func (j *job) sendReports() {
	if j.reports.holdBack != nil {
		j.reports.holdBack.Stop()
		j.reports.holdBack = nil
	}
	if !j.reports.sending {
		j.reports.sending = true
		go j.reportUntilAccepted()
	}
}

func (j *job) reportUntilAccepted() {
	engine, wait := j.engine, firstReportRetry
	for done := false; !done; {
		snapshot, version := j.current()
		if err := j.report(snapshot); err != nil {
			if wait == firstReportRetry {
				engine.config.Log.Error(err, "Report not accepted; keeping it and retrying", "task", snapshot.ID)
			}
			select {
			case <-engine.reporting.Done():
				return
			case <-time.After(wait/2 + rand.N(wait/2)):
			}
			wait = min(2*wait, lastReportRetry)
			continue
		}
		if snapshot.State.Finished() {
			engine.finalize(j)
			return
		}
		j.locked(func() {
			done = j.reports.version == version
			j.reports.sending = !done
		})
	}
}

func (j *job) report(snapshot Snapshot) error {
	reporter := j.engine.config.Reporter
	if reporter == nil {
		return nil
	}
	return j.guard(func() error { return reporter.Report(j.engine.reporting, snapshot) })
}
