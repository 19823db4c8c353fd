package controls

import (
	"math/rand"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

func mustInstant(t *testing.T, text string) time.Time {
	t.Helper()
	instant, err := time.Parse("2006-01-02 15:04Z07", text)
	if err != nil {
		t.Fatal(err)
	}
	return instant
}

func scheduledSpec(start, end, zone string) *v1alpha1.ScalerSpec {
	return &v1alpha1.ScalerSpec{MaxReplicas: 10, Schedules: []v1alpha1.Schedule{
		{Name: "busy", Start: start, End: end, TimeZone: zone, MinReplicas: new(int32(5))},
	}}
}

func TestScheduleEdges(t *testing.T) {
	// Each case is closed at from, and then opens and closes in turn at each edge.
	for _, c := range []struct {
		name, start, end, zone, from string
		edges                        []string
	}{
		{"weekdays, with an end that also fires at weekends", "0 8 * * 1-5", "0 18 * * *", "", "2026-01-02 00:00Z",
			[]string{"2026-01-02 08:00Z", "2026-01-02 18:00Z", "2026-01-05 08:00Z"}},
		{"over midnight and new year", "0 22 * * *", "0 6 * * *", "Asia/Tokyo", "2025-12-31 12:00+09",
			[]string{"2025-12-31 22:00+09", "2026-01-01 06:00+09"}},
		{"follows the clocks forward", "0 22 * * *", "0 6 * * *", "Europe/Berlin", "2026-03-28 12:00+01",
			[]string{"2026-03-28 22:00+01", "2026-03-29 06:00+02"}},
		{"a start in the skipped hour opens as the clocks jump", "30 2 * * *", "0 5 * * *", "Europe/Berlin", "2026-03-29 00:00+01",
			[]string{"2026-03-29 03:00+02", "2026-03-29 05:00+02"}},
		{"an end in the skipped hour closes as the clocks jump", "0 1 * * *", "30 2 * * *", "America/New_York", "2026-03-08 00:00-05",
			[]string{"2026-03-08 01:00-05", "2026-03-08 03:00-04"}},
		{"a window in the repeated hour opens once", "15 2 * * *", "45 2 * * *", "Europe/Berlin", "2026-10-25 00:00+02",
			[]string{"2026-10-25 02:15+02", "2026-10-25 02:45+02", "2026-10-26 02:15+01"}},
		{"a start in the repeated hour stays open through it", "30 2 * * *", "0 4 * * *", "Europe/Berlin", "2026-10-25 00:00+02",
			[]string{"2026-10-25 02:30+02", "2026-10-25 04:00+01"}},
		{"an hourly window runs in both repeats", "0 * * * *", "30 * * * *", "Europe/Berlin", "2026-10-25 01:45+02",
			[]string{"2026-10-25 02:00+02", "2026-10-25 02:30+02", "2026-10-25 02:00+01", "2026-10-25 02:30+01"}},
		{"a skipped midnight", "0 0 * * *", "0 6 * * *", "America/Santiago", "2025-09-06 12:00-04",
			[]string{"2025-09-07 01:00-03", "2025-09-07 06:00-03"}},
		{"a start wins a tie", "0 0 * * 1-5", "0 0 * * *", "UTC", "2026-01-04 12:00Z",
			[]string{"2026-01-05 00:00Z"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			spec, now := scheduledSpec(c.start, c.end, c.zone), mustInstant(t, c.from)
			expectOpen := func(at time.Time, open bool) {
				t.Helper()
				if bounds, err := BoundsAt(spec, at); err != nil || (bounds.Min == 5) != open {
					t.Fatalf("at %s: %+v, %v; want open = %t", at, bounds, err, open)
				}
			}
			for i, text := range c.edges {
				edge := mustInstant(t, text)
				for ; now.Before(edge); now = now.Add(time.Minute) {
					expectOpen(now, i%2 == 1)
					if next, _ := NextBoundsChange(spec, now).Get(); !next.Equal(edge) {
						t.Fatalf("at %s the next change is %s, want %s", now, next, edge)
					}
				}
				expectOpen(edge.Add(-time.Millisecond), i%2 == 1)
				expectOpen(edge, i%2 == 0)
			}
		})
	}
}

func TestCronSearchAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for _, text := range []string{"* * * * *", "*/7 3-5 * * *", "0 0 29 2 *", "59 23 31 * *", "0 9 13 * fri", "5 4 */2 jan,jul 0"} {
		line, err := parseCronLine(text)
		if err != nil {
			t.Fatal(err)
		}
		library, _ := cron.ParseStandard(text)
		for range 100 {
			now := time.Unix(1_700_000_000+random.Int63n(300_000_000), 0).UTC()
			next, last := library.Next(now), line.atOrBefore(now)
			if !line.after(now).Equal(next) || !library.Next(last).Equal(next) || !library.Next(last.Add(-time.Second)).Equal(last) {
				t.Fatalf("%q at %s: last %s, next %s; the library's next is %s", text, now, last, line.after(now), next)
			}
		}
	}
}

