// Package journal judges Porpoise by what tasks themselves wrote to a file, not by their status.
package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/proc"
)

// A Journal is the path of a file that tasks append to.
type Journal string

// Gate is a script that waits for OpenGate.
const Gate = `until [ -e "$journal.gate" ]; do sleep 0.05; done`

// OpenGate ends every wait at Gate.
func (j Journal) OpenGate() error { return os.WriteFile(string(j)+".gate", nil, 0o600) }

// Around returns the spec with a script that writes a line before it and, if it gets that far, after.
func (j Journal) Around(script string, spec v1alpha1.TaskSpec) v1alpha1.TaskSpec {
	spec.Params = map[string]v1alpha1.ParamValue{"journal": v1alpha1.ParamValue(j)}
	spec.Shell = &v1alpha1.Shell{Script: `note() { echo "$1 $PORPOISE_TASK $PORPOISE_ATTEMPT $$ $PORPOISE_SCHEDULED_TIME $(date +%s%N)" >> "$journal"; }
note start
` + script + `
note end
`}
	return spec
}

// A Run is one start of a script.
type Run struct {
	Task         string
	Attempt, PID int
	Scheduled    time.Time
	// End is zero if the script did not reach it.
	Start, End time.Time
}

// Alive reports whether the script's process still exists.
func (r Run) Alive() bool {
	found, err := proc.List(func(p proc.Process) bool { return p.PID == r.PID })
	return err != nil || len(found) > 0
}

// Runs are in the order in which they started.
type Runs []Run

// Read returns the runs so far.
func (j Journal) Read() (Runs, error) {
	data, err := os.ReadFile(string(j))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var runs Runs
	open := map[int]int{} // process → index in runs
	for line := range strings.Lines(string(data)) {
		if !strings.HasSuffix(line, "\n") {
			break // being written
		}
		var run Run
		var kind, scheduled string
		var nanos int64
		_, err := fmt.Sscan(line, &kind, &run.Task, &run.Attempt, &run.PID, &scheduled, &nanos)
		if err == nil {
			run.Scheduled, err = time.Parse(time.RFC3339, scheduled)
		}
		if err != nil {
			return nil, fmt.Errorf("journal line %q: %w", line, err)
		}
		if kind == "end" {
			runs[open[run.PID]].End = time.Unix(0, nanos)
			continue
		}
		run.Start, open[run.PID] = time.Unix(0, nanos), len(runs)
		runs = append(runs, run)
	}
	slices.SortStableFunc(runs, func(a, b Run) int { return a.Start.Compare(b.Start) })
	return runs, nil
}

// Where returns the runs that pass a check.
func (r Runs) Where(keep func(Run) bool) Runs {
	return slices.DeleteFunc(slices.Clone(r), func(run Run) bool { return !keep(run) })
}

// Of returns the runs of one task.
func (r Runs) Of(task string) Runs { return r.Where(func(run Run) bool { return run.Task == task }) }

// Tasks returns the name of each run's task.
func (r Runs) Tasks() (names []string) {
	for _, run := range r {
		names = append(names, run.Task)
	}
	return names
}

// Peak returns the most runs at one instant. One without an end counts only at its start.
func (r Runs) Peak() int {
	return r.most(func(run Run) time.Time { return run.End })
}

// MostStarts returns the most runs that started within any window of the given length.
func (r Runs) MostStarts(window time.Duration) int {
	return r.most(func(run Run) time.Time { return run.Start.Add(window) })
}

func (r Runs) most(until func(Run) time.Time) (most int) {
	for i, run := range r {
		count := 1
		for _, earlier := range r[:i] {
			if until(earlier).After(run.Start) {
				count++
			}
		}
		most = max(most, count)
	}
	return most
}
