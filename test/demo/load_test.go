package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
)

func traceFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my load.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLengthAndScaleShapeTheLoad(t *testing.T) {
	file := traceFile(t, "second,arrivals\n0,1\n1,2\n2,3\n")
	for _, length := range []string{"2", "2s"} {
		got, err := settings{trace: file, length: length, scale: "10"}.load()
		if want := (trace.Trace{10, 20}); err != nil || !slices.Equal(got, want) {
			t.Errorf("length %s: got %v, %v; want %v", length, got, err, want)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for s, want := range map[settings]string{
		{trace: "brust"}: "neither a file nor a built-in load (burst, ",
		{trace: traceFile(t, "second,arrivals\n0,x\n")}: "my load.csv: line 2",
		{length: "5 minutes"}:                           `LENGTH is "5 minutes"`,
		{length: "0"}:                                   `LENGTH is "0"`,
		{scale: "0"}:                                    `SCALE is "0"`,
		{scale: "NaN"}:                                  "the scale is NaN",
		{scale: "1e9"}:                                  "lower the scale",
	} {
		if _, err := s.load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", s, err, want)
		}
	}
}
