package trial

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"time"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/weir-autoscaler/weir/internal/plugin/plot"
)

//go:embed report.html
var page string

// Share is the part that was on time. It is rounded down, so that 100% means all.
func (r Row) Share() string { return fmt.Sprintf("%.1f%%", math.Floor(r.OnTime*1000+1e-9)/10) }

func (r Report) maxWait() time.Duration {
	return time.Duration(r.MaxWaitSeconds * float64(time.Second))
}

// Setting says what was simulated.
func (r Report) Setting() string {
	return fmt.Sprintf("%d messages over %s; %s.", r.Messages, time.Duration(r.Seconds)*time.Second, r.Workload)
}

// Legend says what the figures mean.
func (r Report) Legend() []string {
	legend := []string{
		fmt.Sprintf("On time: messages started within %s. Cost: pod-seconds over seconds of work, at best 1. Starts: pods created.", r.maxWait()),
		"The best threshold is chosen in hindsight: the cheapest that is 99% on time, else the most punctual.",
	}
	for _, row := range r.Rows {
		if row.Killed > 0 {
			legend = append(legend, fmt.Sprintf("%s: %d messages were cut short at the end of the grace period, and done again.", row.Name, row.Killed))
		}
	}
	if !r.tuned {
		legend = append(legend, "With its HPA tuned too, a threshold often does much better; --tuned finds that one.")
	}
	return legend
}

func (r Report) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "Scaler %q on %s\n%s\n\n", r.Scaler, r.Load, r.Setting())
	table := printers.GetNewTabWriter(&out)
	fmt.Fprintln(table, "AUTOSCALER\tON TIME\tCOST\tSTARTS\tSETTING")
	for _, row := range r.Rows {
		fmt.Fprintf(table, "%s\t%s\t%.2f\t%d\t%s\n", row.Name, row.Share(), row.Cost, row.Starts, row.Setting)
	}
	_ = table.Flush() // It writes to memory.
	fmt.Fprintf(&out, "\n%s\n", strings.Join(r.Legend(), "\n"))
	if len(r.NotModelled) > 0 {
		fmt.Fprintf(&out, "\nNot modelled:\n  %s\n", strings.Join(r.NotModelled, "\n  "))
	}
	return out.String()
}

// WriteHTML writes a page that needs no other file. It has plots if the trial was recorded.
func (r Report) WriteHTML(out io.Writer) error {
	var runs []plot.Run
	for _, row := range r.Rows {
		runs = append(runs, plot.Run{Name: row.Name, Samples: row.samples})
	}
	return template.Must(template.New("report").Parse(page)).Execute(out, struct {
		Report
		Plot template.HTML
	}{r, template.HTML(plot.SVG(r.maxWait(), runs...))}) //nolint:gosec // plot escapes its text
}
