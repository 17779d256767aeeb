// The benchmark measures Porpoise and the floor, a bare client that makes the same three writes, on one
// API server in one run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"porpoise.dev/porpoise/test/cluster"
)

var (
	tasks    = flag.Int("tasks", 2000, "tasks in each round")
	parallel = flag.Int("parallel", 32, "tasks in flight")
	rounds   = flag.Int("rounds", 3, "rounds of each system, taken in turn")
	padding  = flag.Int("padding", 0, "bytes of comment added to each script")
	params   = flag.Int("params", 0, "parameters given to each task")
)

const singles = 500

func main() {
	flag.Parse()
	if *tasks < 1 || *parallel < 1 || *rounds < 1 {
		fmt.Fprintln(os.Stderr, "bench: -tasks, -parallel and -rounds must be at least 1")
		os.Exit(2)
	}
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	c, err := cluster.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	floor, err := newFloor(ctx, c)
	if err != nil {
		return err
	}
	porpoise := newPorpoise(ctx, c)
	for _, s := range []*system{floor, porpoise} {
		if _, err := s.rate(ctx, 300, true); err != nil {
			return fmt.Errorf("warming up: %w", err)
		}
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nMeasure\tFloor\tPorpoise\tRatio\t")
	for _, measure := range []func(context.Context, *tabwriter.Writer, *system, *system) error{throughput, oneTask} {
		if err := measure(ctx, table, floor, porpoise); err != nil {
			return err
		}
	}
	for _, measure := range []func(context.Context, *tabwriter.Writer, *cluster.Cluster, *system) error{writes, idle, failover} {
		if err := measure(ctx, table, c, porpoise); err != nil {
			return err
		}
	}
	return table.Flush()
}

func throughput(ctx context.Context, table *tabwriter.Writer, floor, porpoise *system) error {
	var floors, steady, bursts, steadyRatios, burstRatios []float64
	for round := range *rounds {
		base, err1 := floor.rate(ctx, *tasks, true)
		rate, err2 := porpoise.rate(ctx, *tasks, true)
		burst, err3 := porpoise.rate(ctx, *tasks, false)
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		fmt.Printf("Round %d: floor %.0f, Porpoise %.0f and, in a burst, %.0f tasks a second\n", round+1, base, rate, burst)
		floors, steady, bursts = append(floors, base), append(steady, rate), append(bursts, burst)
		steadyRatios, burstRatios = append(steadyRatios, rate/base), append(burstRatios, burst/base)
	}
	const row = "Tasks a second, %s\t%.0f\t%.0f\t%.2f\t\n"
	fmt.Fprintf(table, row, fmt.Sprintf("%d at a time", *parallel), quantile(floors, 0.5), quantile(steady, 0.5), quantile(steadyRatios, 0.5))
	fmt.Fprintf(table, row, fmt.Sprintf("%d in a burst", *tasks), quantile(floors, 0.5), quantile(bursts, 0.5), quantile(burstRatios, 0.5))
	return nil
}

func oneTask(ctx context.Context, table *tabwriter.Writer, floor, porpoise *system) error {
	var took [2][]float64
	for range singles {
		for i, s := range []*system{floor, porpoise} {
			length, err := s.time(ctx, "true")
			if err != nil {
				return err
			}
			took[i] = append(took[i], float64(length)/float64(time.Millisecond))
		}
	}
	for _, q := range []struct {
		name string
		at   float64
	}{{"median", 0.5}, {"p99", 0.99}} {
		base, own := quantile(took[0], q.at), quantile(took[1], q.at)
		fmt.Fprintf(table, "One task, %s\t%.1f ms\t%.1f ms\t%.2f\t\n", q.name, base, own, own/base)
	}
	return nil
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}
