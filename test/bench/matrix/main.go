// Command matrix simulates Weir on many kinds of workload, each beside the best threshold for it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
	"github.com/weir-autoscaler/weir/pkg/simulate"
)

type options struct {
	folder, only string
	seed         uint64
	skip         time.Duration
	baselines    bool
}

func main() {
	var o options
	flag.StringVar(&o.folder, "traces", "", "a folder with nasa-week.csv and azure-llm-code.csv (default: built-in loads)")
	flag.StringVar(&o.only, "run", "", "a regular expression for the rows to run")
	flag.Uint64Var(&o.seed, "seed", 1, "the seed of service times and built-in loads")
	flag.DurationVar(&o.skip, "skip", 0, "how much of the long trace to leave out at its start")
	flag.BoolVar(&o.baselines, "baselines", true, "search for each row's best threshold, which takes most of the time")
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "matrix:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	only, err := regexp.Compile(o.only)
	if err != nil {
		return err
	}
	days, err := readOr(o.folder, "nasa-week.csv", slices.Concat(trace.Day(o.seed), trace.Day(o.seed+1)))
	if err != nil {
		return err
	}
	bursts, err := readOr(o.folder, "azure-llm-code.csv", trace.Bursts(o.seed))
	if err != nil {
		return err
	}
	if days = days[len(days.First(o.skip)):]; days.Length() < 14*time.Hour || days.First(14*time.Hour).Total() == 0 || bursts.Total() == 0 {
		return errors.New("the long trace needs at least 14 hours after -skip, and both need arrivals")
	}
	chosen := slices.DeleteFunc(rows(days, bursts, o.seed), func(r row) bool { return !only.MatchString(r.name) })

	weir, baselines := make([]simulate.Result, len(chosen)), make([]simulate.Outcome, len(chosen))
	baselineAt := func(i int) int {
		if shared := slices.IndexFunc(chosen, func(r row) bool { return r.name == chosen[i].baselineOf }); shared >= 0 {
			return shared
		}
		return i
	}
	var running errgroup.Group
	running.SetLimit(runtime.GOMAXPROCS(0))
	for i, r := range chosen {
		running.Go(func() error {
			if weir[i] = r.underWeir(); o.baselines && baselineAt(i) == i {
				baselines[i] = simulate.SearchThreshold(r.scenario(simulate.Stage{}), r.maxReplicas)
			}
			return nil
		})
	}
	if err := running.Wait(); err != nil {
		return err
	}

	fmt.Println("\nKinds of workload. Each cell is: on time, cost, pod starts. A * marks where Weir loses.")
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "Workload\tWeir\tDeadlineMet while late, on time\tThreshold tuned in hindsight\tIts setting")
	for i, r := range chosen {
		fmt.Fprintf(w, "%s\t%s\t%s, %s", r.name, cell(weir[i]),
			share(weir[i].LateSecondsClaimed, weir[i].LateSeconds), share(weir[i].OnTimeSecondsClaimed, weir[i].OnTimeSeconds))
		if best := baselines[baselineAt(i)]; o.baselines {
			mark := ""
			if best.Result.Beats(weir[i]) {
				mark = " *"
			}
			fmt.Fprintf(w, "\t%s%s\t%.3g a replica, window %.0fs, min %d", cell(best.Result), mark, best.Threshold.PerReplica, best.Threshold.Window.Seconds(), best.Threshold.MinReplicas)
		}
		fmt.Fprintln(w)
	}
	return w.Flush()
}

// readOr reads a trace from the folder, and says so if it takes the built-in load instead.
func readOr(folder, name string, builtIn trace.Trace) (trace.Trace, error) {
	path := filepath.Join(folder, name)
	if _, err := os.Stat(path); folder == "" || errors.Is(err, fs.ErrNotExist) {
		fmt.Printf("A built-in load stands in for %s.\n", name)
		return builtIn, nil
	}
	return trace.ReadFile(path)
}

// cell rounds the share on time down, so that 100% means every message.
func cell(r simulate.Result) string {
	return fmt.Sprintf("%.1f%%, %.2f, %d", math.Floor(1000*r.OnTime())/10, r.Cost(), r.Starts)
}

func share(part, whole int) string {
	if whole == 0 {
		return "never late"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole))
}
