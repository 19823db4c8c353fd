package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/weir-autoscaler/weir/internal/plugin/trace"
	"github.com/weir-autoscaler/weir/test/replay"
)

const seed = 1

// load gives the messages to send in each second.
func (s settings) load() (trace.Trace, error) {
	var options replay.Options
	var err error
	if options.Trace, err = readTrace(cmp.Or(s.trace, "burst")); err != nil {
		return nil, err
	}
	if s.length != "" {
		// A bare number is seconds, as in the trace.
		if options.Length, err = time.ParseDuration(s.length); err != nil && strings.Trim(s.length, "0123456789.") == "" {
			options.Length, err = time.ParseDuration(s.length + "s")
		}
		if err != nil || options.Length < time.Second {
			return nil, fmt.Errorf("LENGTH is %q: give a second or more, such as 5m or 300", s.length)
		}
	}
	if options.Scale, err = strconv.ParseFloat(cmp.Or(s.scale, "1"), 64); err != nil || options.Scale <= 0 {
		return nil, fmt.Errorf("SCALE is %q: give a number above 0, such as 10 or 0.5", s.scale)
	}
	return options.Load()
}

func readTrace(name string) (trace.Trace, error) {
	var builtIn []string
	for _, load := range trace.Loads() {
		if load.Name == name {
			return load.Generate(seed), nil
		}
		builtIn = append(builtIn, load.Name)
	}
	// Some shells leave the tilde in TRACE=~/load.csv alone.
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = os.Getenv("HOME") + "/" + rest
	}
	load, err := trace.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("TRACE %q is neither a file nor a built-in load (%s)", name, strings.Join(builtIn, ", "))
	}
	return load, err
}
