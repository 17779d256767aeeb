// The worker runs the attempts that the manager assigns to it, and writes their status.
package main

import (
	"time"

	"github.com/spf13/cobra"

	"porpoise.dev/porpoise/internal/kube"
	"porpoise.dev/porpoise/internal/program"
	"porpoise.dev/porpoise/internal/worker"
)

func main() {
	var kubeconfig string
	var options worker.Options
	command := &cobra.Command{
		Use:   "worker NAMESPACE LEASE",
		Short: "Run the attempts of the worker that a Lease stands for",
		Args:  cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			options.Namespace, options.Name = args[0], args[1]
			config, err := kube.LoadConfig(kubeconfig)
			if err != nil {
				return err
			}
			client, err := kube.New(config)
			if err != nil {
				return err
			}
			return worker.Run(command.Context(), client, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&kubeconfig, "kubeconfig", "", "kubeconfig file (default: the pod's service account)")
	flags.StringVar(&options.Dir, "work-dir", "", "directory for running tasks (default: the temporary directory)")
	flags.DurationVar(&options.DrainTimeout, "drain-timeout", 10*time.Second, "how long running attempts may go on after SIGTERM")
	program.Run(command)
}
