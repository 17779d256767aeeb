// Package local runs all of Porpoise on one machine: a real control plane on loopback, the manager, and
// workers as child processes.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"porpoise.dev/porpoise/executor/shell"
	"porpoise.dev/porpoise/internal/kube"
)

const (
	systemNamespace = "porpoise-system"
	startTimeout    = 2 * time.Minute
	stopPatience    = 5 * time.Second
)

// Run serves from dir until ctx ends, and returns once every process that it started has gone.
func Run(ctx context.Context, dir string, out io.Writer) error {
	home, err := openHome(dir)
	if err != nil {
		return err
	}
	defer home.lock.Close()
	programs, err := findPrograms()
	if err != nil {
		return err
	}
	// Whatever an earlier run's tasks left must be dead before its workers are declared so.
	shell.Sweep(home.path(workDir))
	access, err := home.prepareAccess()
	if err != nil {
		return err
	}

	s := &supervisor{home: home, programs: programs, failed: make(chan error, 1)}
	defer s.stopAll()
	if err := s.bringUp(ctx, access); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	withdraw, err := home.publishKubeconfig()
	if err != nil {
		return err
	}
	defer withdraw()
	fmt.Fprintf(out, "Porpoise is ready at %s. In another terminal:\n\n  export KUBECONFIG=%s\n  %s get porpoise\n\nLogs are in %s. Press Ctrl-C to stop.\n",
		access.server(), quote(home.path(publicKubeconfig)), quote(programs["kubectl"]), home.path(logDir))

	<-ctx.Done()
	fmt.Fprintf(out, "Stopping. Running tasks have %s to finish; press Ctrl-C again to kill them now.\n", workerDrain)
	return nil
}

// bringUp starts the parts in the order in which they need each other.
func (s *supervisor) bringUp(ctx context.Context, access access) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(startTimeout, func() {
		cancel(fmt.Errorf("not ready after %s; see the logs in %s", startTimeout, s.home.path(logDir)))
	})
	defer timeout.Stop()
	go func() {
		select {
		case err := <-s.failed:
			cancel(err)
		case <-ctx.Done():
		}
	}()

	config, err := kube.LoadConfig(s.home.kubeconfig(admin))
	if err != nil {
		return err
	}
	client, err := kube.New(config)
	if err != nil {
		return err
	}
	s.keep("etcd", stopPatience, etcdArgs()...)
	// The API server waits a whole second before it tries etcd again.
	if err := await(ctx, func(context.Context) error { _, err := os.Stat(s.home.path(runDir, etcdSocket)); return err }); err != nil {
		return err
	}
	// It holds no data, and would wait a minute for watches to end.
	s.keep("kube-apiserver", 0, apiServerArgs(s.home, access)...)
	if err := install(ctx, config, client); err != nil {
		return err
	}
	s.keep("collector", 0, s.home.kubeconfig(admin))
	s.background(launcher{s, client}.run)
	// With a fixed identity, a restarted manager need not wait for its own Lease to run out.
	s.keep("manager", stopPatience, "--kubeconfig", s.home.kubeconfig(managerUser), "--leader-namespace", systemNamespace, "--identity", "local")
	return nil
}

// await repeats a step until it works. If ctx ends first, the error holds both causes.
func await(ctx context.Context, step func(context.Context) error) error {
	for {
		err := step(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), fmt.Errorf("while waiting on: %w", err))
		case <-time.After(25 * time.Millisecond):
		}
	}
}

// quote makes a path safe to paste into a shell.
func quote(path string) string {
	if !strings.ContainsAny(path, " \t\n\"'`$&|;<>()[]{}*?!#~\\") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
