package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
	"github.com/weir-autoscaler/weir/internal/plugin/trial"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// heapTarget has garbage collected early enough for what the readers' limits admit to fit in 512 MB.
const heapTarget = 320 << 20

// timeUnits holds the values of --time-unit.
var timeUnits = map[string]time.Duration{"m": time.Minute, "s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

type simulateCommand struct {
	*session
	setup                     trial.Setup
	file, trace, load, report string
	query                     trial.RangeQuery
	end, timeUnit             string
	length                    time.Duration
	scale                     float64
	output                    format
}

func newSimulateCommand(s *session) *cobra.Command {
	c := &simulateCommand{session: s}
	command := &cobra.Command{
		Use:   "simulate [NAME] -f FILE (--trace FILE | --prometheus URL --query QUERY | --load NAME) --service-time TIME",
		Short: "Try a Scaler on a load, beside the best threshold, with no cluster",
		Example: `  kubectl weir simulate -f scaler.yaml --trace arrivals.csv --service-time 200ms --report report.html
  kubectl weir simulate -f scaler.yaml --service-time 2s \
    --prometheus http://localhost:9090 --query 'sum(rate(jobs_enqueued_total[1m]))'`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, names []string) error { return c.run(command.Context(), names) },
	}
	flags, work := command.Flags(), &c.setup.Workload
	flags.StringVarP(&c.file, "filename", "f", "", "YAML or JSON file with the Scaler, or - for standard input")
	flags.StringVar(&c.trace, "trace", "", "Table with the columns second and arrivals")
	flags.StringVar(&c.timeUnit, "time-unit", "", "What a plain number in the trace's time column counts: m, s, ms, us or ns")
	flags.StringVar(&c.load, "load", "", "Built-in load: "+strings.Join(loadNames(), ", "))
	flags.StringVar(&c.query.URL, "prometheus", "", "URL of a Prometheus to take the load from")
	flags.StringVar(&c.query.Query, "query", "", "PromQL for the messages that arrive each second")
	flags.StringVar(&c.end, "end", "", "End of the query's range, such as 2026-01-31T18:00:00Z; now by default")
	flags.DurationVar(&c.query.Step, "step", 0, "Time between the query's samples; 15s by default, or more for a long range")
	flags.DurationVar(&c.length, "length", 0, "How much of the load to take; by default all of a trace, or 24h of a query")
	flags.Float64Var(&c.scale, "scale", 1, "Multiply the load by this")
	flags.DurationVar(&work.ServiceTime, "service-time", 0, "Mean time that one message takes")
	flags.Float64Var(&work.Noise, "noise", 0.5, "Standard deviation of that time, over its mean")
	flags.IntVar(&work.Concurrency, "concurrency", 1, "Messages that a pod works on at once")
	flags.DurationVar(&work.StartupTime, "startup-time", 10*time.Second, "Time from a pod's creation to Ready")
	flags.Float64Var(&work.StartupNoise, "startup-noise", 0, "Standard deviation of that time, over its mean")
	flags.IntVar(&work.Prefetch, "prefetch", 0, "Messages that a pod takes beyond those that it works on")
	flags.DurationVar(&work.GracePeriod, "grace-period", 0, "The pods' terminationGracePeriodSeconds, such as 30s; by default a pod always finishes")
	flags.DurationVar(&c.setup.WarmUp, "warm-up", 0, "Time at the start of the load that is played but not scored")
	flags.DurationVar(&c.setup.MaxWait, "max-wait", 0, "Wait that counts as on time; by default the Scaler's maxWait, or 30s")
	flags.DurationVar(&c.setup.HPAPeriod, "hpa-period", 15*time.Second, "Time between the HPA's syncs")
	flags.Uint64Var(&c.setup.Seed, "seed", 1, "Seed of the random service times and built-in loads")
	flags.BoolVar(&c.setup.Tuned, "tuned", false, "Also find the best threshold with the HPA's window and minimum tuned; slow")
	flags.StringVar(&c.report, "report", "", "Write an HTML report with plots to this file")
	c.output.addFlag(command)
	offer(command, "load", loadNames()...)
	offer(command, "time-unit", slices.Sorted(maps.Keys(timeUnits))...)
	command.MarkFlagsOneRequired("trace", "load", "prometheus")
	command.MarkFlagsMutuallyExclusive("trace", "load", "prometheus")
	command.MarkFlagsRequiredTogether("prometheus", "query")
	return command
}

func loadNames() (names []string) {
	for _, load := range trace.Loads() {
		names = append(names, load.Name)
	}
	return names
}