func TestBoundsOfOpenSchedules(t *testing.T) {
	open := func(name string, lowest, highest *int32) v1alpha1.Schedule {
		return v1alpha1.Schedule{Name: name, Start: "0 8 * * *", End: "0 18 * * *", MinReplicas: lowest, MaxReplicas: highest}
	}
	n := func(n int32) *int32 { return &n }
	type schedules = []v1alpha1.Schedule
	for name, c := range map[string]struct {
		schedules schedules
		want      Bounds
	}{
		"none":                            {nil, Bounds{Min: 2, Max: 10}},
		"a lower minimum":                 {schedules{open("a", n(0), nil)}, Bounds{0, 10, "a", ""}},
		"the spec's maximum caps":         {schedules{open("a", n(20), nil)}, Bounds{10, 10, "a", ""}},
		"unless it is raised too":         {schedules{open("a", n(20), n(30))}, Bounds{20, 30, "a", "a"}},
		"a maximum wins over the minimum": {schedules{open("a", nil, n(0))}, Bounds{0, 0, "", "a"}},
		"the highest of each":             {schedules{open("a", n(4), n(5)), open("b", n(3), n(7))}, Bounds{4, 7, "a", "b"}},
	} {
		spec := &v1alpha1.ScalerSpec{MinReplicas: 2, MaxReplicas: 10, Schedules: c.schedules}
		if got, err := BoundsAt(spec, mustInstant(t, "2026-01-01 12:00Z")); err != nil || got != c.want {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}

func TestBadSchedulesNameTheCause(t *testing.T) {
	const good = "0 8 * * *"
	for _, c := range []struct{ start, end, zone, want string }{
		{"0 8 * *", good, "", "five fields"},
		{"@every 1h", good, "", "five fields"},
		{good, "0 25 * * *", "", `end "0 25 * * *"`},
		{"0 0 30 2 *", good, "", "never fires"},
		{", * * * *", good, "", "never fires"},
		{"*/0 * * * *", good, "", "step"},
		{"TZ=UTC", good, "", "timeZone"},
		{good, good, "Mars/Olympus", `unknown time zone "Mars/Olympus"`},
		{good, good, "Local", "unknown time zone"},
		{good, good, "Europe//Berlin", "unknown time zone"},
	} {
		spec := scheduledSpec(c.start, c.end, c.zone)
		_, err := BoundsAt(spec, time.Unix(0, 0))
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), `schedule "busy"`) {
			t.Errorf("%+v: got %v", c, err)
		}
		if NextBoundsChange(spec, time.Unix(0, 0)).Known() {
			t.Errorf("%+v has a next change", c)
		}
	}
}

func BenchmarkBoundsAt(b *testing.B) {
	spec := scheduledSpec("0 8 * * 1-5", "0 18 * * 1-5", "Europe/Berlin")
	for b.Loop() {
		if _, err := BoundsAt(spec, time.Unix(1_800_000_000, 0)); err != nil {
			b.Fatal(err)
		}
	}
}
