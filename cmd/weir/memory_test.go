package main

import (
	"math"
	"runtime/debug"
	"testing"
)

func TestGosMemoryLimitFollowsTheContainers(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	const untouched = math.MaxInt64
	for _, test := range []struct {
		container, explicit string
		want                int64
		refused             bool
	}{
		{container: "1000000000", want: 800_000_000},
		{container: "", want: untouched},
		{container: "1000000000", explicit: "2GiB", want: untouched},
		{container: "768Mi", want: untouched, refused: true},
		{container: "768", want: untouched, refused: true},
		{container: "0", want: untouched, refused: true},
	} {
		t.Setenv("WEIR_MEMORY_LIMIT", test.container)
		t.Setenv("GOMEMLIMIT", test.explicit)
		debug.SetMemoryLimit(untouched)
		err := limitMemory()
		if got := debug.SetMemoryLimit(-1); got != test.want || (err != nil) != test.refused {
			t.Errorf("%+v: the limit is %d, and the error %v", test, got, err)
		}
	}
}
