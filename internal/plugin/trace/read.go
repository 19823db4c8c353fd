package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-autoscaler/weir/internal/plugin/textfile"
)

// The limits of what Read takes.
const (
	MaxBytes    = 64 << 20
	MaxRowBytes = 64 << 10
	MaxLength   = 31 * 24 * time.Hour
	MaxArrivals = 1_000_000_000 // in one row
)

// row is one line of data.
type row struct {
	line     int
	at       moment
	arrivals float64
}

// Read reads a table with the columns second and arrivals. The trace begins at the earliest row, and a
// second with no row has no arrivals.
//
// It takes the table as spreadsheets and editors save it: UTF-8 or UTF-16, any line ending, commas,
// semicolons, tabs, bars or spaces between cells, a title, comments, empty rows, further columns, and
// rows in any order. The time may also be a minute, or a timestamp. A timestamp's arrivals are spread
// evenly over the table's step: the time between most rows, or else the shortest.
//
// An error names the line and the cause.
func Read(r io.Reader) (Trace, error) { return ReadIn(r, 0) }

// ReadIn is Read for a table whose times, where they are plain numbers, count a unit of at most a
// second, or minutes. With a unit of 0 they count what the header says, or are Unix seconds or milliseconds.
func ReadIn(r io.Reader, unit time.Duration) (Trace, error) {
	text, err := textfile.Read(r, MaxBytes)
	if err != nil {
		return nil, err
	}
	text = blankComments(text)
	layout, err := findLayout(text)
	if err != nil {
		return nil, err
	}
	if unit != 0 {
		layout.timeUnit = timeUnit{length: unit, stated: true}
	}
	rows, err := layout.rows(text)
	if err != nil {
		return nil, err
	}
	return spread(rows)
}

// blankComments keeps each as an empty line, so that errors name the right one.
func blankComments(text string) string {
	var tidy strings.Builder
	tidy.Grow(len(text) + 1)
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \n")
		// A comment has a space after its mark, unlike a spreadsheet's #N/A. A Markdown fence counts as one.
		if start := strings.TrimLeft(line, " "); start != "#" && !strings.HasPrefix(start, "# ") && !strings.HasPrefix(start, "```") {
			tidy.WriteString(line)
		}
		tidy.WriteByte('\n')
	}
	return tidy.String()
}

func (l layout) rows(text string) ([]row, error) {
	var rows []row
	table := newTable(text[l.offset:], l.separator)
	for line := l.linesBefore; ; {
		cells, err := table.next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("line %d: %w", l.linesBefore+malformed.StartLine, malformed.Err)
		}
		if err != nil {
			return nil, fmt.Errorf("after line %d: %w", line, err)
		}
		line = l.linesBefore + table.line()
		if len(cells) == 0 || slices.EqualFunc(cells, l.header, strings.EqualFold) {
			continue
		}
		r, err := l.row(cells)
		if err == nil && len(rows) > 0 {
			err = r.checkAgainst(rows[len(rows)-1], cells[l.timeColumn])
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		if len(rows) > int(MaxLength.Seconds()) {
			return nil, fmt.Errorf("line %d: the trace has more than %d rows: use a part of it", line, int(MaxLength.Seconds()))
		}
		r.line = line
		rows = append(rows, r)
	}
}

// checkAgainst refuses a time that cannot be set against that of the row before.
func (r row) checkAgainst(before row, cell string) error {
	const halfADay = 12 * 60 * 60
	switch {
	case r.at.kind != before.at.kind:
		return fmt.Errorf("the time %.40q is not of the kind used on line %d: write all times alike", cell, before.line)
	case r.at.kind == timeOfDay && math.Abs(r.at.seconds-before.at.seconds) > halfADay:
		return fmt.Errorf("the time %.40q could be on another day than line %d: write it as 2026-01-31 15:04:05", cell, before.line)
	}
	return nil
}

func (l layout) row(cells []string) (row, error) {
	if len(cells) > l.width {
		return row{}, fmt.Errorf("%d cells where %d are expected: remove the extra ones, and any %q inside a number", len(cells), l.width, l.separator)
	}
	if len(cells) <= max(l.timeColumn, l.arrivalsColumn) || cells[l.timeColumn] == "" || cells[l.arrivalsColumn] == "" {
		return row{}, fmt.Errorf("the time or the arrivals are missing: give both, with %q between cells and 0 for no arrivals", l.separator)
	}
	at, err := parseMoment(cells[l.timeColumn], l.timeUnit, l.separator)
	if err != nil {
		return row{}, err
	}
	arrivals, err := parseNumber(cells[l.arrivalsColumn], l.separator)
	if err != nil {
		return row{}, fmt.Errorf("the arrivals %w", err)
	}
	if arrivals < 0 || arrivals > MaxArrivals {
		return row{}, fmt.Errorf("the arrivals %.40q must be from 0 to %d", cells[l.arrivalsColumn], MaxArrivals)
	}
	return row{at: at, arrivals: arrivals}, nil
}
