// Porpoise's command line.
package main

import (
	"github.com/spf13/cobra"

	"porpoise.dev/porpoise/internal/local"
	"porpoise.dev/porpoise/internal/program"
)

func main() {
	root := &cobra.Command{Use: "porpoise", Short: "Scheduled and one-off tasks on Kubernetes"}
	root.AddCommand(localCommand())
	program.Run(root)
}

func localCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "local --dir DIR",
		Short: "Run Porpoise on this machine, with its own API server",
		Long: `Run etcd, kube-apiserver, the manager and workers on this machine until interrupted.

Everything is kept in DIR and is there again at the next start. DIR/kubeconfig appears once
Porpoise is ready. Tasks run as you and are not isolated from your files.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return local.Run(command.Context(), dir, command.OutOrStdout())
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "directory for data, credentials and logs; created if missing")
	cobra.CheckErr(command.MarkFlagRequired("dir"))
	return command
}
