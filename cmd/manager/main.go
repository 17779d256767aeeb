// The manager fires schedules, dispatches tasks and keeps pools. Run two for a warm standby.
package main

import (
	"crypto/rand"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"porpoise.dev/porpoise/controllers"
	"porpoise.dev/porpoise/internal/kube"
	"porpoise.dev/porpoise/internal/program"
)

func main() {
	var kubeconfig string
	var options controllers.Options
	command := &cobra.Command{
		Use:   "manager",
		Short: "Fire schedules, dispatch tasks and keep pools",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctrllog.SetLogger(logr.FromContextOrDiscard(command.Context()))
			config, err := kube.LoadConfig(kubeconfig)
			if err != nil {
				return err
			}
			if options.Identity == "" {
				host, _ := os.Hostname() // only a help to whoever reads the Lease
				options.Identity = host + "_" + rand.Text()
			}
			return controllers.Run(command.Context(), config, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&kubeconfig, "kubeconfig", "", "kubeconfig file (default: the pod's service account)")
	flags.StringVar(&options.Namespace, "leader-namespace", "porpoise-system", "namespace of the Lease that elects the leader")
	flags.StringVar(&options.Identity, "identity", "", "name in the election, which no two running managers may share (default: a random one)")
	program.Run(command)
}
