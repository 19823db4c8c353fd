// Package plot draws a simulated run as SVG. It may import pkg/simulate.
package plot

import (
	"fmt"
	"html"
	"math"
	"strings"
	"time"

	"github.com/weir-autoscaler/weir/pkg/simulate"
)

const (
	width, left, right = 900, 56, 24
	panelHeight, gap   = 130, 44
	// mostPoints is about one for each pixel.
	mostPoints = width - left - right
)

var colours = []string{"#0072b2", "#d55e00", "#009e73"}

// Run is a recorded run and the name that it has in the legend.
type Run struct {
	Name    string
	Samples []simulate.Sample
}

// SVG draws the first run's arrivals, and each run's pods and waits, on one time axis.
// Where a point stands for several seconds it shows the highest.
func SVG(maxWait time.Duration, runs ...Run) string {
	c := canvas{}
	for _, run := range runs {
		c.seconds = max(c.seconds, len(run.Samples))
	}
	height := 3*(panelHeight+gap) + 36
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" role="img">`, width, height)
	c.printf(`<title>Arrivals, pods and waits over time</title><rect width="%d" height="%d" fill="#fff"/>`, width, height)
	if c.seconds > 0 {
		c.panel("Arrivals a second", runs[:1], []string{"#555"}, 0, func(s simulate.Sample) float64 { return float64(s.Arrived) })
		c.panel("Pods", runs, colours, 0, func(s simulate.Sample) float64 { return float64(s.Pods) })
		c.panel("Longest wait in seconds (dashed: maxWait)", runs, colours, maxWait.Seconds(), func(s simulate.Sample) float64 { return s.LongestWait.Seconds() })
		c.timeAxis()
	}
	for i, run := range runs {
		c.printf(`<text x="%d" y="%d" text-anchor="end" fill="%s">%s</text>`, width-right, 16+14*i, colours[i%len(colours)], html.EscapeString(run.Name))
	}
	c.printf("</svg>")
	return c.out.String()
}

type canvas struct {
	out     strings.Builder
	seconds int
	// bottom is where the last panel ended.
	bottom int
}

func (c *canvas) printf(format string, values ...any) { fmt.Fprintf(&c.out, format+"\n", values...) }

func (c *canvas) x(second int) float64 {
	return left + float64(second)/float64(c.seconds)*mostPoints
}

func (c *canvas) panel(title string, runs []Run, colours []string, mark float64, value func(simulate.Sample) float64) {
	c.bottom += gap + panelHeight
	highest := max(mark, 1)
	for _, run := range runs {
		for _, sample := range run.Samples {
			highest = max(highest, value(sample))
		}
	}
	step := roundStep(highest / 4)
	highest = math.Ceil(highest/step) * step
	y := func(v float64) float64 { return float64(c.bottom) - v/highest*panelHeight }

	c.printf(`<text x="%d" y="%d" font-weight="bold">%s</text>`, left, c.bottom-panelHeight-10, title)
	for v := 0.0; v <= highest; v += step {
		c.printf(`<path d="M%d %.0fH%d" stroke="#ddd"/><text x="%d" y="%.0f" text-anchor="end">%.0f</text>`, left, y(v), width-right, left-6, y(v)+4, v)
	}
	if mark > 0 {
		c.printf(`<path d="M%d %.0fH%d" stroke="#000" stroke-dasharray="5 4"/>`, left, y(mark), width-right)
	}
	stride := (c.seconds + mostPoints - 1) / mostPoints
	// The first run is drawn last, so that it lies on top.
	for i := len(runs) - 1; i >= 0; i-- {
		var points strings.Builder
		for from, samples := 0, runs[i].Samples; from < len(samples); from += stride {
			var peak float64
			for _, sample := range samples[from:min(from+stride, len(samples))] {
				peak = max(peak, value(sample))
			}
			fmt.Fprintf(&points, "%.0f,%.0f ", c.x(from), y(peak))
		}
		c.printf(`<polyline fill="none" stroke="%s" stroke-width="1.2" points="%s"/>`, colours[i%len(colours)], points.String())
	}
}

func (c *canvas) timeAxis() {
	unit, name := 60, "min"
	if c.seconds > 4*3600 {
		unit, name = 3600, "h"
	}
	step := unit * int(roundStep(float64(c.seconds)/float64(unit)/10))
	for second := 0; second <= c.seconds; second += step {
		c.printf(`<text x="%.0f" y="%d" text-anchor="middle">%d %s</text>`, c.x(second), c.bottom+18, second/unit, name)
	}
}

// roundStep is the least of 1, 2, 5, 10, 20... that reaches least.
func roundStep(least float64) float64 {
	for power := 1.0; ; power *= 10 {
		for _, digit := range []float64{1, 2, 5} {
			if digit*power >= least {
				return digit * power
			}
		}
	}
}
