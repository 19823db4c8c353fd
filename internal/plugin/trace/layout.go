package trace

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// maxTitleLines is how far down the header may be.
const maxTitleLines = 100

var (
	separators = []rune{'\t', ';', ',', '|', ' '}
	// timeUnits says, for each name of the time column, what a plain number in it counts.
	timeUnits = map[string]time.Duration{
		"second": time.Second, "seconds": time.Second, "sec": time.Second, "minute": time.Minute, "minutes": time.Minute,
		"time": time.Second, "timestamp": time.Second, "datetime": time.Second, "date": time.Second,
	}
	arrivalsNames = []string{"arrivals", "arrival", "count", "messages", "requests"}
)

// layout says where in a file the data is.
type layout struct {
	// offset is the bytes before the first row, and linesBefore the lines.
	offset, linesBefore        int
	separator                  rune
	header                     []string
	width                      int
	timeColumn, arrivalsColumn int
	timeUnit                   timeUnit
}

// findLayout looks for the header under any title. A file may also have no header and two columns.
func findLayout(text string) (layout, error) {
	offset, number, firstText := 0, 0, 0
	for line := range strings.Lines(text) {
		if number++; number > maxTitleLines {
			break
		}
		if len(line) > MaxRowBytes {
			return layout{}, fmt.Errorf("line %d: %w", number, errLongRow)
		}
		for _, separator := range separators {
			cells, _ := newTable(line, separator).next() // What is malformed is no header.
			l, found, err := headerLayout(cells)
			if err != nil {
				return layout{}, fmt.Errorf("line %d: %w", number, err)
			}
			// A title such as "Arrivals per second" has the words of a header between its spaces.
			if found && (separator != ' ' || len(cells) == 2) {
				l.offset, l.linesBefore, l.separator = offset+len(line), number, separator
				return l, nil
			}
			if firstText == 0 && isData(cells, separator) {
				return layout{offset: offset, linesBefore: number - 1, separator: separator, width: 2, arrivalsColumn: 1, timeUnit: timeUnit{length: time.Second}}, nil
			}
		}
		if firstText == 0 && strings.TrimSpace(line) != "" {
			firstText = number
		}
		offset += len(line)
	}
	if firstText == 0 && strings.TrimSpace(text) == "" {
		return layout{}, errors.New(`the trace is empty: it needs the header "second,arrivals" and a row for each second`)
	}
	return layout{}, fmt.Errorf(`line %d: no header here or in the first %d lines: name the columns "second" and "arrivals"`, max(1, firstText), maxTitleLines)
}

func headerLayout(cells []string) (l layout, found bool, err error) {
	var times, counts []int
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = strings.ToLower(strings.TrimFunc(cell, func(r rune) bool { return !unicode.IsLetter(r) }))
		if timeUnits[names[i]] != 0 {
			times = append(times, i)
		} else if slices.Contains(arrivalsNames, names[i]) {
			counts = append(counts, i)
		}
	}
	if len(times) == 0 || len(counts) == 0 {
		return layout{}, false, nil
	}
	choose := func(columns []int, name string) (int, error) {
		named := slices.DeleteFunc(slices.Clone(columns), func(i int) bool { return names[i] != name })
		switch {
		case len(columns) == 1:
			return columns[0], nil
		case len(named) == 1:
			return named[0], nil
		}
		return 0, fmt.Errorf("both %.40q and %.40q could be the %s column: remove or rename one", cells[columns[0]], cells[columns[1]], name)
	}
	l = layout{header: slices.Clone(cells), width: len(cells)}
	if l.timeColumn, err = choose(times, "second"); err != nil {
		return layout{}, false, err
	}
	l.timeUnit.length = timeUnits[names[l.timeColumn]]
	l.arrivalsColumn, err = choose(counts, "arrivals")
	return l, err == nil, err
}

func isData(cells []string, separator rune) bool {
	if len(cells) != 2 {
		return false
	}
	_, badTime := parseMoment(cells[0], timeUnit{length: time.Second}, separator)
	if number, err := parseNumber(cells[0], separator); err == nil && number >= 0 {
		badTime = nil // It may only lack its unit, which reading the row will say.
	}
	_, badArrivals := parseNumber(cells[1], separator)
	return badTime == nil && badArrivals == nil
}
