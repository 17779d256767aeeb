package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"

	"porpoise.dev/porpoise/internal/proc"
	"porpoise.dev/porpoise/test/cluster"
)

// settle is long enough for the API server to have counted a request and a pool to have shown its load.
const settle = 2 * time.Second

func writesFor(ctx context.Context, c *cluster.Cluster, work func() error) (tasks, others float64, err error) {
	time.Sleep(settle)
	writes, err := c.WritesDuring(ctx, func() error {
		defer time.Sleep(settle)
		return work()
	})
	for _, count := range writes {
		others += count
	}
	return writes["taskinstances"], others - writes["taskinstances"], err
}

func writes(ctx context.Context, table *tabwriter.Writer, c *cluster.Cluster, porpoise *system) error {
	short, others, err := writesFor(ctx, c, func() error { _, err := porpoise.rate(ctx, *tasks, true); return err })
	if err != nil {
		return err
	}
	long, _, err := writesFor(ctx, c, func() error { _, err := porpoise.time(ctx, "sleep 3"); return err })
	fmt.Fprintf(table, "API writes for a short task\t3\t%.3f\t\t(and %.0f to the pool in all)\n", short/float64(*tasks), others)
	fmt.Fprintf(table, "API writes for a long task\t3\t%.0f\t\t\n", long)
	return err
}

func idle(ctx context.Context, table *tabwriter.Writer, c *cluster.Cluster, _ *system) error {
	tasks, others, err := writesFor(ctx, c, func() error { time.Sleep(8 * time.Second); return nil })
	if err != nil {
		return err
	}
	fmt.Fprintf(table, "API writes while idle, Leases aside\t\t%.0f\t\t\n", tasks+others)
	workers, err := c.Processes("worker")
	if err != nil {
		return err
	}
	var most uint64
	for _, worker := range workers {
		reapers, err := proc.List(proc.Below(worker.PID))
		if err != nil {
			return err
		}
		// A reaper maps the worker's own program, so only its private pages add to the total.
		resident := uint64(worker.ResidentMemory())
		for _, reaper := range reapers {
			process, err := procfs.NewProc(reaper.PID)
			if err != nil {
				continue // it has retired since
			}
			status, _ := process.NewStatus()
			resident += status.RssAnon
		}
		most = max(most, resident)
	}
	fmt.Fprintf(table, "Idle worker with its reaper, resident\t\t%d MiB\t\t\n", most>>20)
	return nil
}

// failover ends the leader in each way, and times a task submitted right after.
func failover(ctx context.Context, table *tabwriter.Writer, c *cluster.Cluster, porpoise *system) error {
	if err := c.Hold(); err != nil {
		return err
	}
	var leader *exec.Cmd
	for _, end := range []struct {
		name   string
		signal syscall.Signal
	}{{"SIGKILL", syscall.SIGKILL}, {"SIGTERM", syscall.SIGTERM}} {
		standby, err := c.Standby("after-" + end.name)
		if err != nil {
			return err
		}
		defer func() { _ = errors.Join(standby.Process.Kill(), standby.Wait()) }()
		time.Sleep(5 * time.Second) // to fill its cache
		began := time.Now()
		if leader == nil {
			err = c.Signal("manager", end.signal)
		} else if err = leader.Process.Signal(end.signal); err == nil {
			err = leader.Wait()
		}
		if err == nil {
			_, err = porpoise.time(ctx, "true")
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "Leader change after %s, to a finished task\t\t%.1f s\t\t\n", end.name, time.Since(began).Seconds())
		leader = standby
	}
	return nil
}
