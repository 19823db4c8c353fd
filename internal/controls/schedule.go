package controls

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // the image has no zone files

	"github.com/robfig/cron/v3"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// scheduleWindow is a parsed schedule. It is open from each start to the next end,
// which is worked out from the clock alone, so a restart changes nothing.
//
// Cron lines are matched against wall time, held in UTC values, where every day has
// 24 hours. Only wallAt and instantOf know about daylight saving.
type scheduleWindow struct {
	start, end cronLine
	zone       *time.Location
}

func parseSchedule(schedule *v1alpha1.Schedule) (w scheduleWindow, err error) {
	if w.zone, err = loadZone(schedule.TimeZone); err != nil {
		return w, fmt.Errorf("schedule %q: %w", schedule.Name, err)
	}
	if w.start, err = parseCronLine(schedule.Start); err != nil {
		return w, fmt.Errorf("schedule %q: start %q: %w", schedule.Name, schedule.Start, err)
	}
	if w.end, err = parseCronLine(schedule.End); err != nil {
		return w, fmt.Errorf("schedule %q: end %q: %w", schedule.Name, schedule.End, err)
	}
	return w, nil
}

// openAt lets a start win a tie, so that one window can begin as another ends.
func (w scheduleWindow) openAt(now time.Time) bool {
	wall := w.wallAt(now)
	return !w.start.atOrBefore(wall).Before(w.end.atOrBefore(wall))
}

// nextEdge is the first moment after now at which the window may open or close.
func (w scheduleWindow) nextEdge(now time.Time) time.Time {
	line := w.start
	if w.openAt(now) {
		line = w.end
	}
	return w.instantOf(line.after(w.wallAt(now)), now)
}

// hourly windows are about elapsed time, and so run in a repeated hour too.
func (w scheduleWindow) hourly() bool { return w.start.everyHour() && w.end.everyHour() }

// wallAt is the latest time that the zone's clocks have shown. It stands still
// through a repeated hour, so that a window neither reopens nor closes twice.
func (w scheduleWindow) wallAt(now time.Time) time.Time {
	local := now.In(w.zone)
	wall := wallTime(local)
	if changed, _ := local.ZoneBounds(); !changed.IsZero() && !w.hourly() {
		if before := wallTime(changed.Add(-time.Second)); before.After(wall) {
			return before
		}
	}
	return wall
}

// instantOf is the first moment from now on at which the clocks show wall, or jump past it.
func (w scheduleWindow) instantOf(wall, now time.Time) time.Time {
	for from := now.In(w.zone); ; {
		instant := from.Add(max(wall.Sub(wallTime(from)), 0))
		_, change := from.ZoneBounds()
		if !change.After(from) || instant.Before(change) {
			return instant
		}
		if w.hourly() {
			return change
		}
		from = change
	}
}

func wallTime(local time.Time) time.Time {
	_, offset := local.Zone()
	return local.UTC().Add(time.Duration(offset) * time.Second)
}

// zones spares a file read for each schedule each second. Only real zones get in.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	// Local would mean one thing to the adapter and another to the controller.
	if fs.ValidPath(name) && !strings.HasPrefix(strings.ToLower(name), "local") {
		if zone, err := time.LoadLocation(name); err == nil {
			zones.Store(name, zone)
			return zone, nil
		}
	}
	return nil, fmt.Errorf("unknown time zone %q; use an IANA name such as \"Europe/Berlin\"", name)
}

// cronLine searches a parsed line in both directions; the library looks only forwards.
type cronLine struct{ *cron.SpecSchedule }

const (
	minutesPerDay = 24 * 60
	// longestCronGap is the days from one 29 February to the next, at worst.
	longestCronGap = 8 * 366
	// cronStar is the bit with which the library marks a field written as "*".
	cronStar = 1 << 63
)

func parseCronLine(text string) (cronLine, error) {
	if strings.Contains(text, "TZ=") {
		return cronLine{}, errors.New("put the zone in timeZone, not in the cron line")
	}
	if len(strings.Fields(text)) != 5 {
		return cronLine{}, errors.New(`a cron line has five fields (minute, hour, day of month, month, day of week), such as "0 8 * * 1-5"`)
	}
	parsed, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(text)
	if err != nil {
		return cronLine{}, fmt.Errorf("%w; correct the cron line", err)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	line := cronLine{spec}
	// A leap year has every date and, in each month, every weekday.
	leapYear := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)
	if !ok || spec.Minute == 0 || spec.Hour == 0 || line.after(leapYear).IsZero() {
		return cronLine{}, errors.New("it never fires; name a date and time that exist")
	}
	return line, nil
}

func (c cronLine) atOrBefore(wall time.Time) time.Time { return c.search(wall, -1) }

func (c cronLine) after(wall time.Time) time.Time { return c.search(wall.Add(time.Minute), 1) }

// search returns the firing nearest to wall's minute in one direction, or the zero time.
func (c cronLine) search(wall time.Time, step int) time.Time {
	day, minute := wall.Truncate(24*time.Hour), wall.Hour()*60+wall.Minute()
	for range longestCronGap {
		if c.firesOn(day) {
			for ; minute >= 0 && minute < minutesPerDay; minute += step {
				if c.Hour&(1<<(minute/60)) != 0 && c.Minute&(1<<(minute%60)) != 0 {
					return day.Add(time.Duration(minute) * time.Minute)
				}
			}
		}
		day, minute = day.Add(time.Duration(step)*24*time.Hour), 0
		if step < 0 {
			minute = minutesPerDay - 1
		}
	}
	return time.Time{}
}

// firesOn follows cron's rule that when both day fields are restricted, either will do.
func (c cronLine) firesOn(day time.Time) bool {
	_, month, date := day.Date()
	if c.Month&(1<<month) == 0 {
		return false
	}
	byDate, byWeekday := c.Dom&(1<<date) != 0, c.Dow&(1<<day.Weekday()) != 0
	if (c.Dom|c.Dow)&cronStar != 0 {
		return byDate && byWeekday
	}
	return byDate || byWeekday
}

func (c cronLine) everyHour() bool {
	const allHours = 1<<24 - 1
	return c.Hour&allHours == allHours
}
