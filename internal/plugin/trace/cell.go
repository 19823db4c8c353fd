package trace

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// timeKind is a way to write a time. One trace uses one.
type timeKind int

const (
	countedSeconds timeKind = iota
	countedMinutes
	timeOfDay
	timestamp
)

// moment is a time in seconds from any origin.
type moment struct {
	kind    timeKind
	seconds float64
}

// The plain numbers that are read as Unix time with no unit given. Others that are as large
// could be in several units, or be a date such as 20260131150405.
const (
	firstUnixSecond, lastUnixSecond           = 1e8, 1e10
	firstUnixMillisecond, lastUnixMillisecond = 5e11, 1e13
)

// timeUnit is what a plain number in the time column counts.
type timeUnit struct {
	length time.Duration
	// stated is set where the user gave the unit, which then holds for numbers of any size.
	stated bool
}

var (
	timestampLayouts = []string{
		"2006-1-2 15:04:05Z07:00", "2006-1-2 15:04:05Z0700", "2006-1-2 15:04:05Z07", "2006-1-2 15:04:05 Z07:00", "2006-1-2 15:04:05 Z0700",
		"2006-1-2 15:04:05 UTC", "2006-1-2 15:04:05", "2006-1-2 15:04Z07:00", "2006-1-2 15:04", "2006-1-2 3:04:05 PM", "2006-1-2",
		"2.1.2006 15:04:05", "2.1.2006 15:04", "2 Jan 2006 15:04:05", "Jan 2, 2006 15:04:05",
	}
	dayOrMonthFirst = regexp.MustCompile(`^\d{1,2}[/-]\d{1,2}[/-]\d{2,4}\b`)

	plainNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	// oneGroup could be thousands or a fraction.
	oneGroup    = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	commaGroups = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	pointGroups = regexp.MustCompile(`^[1-9]\d{0,2}(\.\d{3})+(,\d+)?$`)
	spaceGroups = regexp.MustCompile(`^[1-9]\d{0,2}([\p{Zs}'’]\d{3})+([.,]\d+)?$`)
	groupSpace  = regexp.MustCompile(`[\p{Zs}'’]`)
)

func (u timeUnit) moment(number float64, cell string) (moment, error) {
	switch unix := math.Abs(number) >= firstUnixSecond; {
	case u.stated && (unix || u.length < time.Second):
		return moment{timestamp, number * u.length.Seconds()}, nil
	case number >= firstUnixMillisecond && number < lastUnixMillisecond:
		return moment{timestamp, number / 1000}, nil
	case number >= lastUnixSecond:
		return moment{}, fmt.Errorf("the time %.40q is no Unix time in seconds or milliseconds, and could be in microseconds or nanoseconds, or be a date: "+
			"give its unit with --time-unit (us or ns), or write it as 2026-01-31 15:04:05", cell)
	case number >= firstUnixSecond:
		return moment{timestamp, number}, nil
	case number != math.Trunc(number) && !u.stated:
		return moment{}, fmt.Errorf("the time %.40q is not a whole number: if it is a spreadsheet's date, format it as 2026-01-31 15:04:05; otherwise give --time-unit", cell)
	case u.length == time.Minute:
		return moment{countedMinutes, number * u.length.Seconds()}, nil
	}
	return moment{countedSeconds, number}, nil
}

func parseMoment(cell string, unit timeUnit, separator rune) (moment, error) {
	number, notNumber := parseNumber(cell, separator)
	if notNumber == nil {
		return unit.moment(number, cell)
	}
	if at, err := time.Parse(time.TimeOnly, cell); err == nil {
		return moment{timeOfDay, float64(at.UnixMilli()) / 1000}, nil
	}
	normal := strings.ReplaceAll(strings.ToUpper(cell), "/", "-")
	if date, rest, ok := strings.Cut(normal, "T"); ok && !strings.Contains(date, " ") {
		normal = date + " " + rest
	}
	for _, layout := range timestampLayouts {
		if at, err := time.Parse(layout, normal); err == nil {
			return moment{timestamp, float64(at.UnixMilli()) / 1000}, nil
		}
	}
	switch {
	case dayOrMonthFirst.MatchString(cell):
		return moment{}, fmt.Errorf("the time %.40q could have the day or the month first: write it as 2026-01-31 15:04:05", cell)
	case oneGroup.MatchString(cell):
		return moment{}, fmt.Errorf("the time %w", notNumber)
	}
	return moment{}, fmt.Errorf("the time %.40q is neither a number nor a timestamp such as 2026-01-31 15:04:05", cell)
}

// parseNumber reads a number with a decimal point or comma, and with or without marks between thousands.
func parseNumber(cell string, separator rune) (float64, error) {
	text := cell
	switch {
	case !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' }):
	case oneGroup.MatchString(text) && separator != ',':
		return 0, fmt.Errorf("%q could be thousands or a fraction: write it with no mark between thousands, or with fewer decimals", cell)
	case oneGroup.MatchString(text), commaGroups.MatchString(text):
		// Where commas part the cells, the decimal mark is a point.
		text = strings.ReplaceAll(text, ",", "")
	case pointGroups.MatchString(text):
		text = strings.ReplaceAll(text, ".", "")
	case spaceGroups.MatchString(text):
		text = groupSpace.ReplaceAllString(text, "")
	}
	text = strings.Replace(text, ",", ".", 1)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || !plainNumber.MatchString(text) {
		return 0, fmt.Errorf("%.40q must be a number, such as 12", cell)
	}
	return number, nil
}
