package plugin

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/client-go/discovery"

	"github.com/weir-autoscaler/weir/internal/plugin/doctor"
)

func newDoctorCommand(s *session) *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the install and the Scalers, and give the fix for each finding",
		Long: `Check the metrics API with a real request, the rights of Weir's ServiceAccounts, the Leases,
each Scaler's sources, and HPAs that conflict. It changes nothing, and fails if it finds a problem.`,
		Example: "  kubectl weir doctor -A",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cluster, err := s.connect()
			if err != nil {
				return err
			}
			paths, err := discovery.NewDiscoveryClientForConfig(cluster.config)
			if err != nil {
				return err
			}
			report, err := doctor.Check(command.Context(), doctor.Options{
				Client: cluster, REST: paths.RESTClient(), Namespace: cluster.namespace, WeirNamespace: s.weirNamespace,
			})
			if err != nil {
				return err
			}
			if err := output.print(s.Out, report); err != nil || report.Count(doctor.Problem) == 0 {
				return err
			}
			return errors.New("something does not scale as it should: see the problems above")
		},
	}
	output.addFlag(command)
	s.addAllNamespacesFlag(command)
	return command
}
