// Command real replays loads on the real control plane, and simulates the same beside it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	"github.com/weir-autoscaler/weir/pkg/simulate"
	"github.com/weir-autoscaler/weir/test/cluster"
	"github.com/weir-autoscaler/weir/test/replay"
)

func main() {
	options := replay.Options{Name: replay.Name, ServiceTime: 200 * time.Millisecond, Startup: 10 * time.Second, MaxReplicas: 100, MaxWait: 30 * time.Second}
	path := flag.String("trace", "", "a second,arrivals file (default: a built-in load)")
	kinds := flag.Bool("kinds", false, "replay three kinds of workload side by side: a slow start, no counters and batches")
	flag.DurationVar(&options.Length, "length", 15*time.Minute, "how much of the trace to send")
	flag.Float64Var(&options.Scale, "scale", 10, "messages for each arrival")
	flag.StringVar(&options.Dir, "logs", "", "a folder in which to keep the cluster's logs")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *path, *kinds, options)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "real:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, path string, kinds bool, options replay.Options) error {
	var err error
	switch {
	case path != "":
		if options.Trace, err = trace.ReadFile(path); err != nil {
			return err
		}
	case kinds:
		options.Trace = trace.Drift(1)
	default:
		options.Trace = trace.Bursts(1)
	}
	if _, err := options.Load(); err != nil {
		return err
	}
	replays := []replay.Options{options}
	if kinds {
		replays = threeKinds(options)
	}

	c, err := cluster.StartWithWeir(ctx, cluster.Options{Dir: options.Dir}, cluster.WeirOptions{})
	if err != nil {
		return err
	}
	defer c.Stop()
	measured := make([]replay.Result, len(replays))
	running, ctx := errgroup.WithContext(ctx)
	for i, o := range replays {
		o.OnSample = func(s replay.Sample) {
			if s.Second%30 == 0 {
				fmt.Printf("%s, %4d s: %d waiting, %d desired (%s), %d ready\n", o.Name, s.Second, s.Waiting, s.Desired, s.Reason, s.Ready)
			}
		}
		running.Go(func() (err error) {
			measured[i], err = replay.RunOn(ctx, c, o)
			return err
		})
	}
	if err := running.Wait(); err != nil {
		return err
	}
	for i, o := range replays {
		if err := compare(o, measured[i]); err != nil {
			return err
		}
	}
	return nil
}

// threeKinds shortens three rows of the matrix. Their messages take a second, so that a small machine keeps up.
func threeKinds(o replay.Options) []replay.Options {
	const busyReplicas = 10
	o.Trace, o.ServiceTime, o.WarmUp = o.Trace.First(o.Length), time.Second, (o.Length / 3).Truncate(time.Second)
	o.Scale = busyReplicas * float64(len(o.Trace)) / float64(o.Trace.Total())
	slow, list, batches := o, o, o
	slow.Name, slow.Startup = "slow-start", time.Minute
	list.Name, list.OnList = "no-counters", true

	const period, lead = 3 * time.Minute, 5 * time.Second
	batches.Name, batches.Startup, batches.MaxWait, batches.Scale = "batches", 45*time.Second, 45*time.Second, 1
	batches.Trace, batches.WarmUp = slices.Concat(make(trace.Trace, lead/time.Second), trace.Batches(1, o.Length-period/2, period)), 5*period/2+20*time.Second
	return []replay.Options{slow, list, batches}
}

func compare(o replay.Options, measured replay.Result) error {
	arrivals, err := o.Load()
	if err != nil {
		return err
	}
	source := v1alpha1.Source{Name: "main", Policy: v1alpha1.Policy{Deadline: &v1alpha1.DeadlinePolicy{MaxWait: v1alpha1.NewDuration(o.MaxWait)}}}
	simulated := simulate.Run(simulate.Scenario{Arrivals: arrivals, MaxWait: o.MaxWait, WarmUp: o.WarmUp, Seed: 1, Stages: []simulate.Stage{{
		Workload: simulate.Workload{ServiceTime: o.ServiceTime, StartupTime: o.Startup, Broker: simulate.Broker{NoCounters: o.OnList, NoInFlight: o.OnList}},
		Scaler:   &v1alpha1.Scaler{Spec: v1alpha1.ScalerSpec{MaxReplicas: o.MaxReplicas, Sources: []v1alpha1.Source{source}}},
	}}})[0]

	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(w, "\n%s, %d messages\tOn time\tCost\tStarts\n", o.Name, measured.Messages)
	fmt.Fprintf(w, "Real control plane\t%.2f%%\t%.2f\t%d\n", 100*measured.OnTime, measured.Cost, measured.Starts)
	fmt.Fprintf(w, "Simulator\t%.2f%%\t%.2f\t%d\n", 100*simulated.OnTime(), simulated.Cost(), simulated.Starts)
	fmt.Fprintf(w, "Difference\t%+.2f points\t%+.1f%%\t%+d\n", 100*(simulated.OnTime()-measured.OnTime), 100*(simulated.Cost()/measured.Cost-1), simulated.Starts-measured.Starts)
	if err := w.Flush(); err != nil {
		return err
	}
	fmt.Printf("The longest wait was %s, and sending lagged by at most %s.\n", measured.LongestWait.Round(100*time.Millisecond), measured.SendLag.Round(time.Millisecond))
	return nil
}
