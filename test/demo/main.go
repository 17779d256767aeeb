// The demo kills the manager under 50 frequent schedules, brings it back, and reports what followed.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"porpoise.dev/porpoise/test/cluster"
	"porpoise.dev/porpoise/test/journal"
	"porpoise.dev/porpoise/test/storm"
)

const (
	calm   = 10 * time.Second
	outage = 20 * time.Second
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	fmt.Println("Starting porpoise local. The demo takes about a minute.")
	c, err := cluster.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	fleet := storm.Fleet{
		Schedules: 50, Period: 2 * time.Second, Threshold: 5 * time.Second, Nap: 500 * time.Millisecond, Slots: 100,
		Journal: journal.Journal(filepath.Join(c.Dir, "journal")),
	}
	if err := fleet.Launch(ctx, c); err != nil {
		return err
	}
	fmt.Printf("%d schedules fire every %s, with a misfire threshold of %s. Each run takes %s.\n", fleet.Schedules, fleet.Period, fleet.Threshold, fleet.Nap)

	// The manager dies between two rounds and returns just after one, which leaves FireOnce time to show.
	time.Sleep(time.Until(time.Now().Add(calm).Truncate(fleet.Period).Add(fleet.Period * 3 / 4)))
	fmt.Printf("Killing the manager with SIGKILL and keeping it down for %d rounds.\n", outage/fleet.Period)
	if err := c.Crash("manager"); err != nil {
		return err
	}
	down := time.Now()
	time.Sleep(outage - fleet.Period*5/8)
	fmt.Println("Restarting the manager and waiting for the backlog to clear.")
	up := time.Now()
	if err := c.Release(); err != nil {
		return err
	}
	time.Sleep(calm + calm/2)
	record, err := fleet.Settle(ctx, c, up)
	if err != nil {
		return err
	}
	return report(record, storm.Outage{MissedFrom: down, MissedTo: up})
}

func report(record *storm.Record, outage storm.Outage) error {
	tallies, broken := record.Check(outage)
	fmt.Println()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "policy\tschedules\tdue\tstarted\tskipped\tmissed in the outage\tof those, ran\t")
	var missed int
	for _, policy := range storm.Policies {
		t := tallies[policy]
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t\n", policy, t.Schedules, t.Due, t.Ran, t.Skipped, t.Missed, t.RanMissed)
		missed += t.Missed
	}
	if err := table.Flush(); err != nil {
		return err
	}

	before := record.Runs.Where(func(run journal.Run) bool { return run.Start.Before(outage.MissedTo) })
	after := record.Runs.Where(func(run journal.Run) bool { return run.Start.After(outage.MissedTo) })
	late := record.Late()
	fmt.Printf("\nPeak tasks running, as the tasks wrote it: %d before the outage, %d after (%d slots).\n", before.Peak(), after.Peak(), record.Slots)
	fmt.Printf("Late runs: at most %d at once (budget %d) and %d started in a second (limit %d), out of %d missed times.\n",
		late.Peak(), record.Budget(), late.MostStarts(time.Second), storm.Rate, missed)
	fmt.Printf("\nStarts in each %s:  on time %s\n%23s %s\n\n", record.Period, chart(record, late, false), "late", chart(record, late, true))

	if len(broken) > 0 {
		return errors.New("promises were broken:\n  " + strings.Join(broken, "\n  "))
	}
	fmt.Println("No storm: every due time ran once or is recorded as skipped, and recovery kept to its budget.")
	return nil
}

// chart draws one bar for each round, full height for a start of every schedule.
func chart(record *storm.Record, late journal.Runs, drawLate bool) string {
	bars := []rune(" ▁▂▃▄▅▆▇█")
	var line []rune
	for from := record.Runs[0].Scheduled; from.Add(record.Period).Before(record.End); from = from.Add(record.Period) {
		within := func(run journal.Run) bool {
			return !run.Start.Before(from) && run.Start.Before(from.Add(record.Period))
		}
		count := len(late.Where(within))
		if !drawLate {
			count = len(record.Runs.Where(within)) - count
		}
		top := len(bars) - 1
		line = append(line, bars[min((count*top+record.Fleet.Schedules-1)/record.Fleet.Schedules, top)])
	}
	return "|" + string(line) + "|"
}
