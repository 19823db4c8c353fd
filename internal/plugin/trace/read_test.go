package trace_test

import (
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
)

func inUTF16(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

var savedForms = map[string]string{
	"plain":                "second,arrivals\n0,7\n1,0\n2,1200\n",
	"no header":            "0,7\n1,0\n2,1200",
	"mark and CRLF":        "\ufeffsecond,arrivals\r\n0,7\r\n1,0\r\n2,1200\r\n",
	"CR":                   "second,arrivals\r0,7\r1,0\r2,1200\r",
	"UTF-16":               inUTF16("second\tarrivals\r\n0\t7\r\n1\t0\r\n2\t1200\r\n"),
	"semicolons":           "sep=;\nsecond;arrivals\n0;7,0\n1;0,0\n2;1.200,0\n",
	"aligned":              "second   arrivals\n     0          7\n     1          0\n     2       1200\n",
	"title":                "Arrivals per second\nExported 2026,12\n\nsecond,arrivals\n0,7\n1,0\n2,1200\n",
	"empty rows, comments": "# load\nsecond,arrivals,\n\n0,7,\n,,\n# lull\n1,0,\n  \n2,1200,\n\n",
	"case and quotes":      "\"SECOND\", \"Arrivals\" \n\"0\", \"7\"\n1 ,0 \n2,\"1,200\"\n",
	"other columns":        ",count,Arrivals,note,second\n1,9,7,\"a,\nb\",0\n2,9,0,,1\n3,9,1 200,c,2\n",
	"Markdown fence":       "```csv\nsecond,arrivals\n0,7\n1,0\n2,1200\n```\n",
	"Windows-1252":         "Ank\xfcnfte\nsecond;arrivals\n0;7\n1;0\n2;1\xa0200\n",
	"joined files":         "second,arrivals\n0,7\nsecond,arrivals\n1,0\n2,1200\n",
	"sparse, newest first": "second,arrivals\n12,1.2E+03\n10,7\n",
	"RFC 3339":             "timestamp,count\n2026-03-29T01:59:59+01:00,7\n2026-03-29T03:00:00+02:00,0\n2026-03-29T01:00:01Z,1200\n",
	"spreadsheet times":    "Time;Requests\n2026/1/31 23:59:59.5;7\n2026/2/1 00:00:00.5;0\n2026/2/1 00:00:01.5;1200\n",
	"dotted dates":         "second;arrivals\n31.01.2026 10:00:00;7\n31.01.2026 10:00:01;0\n31.01.2026 10:00:02;1200\n",
	"month names":          "time,count\n2 Oct 2026 10:00:00,7\n2 Oct 2026 10:00:01,0\n2 Oct 2026 10:00:02,1200\n",
	"times of day":         "time,arrivals\n9:59:59,7\n10:00:00,0\n10:00:01,1200\n",
	"Unix seconds":         "time,arrivals\n1767225600,7\n1767225601,0\n1767225602,1200\n",
	"Unix milliseconds":    "time,arrivals\n1767225600100,7\n1767225601100,0\n1767225602100,1200\n",
}

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	for name, file := range savedForms {
		got, err := trace.Read(strings.NewReader(file))
		if want := (trace.Trace{7, 0, 1200}); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
}

func TestReadSpreadsCoarseRowsAndCarriesFractions(t *testing.T) {
	for file, want := range map[string]trace.Trace{
		"time,count\n2026-01-01 00:00:00,6\n2026-01-01 00:00:03,3\n2026-01-01 00:00:09,9\n": {2, 2, 2, 1, 1, 1, 0, 0, 0, 3, 3, 3},
		"time,count\n10:00:00,3\n10:00:03,3\n10:00:06,3\n10:00:09,3\n10:00:10,0\n":          {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0},
		"minute,arrivals\n0,120\n":                        slices.Repeat(trace.Trace{2}, 60),
		"second,arrivals\n0,6\n3,3\n":                     {6, 0, 0, 3},
		"second,arrivals\n0,0.4\n1,0.4\n2,0.4\n3,1.800\n": {0, 1, 0, 2},
	} {
		if got, err := trace.Read(strings.NewReader(file)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v; want %v", file, got, err, want)
		}
	}
}

func TestReadRefusesWithLineAndCause(t *testing.T) {
	const start = "A title\nsecond,arrivals\n0,1\n"
	for file, want := range map[string]string{
		"":                                     "the trace is empty",
		"second,arrivals\n":                    "a header and no rows",
		"PK\x03\x04\x00\x00":                   "not text",
		"\nwhen,how many\n0,1\n":               "line 2: no header",
		"date,time,arrivals\n":                 `line 1: both "date" and "time"`,
		"time,count\n1767225600000000,1\n":     "line 2: the time \"1767225600000000\" is no Unix time in seconds or milliseconds, and could be in microseconds",
		"1767225600000000000,1\n":              "line 1: the time \"1767225600000000000\" is no Unix time",
		"time,count\n20260131150405,1\n":       "or be a date",
		"time,count\n202601311504,1\n":         "or be a date",
		start + "1,1e999999999\n":              "must be a number",
		start + "1,many\n":                     `line 4: the arrivals "many" must be a number`,
		start + "#REF!,1\n":                    `line 4: the time "#REF!" is neither`,
		"time,count\n46024.41667,1\n":          `line 2: the time "46024.41667" is not a whole number`,
		start + "1,NaN\n":                      `line 4: the arrivals "NaN" must be a number`,
		start + "1,-3\n":                       `line 4: the arrivals "-3" must be from 0`,
		start + "1,1e12\n":                     `line 4: the arrivals "1e12" must be from 0`,
		start + "\n1,\n":                       "line 5: the time or the arrivals are missing",
		start + "1,1,200\n":                    "line 4: 3 cells where 2 are expected",
		start + "1,\"2\n2,3\n":                 "line 4: extraneous or missing \"",
		start + "Total,1\n":                    `line 4: the time "Total" is neither`,
		start + "1,1\n0,2\n":                   "line 5: the same time as line 3",
		start + "9999999,1\n":                  "line 4: the trace would last more than 31 days from line 3",
		start + "-1e300,1\n":                   "line 3: the trace would last more than 31 days from line 4",
		start + "2026-01-01 00:00:00,1\n":      "line 4: the time \"2026-01-01 00:00:00\" is not of the kind used on line 3",
		"time,count\n01/02/2026 10:00:00,1\n":  "line 2: the time \"01/02/2026 10:00:00\" could have the day or the month first",
		"time,count\n23:59:59,1\n00:00:00,1\n": `line 3: the time "00:00:00" could be on another day than line 2`,
		"second;arrivals\n0;1.234\n":           `line 2: the arrivals "1.234" could be thousands or a fraction`,
	} {
		if _, err := trace.Read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestAStatedUnitGivesTheRightLength(t *testing.T) {
	for unit, rows := range map[time.Duration]string{
		time.Second:      "0.5,7\n1.5,0\n2.5,9",
		time.Millisecond: "0,7\n1000,0\n2000,9",
		time.Microsecond: "1767225600000001,7\n1767225601000001,0\n1767225602000001,9",
		time.Nanosecond:  "1767225600123456789,7\n1767225601123456789,0\n1767225602123456789,9",
	} {
		for _, header := range []string{"", "time,count\n"} {
			if got, err := trace.ReadIn(strings.NewReader(header+rows), unit); err != nil || !slices.Equal(got, trace.Trace{7, 0, 9}) {
				t.Errorf("in %s: got %v, %v", unit, got, err)
			}
		}
	}
}

func TestALongRowIsRefused(t *testing.T) {
	const start = "second,arrivals\n0,1\n"
	commas := strings.Repeat(",", 1<<20)
	for name, file := range map[string]string{
		"commas":       start + commas,
		"first line":   commas,
		"one cell":     start + strings.Repeat("1", 1<<20) + ",1",
		"quoted":       start + `"` + commas + `",1`,
		"across lines": start + strings.Repeat("\"\n\""+commas[:1000], 1000),
	} {
		if _, err := trace.Read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), "longer than 64 KiB") {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
	if got, err := trace.Read(strings.NewReader(start + strings.Repeat("\n", 1<<20) + "1,2" + commas[:60_000])); err != nil || !slices.Equal(got, trace.Trace{1, 2}) {
		t.Errorf("with empty lines and a row within the limit: got %v, %v", got, err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadStopsAtItsSizeLimit(t *testing.T) {
	_, err := trace.Read(io.MultiReader(strings.NewReader("second,arrivals\n"), endless{}))
	if err == nil || !strings.Contains(err.Error(), "larger than 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestDamagedFilesGiveAnErrorOrASoundTrace(t *testing.T) {
	const noise = "0123456789,;.-e\"\n\t :#\xff"
	for name, form := range savedForms {
		random := rand.New(rand.NewPCG(1, uint64(len(form))))
		for range 100 {
			file := []byte(form)
			for range 1 + random.IntN(3) {
				file[random.IntN(len(file))] = noise[random.IntN(len(noise))]
			}
			got, err := trace.Read(strings.NewReader(string(file)))
			if err == nil && (len(got) == 0 || got.Length() > trace.MaxLength || slices.Min(got) < 0) {
				t.Fatalf("%s: %q gave an unsound trace of %d seconds", name, file, len(got))
			}
		}
	}
}
