package manifest

import (
	"errors"
	"regexp"
	"strings"
)

var (
	// YAML takes these marks of word processors for letters, and so would misread them in silence.
	wideIndent  = regexp.MustCompile(`^[ -]*(?:[\w./-]+: *)?[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]`)
	curlyQuoted = regexp.MustCompile(`^[ -]*(?:[\w./-]+: +)?[“”‘’„].*[“”‘’]$`)
)

// checkTypography refuses a line that was pasted from a word processor.
func checkTypography(line string) error {
	switch line = strings.TrimRight(line, " \n"); {
	case wideIndent.MatchString(line):
		return errors.New("a no-break or other special space stands where YAML needs a plain one: retype it")
	case curlyQuoted.MatchString(line):
		return errors.New(`a value is in curly quotes, which YAML would keep as part of it: use "straight" ones`)
	}
	return nil
}
