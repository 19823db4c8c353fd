package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/internal/plugin/survey"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// change is what the commands that edit Scalers have in common.
type change struct {
	*session
	output *genericclioptions.PrintFlags
	all    bool

	// These are set by find.
	cluster connection
	printer printers.ResourcePrinter
}

// newChange takes the word that is printed after each changed Scaler's name.
func newChange(s *session, done string) *change {
	return &change{session: s, output: genericclioptions.NewPrintFlags(done).WithTypeSetter(scheme)}
}

func (c *change) addFlags(command *cobra.Command) {
	command.ValidArgsFunction = c.completeScalers
	command.Flags().BoolVar(&c.all, "all", false, "Take every Scaler in the namespace, or with -A in the cluster")
	c.addAllNamespacesFlag(command)
	c.output.AddFlags(command)
	offer(command, "output", c.output.AllowedFormats()...)
}

// find checks the flags, and reads the Scalers that they select.
func (c *change) find(ctx context.Context, names []string) (scalers []v1alpha1.Scaler, err error) {
	if c.all == (len(names) > 0) {
		return nil, errors.New("give either the names of Scalers or --all")
	}
	if c.printer, err = c.output.ToPrinter(); err != nil {
		return nil, err
	}
	if c.cluster, err = c.connect(names...); err != nil {
		return nil, err
	}
	if scalers, err = survey.Scalers(ctx, c.cluster, c.cluster.namespace, names...); err == nil && len(scalers) == 0 {
		fmt.Fprintf(c.ErrOut, "No Scalers in %s.\n", c.cluster.where())
	}
	return scalers, err
}

// apply edits and prints the selected Scalers. If the edit refuses one, none is changed.
func (c *change) apply(ctx context.Context, names []string, edit func(*v1alpha1.Scaler) error) error {
	scalers, err := c.find(ctx, names)
	if err != nil {
		return err
	}
	edited := make([]*v1alpha1.Scaler, len(scalers))
	for i := range scalers {
		edited[i] = scalers[i].DeepCopy()
		if err := edit(edited[i]); err != nil {
			return err
		}
	}
	var failures []error
	for i, scaler := range edited {
		err := c.cluster.Patch(ctx, scaler, client.MergeFrom(&scalers[i]))
		if err == nil {
			err = c.printer.PrintObj(scaler, c.Out)
		}
		if scaler.Spec.DryRun {
			fmt.Fprintf(c.ErrOut, "Scaler %q is a dry run, so this changes nothing for its workload.\n", scaler.Name)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
