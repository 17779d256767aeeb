// Package program is the start and end that every Porpoise program shares.
package program

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
)

// Run executes a command and exits. The command's context carries the logger and ends at the first
// SIGINT, SIGTERM or SIGHUP; a second one ends the process.
func Run(command *cobra.Command) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200) // the heaps are small, and watch events make much garbage
	}
	log := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil))
	klog.SetLogger(log)
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, restore := signal.NotifyContext(logr.NewContext(context.Background(), log), signals...)
	context.AfterFunc(ctx, restore)
	command.SilenceUsage = true
	if command.ExecuteContext(ctx) != nil {
		os.Exit(1)
	}
}
