package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/weir-autoscaler/weir/internal/decode"
	"github.com/weir-autoscaler/weir/internal/plugin/overview"
	"github.com/weir-autoscaler/weir/internal/plugin/survey"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

const (
	refreshEvery = 2 * time.Second
	clearScreen  = "\x1b[H\x1b[2J"
)

type statusCommand struct {
	*session
	output *genericclioptions.PrintFlags
	watch  bool
	names  []string
	// printer is nil for the table.
	printer printers.ResourcePrinter
}

func newStatusCommand(s *session) *cobra.Command {
	c := &statusCommand{session: s, output: genericclioptions.NewPrintFlags("")}
	command := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "Show every Scaler at a glance, and each pipeline with its bottleneck",
		Example: `  kubectl weir status -A
  kubectl weir status resize -o wide --watch`,
		ValidArgsFunction: s.completeScalers,
		RunE: func(command *cobra.Command, names []string) error {
			c.names = names
			return c.run(command.Context())
		},
	}
	c.output.AddFlags(command)
	command.Flags().Lookup("output").Usage = "Output format: wide, or one of " + strings.Join(c.output.AllowedFormats(), ", ")
	offer(command, "output", append(c.output.AllowedFormats(), "wide")...)
	command.Flags().BoolVarP(&c.watch, "watch", "w", false, "Keep running, and show it again whenever it changes")
	s.addAllNamespacesFlag(command)
	return command
}

func (c *statusCommand) run(ctx context.Context) (err error) {
	if chosen := *c.output.OutputFormat; chosen != "" && chosen != "wide" {
		if c.printer, err = c.output.ToPrinter(); err != nil {
			return err
		}
	}
	cluster, err := c.connect(c.names...)
	if err != nil {
		return err
	}
	shown, err := c.render(ctx, cluster)
	if err != nil {
		return err
	}
	if err := c.show(shown); err != nil || !c.watch {
		return err
	}
	for pause := refreshEvery; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		began := time.Now()
		next, err := c.render(ctx, cluster)
		// A large cluster is asked less often.
		pause = min(max(refreshEvery, 3*time.Since(began)), time.Minute)
		if err != nil {
			fmt.Fprintf(c.ErrOut, "The last status may be old; trying again: %v\n", err)
			shown = ""
		} else if next != shown {
			shown = next
			if err := c.show(shown); err != nil {
				return err
			}
		}
	}
}

func (c *statusCommand) show(text string) error {
	switch {
	case c.printer != nil:
		_, err := fmt.Fprint(c.Out, text)
		return err
	case c.watch && isTerminal(c.Out):
		fmt.Fprint(c.Out, clearScreen)
	case c.watch:
		text = time.Now().Format(time.DateTime) + "\n" + text + "\n"
	}
	return printText(c.Out, text)
}

func (c *statusCommand) render(ctx context.Context, cluster connection) (string, error) {
	// All are listed, because a named Scaler is shown with the rest of its pipeline.
	scalers, err := survey.Scalers(ctx, cluster, cluster.namespace)
	if err != nil {
		return "", err
	}
	for _, name := range c.names {
		if !slices.ContainsFunc(scalers, func(scaler v1alpha1.Scaler) bool { return scaler.Name == name }) {
			return "", survey.NoSuchScaler(cluster.namespace, name)
		}
	}
	switch {
	case c.printer != nil:
		return c.renderObjects(scalers)
	case len(scalers) == 0:
		return fmt.Sprintf("No Scalers in %s.\n", cluster.where()), nil
	}
	surveyed := survey.Take(ctx, cluster, c.weirNamespace, scalers)
	text := overview.Render(surveyed.Workloads, overview.Options{Names: c.names, Namespaces: c.allNamespaces, Wide: *c.output.OutputFormat == "wide"})
	for _, w := range surveyed.Workloads {
		if message, found := decode.Fault(w); found && (len(c.names) == 0 || slices.Contains(c.names, w.Name)) {
			text += "\n" + message + ".\n"
		}
	}
	if outage, ok := surveyed.Install.Outage(); ok {
		text += "\n" + outage + "\n"
	}
	return text, nil
}

// renderObjects prints as kubectl get does: one object for one name, else a list.
func (c *statusCommand) renderObjects(scalers []v1alpha1.Scaler) (string, error) {
	list := &v1alpha1.ScalerList{Items: []v1alpha1.Scaler{}}
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ScalerList"))
	for _, scaler := range scalers {
		if len(c.names) == 0 || slices.Contains(c.names, scaler.Name) {
			if message, found := decode.Fault(&scaler); found {
				fmt.Fprintf(c.ErrOut, "%s. It is shown without that value.\n", message)
			}
			scaler.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Scaler"))
			list.Items = append(list.Items, scaler)
		}
	}
	var out strings.Builder
	write := func(object runtime.Object) error { return c.printer.PrintObj(object, &out) }
	var err error
	if len(c.names) == 1 || *c.output.OutputFormat == "name" {
		err = meta.EachListItem(list, write)
	} else {
		err = write(list)
	}
	return out.String(), err
}
