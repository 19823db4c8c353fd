package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strconv"

	"k8s.io/klog/v2"
)

// goSharePercent leaves the rest of the container's limit for what Go does not count, mostly the pages of the program's file.
const goSharePercent = 80

func init() {
	if err := limitMemory(); err != nil {
		klog.ErrorS(err, "Running with no memory limit for Go")
	}
}

// limitMemory has Go collect garbage harder as it nears the container's limit, which it does not know by itself.
// The manifests pass that limit in through the downward API.
func limitMemory() error {
	text := os.Getenv("WEIR_MEMORY_LIMIT")
	if text == "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	// A small number is one in another unit, and would have Go do nothing but collect garbage.
	bytes, err := strconv.ParseInt(text, 10, 64)
	if err != nil || bytes < 1<<24 {
		return fmt.Errorf("WEIR_MEMORY_LIMIT is %q; give the container's limit in bytes, at least 16 MiB", text)
	}
	debug.SetMemoryLimit(bytes / 100 * goSharePercent)
	return nil
}
