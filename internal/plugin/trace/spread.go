package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// spread turns rows into arrivals per second.
func spread(rows []row) (Trace, error) {
	if len(rows) == 0 {
		return nil, errors.New("the trace has a header and no rows")
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.at.seconds, b.at.seconds) })
	first, last := rows[0], rows[len(rows)-1]
	gaps := make([]float64, 0, len(rows))
	for i, r := range rows[1:] {
		gap := r.at.seconds - rows[i].at.seconds
		if gap == 0 {
			return nil, fmt.Errorf("line %d: the same time as line %d: give each time one row, with its seconds", r.line, rows[i].line)
		}
		gaps = append(gaps, max(1, math.Round(gap)))
	}

	step := 1.0
	switch {
	case first.at.kind == countedMinutes:
		step = time.Minute.Seconds()
	case first.at.kind != countedSeconds && len(rows) > 1:
		step = stepOf(gaps)
	}
	// The millisecond makes up for rounding in the fraction of a large timestamp.
	secondOf := func(r row) float64 { return math.Floor(r.at.seconds - first.at.seconds + 0.001) }
	if length := secondOf(last) + step; math.IsNaN(length) || length > MaxLength.Seconds() {
		return nil, fmt.Errorf("line %d: the trace would last more than %.0f days from line %d: check both times and their unit, or use a part of it",
			last.line, MaxLength.Hours()/24, first.line)
	}
	amounts := make([]float64, int(secondOf(last)+step))
	for _, r := range rows {
		for i := range int(step) {
			amounts[int(secondOf(r))+i] += r.arrivals / step
		}
	}
	return whole(amounts), nil
}

// stepOf is the gap that most rows share, so that one stray row does not turn minutes into
// seconds. Where they share none, rows were left out, and it is the shortest.
func stepOf(gaps []float64) float64 {
	slices.Sort(gaps)
	median := gaps[len(gaps)/2]
	if last := slices.Index(gaps, median) + len(gaps)/2; last < len(gaps) && gaps[last] == median {
		return median
	}
	return gaps[0]
}