func (c *simulateCommand) run(ctx context.Context, names []string) (err error) {
	if err := c.checkFlags(); err != nil {
		return err
	}
	debug.SetMemoryLimit(heapTarget)
	if c.setup.Scaler, err = c.readScaler(names); err != nil {
		return err
	}
	if c.setup.Load, c.setup.LoadName, err = c.readLoad(ctx); err != nil {
		return err
	}
	if c.length > 0 {
		c.setup.Load = c.setup.Load.First(c.length)
	}
	c.setup.Load, c.setup.Record, c.setup.Progress = c.setup.Load.Scale(c.scale), c.report != "", c.progress()
	if err := c.setup.CheckLimits(); err != nil {
		return err
	}
	report, err := trial.Run(c.setup)
	if err != nil {
		return err
	}
	if err := c.output.print(c.Out, report); err != nil || c.report == "" {
		return err
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(c.report, page.Bytes(), 0o644) //nolint:gosec // a report is for others to read
}

func (c *simulateCommand) checkFlags() error {
	within := func(value, lowest, highest float64) bool { return value >= lowest && value <= highest }
	switch work := c.setup.Workload; {
	case c.file == "":
		return errors.New("give the Scaler's file with -f")
	case work.ServiceTime < time.Microsecond || work.ServiceTime > 24*time.Hour:
		return errors.New("give --service-time, the mean time that one message takes, from 1us to 24h")
	case !within(work.Noise, 0, 10) || !within(work.StartupNoise, 0, 10):
		return errors.New("--noise and --startup-noise must be from 0 to 10")
	case work.Prefetch < 0 || work.Prefetch > 100_000:
		return errors.New("--prefetch must be from 0 to 100000")
	case work.Concurrency < 1 || work.Concurrency > 10_000:
		return errors.New("--concurrency must be from 1 to 10000")
	case !within(c.scale, 1e-6, 1000):
		return errors.New("--scale must be from 0.000001 to 1000")
	case min(work.StartupTime, work.GracePeriod, c.setup.MaxWait, c.setup.WarmUp, c.length) < 0 || c.setup.HPAPeriod < time.Second:
		return errors.New("no length of time may be negative, and --hpa-period must be at least 1s")
	case max(work.StartupTime, c.setup.MaxWait, c.setup.HPAPeriod) > trace.MaxLength:
		return fmt.Errorf("--startup-time, --max-wait and --hpa-period must be at most %.0fh", trace.MaxLength.Hours())
	case c.timeUnit != "" && (timeUnits[c.timeUnit] == 0 || c.trace == ""):
		return errors.New("--time-unit goes with --trace, and must be m, s, ms, us or ns")
	case c.report != "" && (sameFile(c.report, c.file) || sameFile(c.report, c.trace)):
		return fmt.Errorf("--report would overwrite %s, which is an input", c.report)
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func (c *simulateCommand) readScaler(names []string) (*v1alpha1.Scaler, error) {
	objects, err := c.readObjects(c.file)
	if err != nil {
		return nil, err
	}
	var chosen []*v1alpha1.Scaler
	var all []string
	for _, object := range objects {
		if object.Kind != "Scaler" || object.Group() != v1alpha1.GroupVersion.Group {
			continue
		}
		scaler := &v1alpha1.Scaler{}
		unknown, err := object.Decode(scaler)
		if err != nil {
			return nil, err
		}
		if all = append(all, scaler.Name); len(names) > 0 && names[0] != scaler.Name || len(chosen) > 1 {
			continue
		}
		if unknown = slices.DeleteFunc(unknown, func(field string) bool { return strings.HasPrefix(field, "status.") }); len(unknown) > 0 {
			return nil, fmt.Errorf("%s: a Scaler has no field %q: check its spelling and indentation", object.Origin, unknown[0])
		}
		chosen = append(chosen, scaler)
	}
	switch {
	case len(all) == 0:
		return nil, fmt.Errorf("%s holds no Scaler of %s (its first object is %.60q of %.60q); kubectl weir import makes one from a ScaledObject",
			c.file, v1alpha1.GroupVersion, objects[0].Kind, objects[0].APIVersion)
	case len(chosen) != 1:
		return nil, fmt.Errorf("%s holds the Scalers %.63q: name one that it holds once", c.file, all[:min(len(all), 50)])
	}
	return chosen[0], nil
}

func (c *simulateCommand) readLoad(ctx context.Context) (load trace.Trace, name string, err error) {
	if c.trace != "" {
		load, err = trace.ReadFileIn(c.trace, timeUnits[c.timeUnit])
		return load, filepath.Base(c.trace), err
	}
	if c.query.URL != "" {
		c.query.End, c.query.Length = time.Now(), cmp.Or(c.length, 24*time.Hour)
		if c.end != "" {
			if c.query.End, err = time.Parse(time.RFC3339, c.end); err != nil {
				return nil, "", errors.New("--end must be a time with its zone, such as 2026-01-31T18:00:00Z")
			}
		}
		load, err = c.query.Load(ctx)
		return load, c.query.Query, err
	}
	for _, builtIn := range trace.Loads() {
		if builtIn.Name == c.load {
			return builtIn.Generate(c.setup.Seed), fmt.Sprintf("the built-in load %q", c.load), nil
		}
	}
	return nil, "", fmt.Errorf("--load must be one of %s", strings.Join(loadNames(), ", "))
}

// progress rewrites one line on a terminal, and elsewhere prints a line for each quarter.
func (c *simulateCommand) progress() func(task string, share float64) {
	step, ending := 25, "\n"
	if isTerminal(c.ErrOut) {
		step, ending = 1, "\x1b[K\r"
	}
	var last string
	return func(task string, share float64) {
		line := fmt.Sprintf("%s: %d%%", task, int(100*share)/step*step)
		if share == 1 && step == 1 {
			line = ""
		}
		if line != last {
			last = line
			fmt.Fprint(c.ErrOut, line, ending)
		}
	}
}
