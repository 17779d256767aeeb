package local

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"
)

// restartWait is the least time between two starts of a program.
const restartWait = time.Second

// A supervisor keeps programs running, and stops them in the reverse of the order in which they started.
type supervisor struct {
	home     *home
	programs map[string]string
	// failed carries the first unexpected exit, which is fatal only during start-up.
	failed chan error
	stops  []func()
}

// background runs a job until stopAll ends its context and has waited for it.
func (s *supervisor) background(job func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		job(ctx)
	}()
	s.stops = append(s.stops, func() { cancel(); <-done })
}

func (s *supervisor) stopAll() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}

// keep runs a program and restarts it whenever it exits.
func (s *supervisor) keep(name string, patience time.Duration, args ...string) {
	s.background(func(ctx context.Context) {
		for ctx.Err() == nil {
			restart := time.After(restartWait)
			p, err := s.start(name, args...)
			if err == nil {
				select {
				case <-ctx.Done():
					p.stop(patience)
					return
				case <-p.exited:
					err = fmt.Errorf("%s ended (%s); see %s", name, p.ProcessState, s.logOf(name))
				}
			}
			slog.Warn("Restarting", "cause", err)
			select {
			case s.failed <- err:
			default:
			}
			select {
			case <-ctx.Done():
			case <-restart:
			}
		}
	})
}
