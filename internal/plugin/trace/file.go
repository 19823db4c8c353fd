package trace

import (
	"fmt"
	"os"
	"time"
)

// ReadFile is Read for a file, whose path its errors name.
func ReadFile(path string) (Trace, error) { return ReadFileIn(path, 0) }

// ReadFileIn is the same for ReadIn.
func ReadFileIn(path string, unit time.Duration) (Trace, error) {
	file, err := os.Open(path) //nolint:gosec // the user names the file
	if err != nil {
		return nil, err
	}
	defer file.Close()
	load, err := ReadIn(file, unit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return load, nil
}
