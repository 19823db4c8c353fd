// Command sizing simulates Weir beside thresholds that were tuned in hindsight.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
)

// load is a trace, scaled so that it keeps the benchmark's replicas busy on average.
type load struct {
	name     string
	arrivals trace.Trace
}

func main() {
	folder := flag.String("traces", "", "a folder of second,arrivals files (default: the built-in loads)")
	plotFile := flag.String("plot", "", "draw the first load into this SVG file instead")
	flag.Parse()
	if err := run(*folder, *plotFile); err != nil {
		fmt.Fprintln(os.Stderr, "sizing:", err)
		os.Exit(1)
	}
}

func run(folder, plotFile string) error {
	loads, err := findLoads(folder)
	if err != nil {
		return err
	}
	if plotFile != "" {
		return os.WriteFile(plotFile, []byte(draw(loads[0])), 0o644)
	}
	fmt.Println("Sizing. Each cell is: on time, cost, pod starts. A * marks where Weir loses: to a cheaper run if both are 99% on time, else to a more punctual one.")
	for _, l := range loads {
		compare(l).print(os.Stdout)
	}
	return nil
}

func findLoads(folder string) ([]load, error) {
	if folder == "" {
		return []load{scaled("bursts", trace.Bursts(1)), scaled("drift", trace.Drift(1)), scaled("day", trace.Day(1))}, nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var loads []load
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		if !strings.EqualFold(extension, ".csv") {
			continue
		}
		arrivals, err := trace.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		if arrivals.Total() == 0 {
			return nil, fmt.Errorf("%s has no arrivals", entry.Name())
		}
		loads = append(loads, scaled(strings.TrimSuffix(entry.Name(), extension), arrivals))
	}
	if len(loads) == 0 {
		return nil, fmt.Errorf("%s holds no .csv file", folder)
	}
	return loads, nil
}

func scaled(name string, arrivals trace.Trace) load {
	return load{name, arrivals.Scale(busyReplicas * replicaRate * float64(len(arrivals)) / float64(arrivals.Total()))}
}
