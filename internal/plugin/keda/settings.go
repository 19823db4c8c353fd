package keda

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// placeholder stands for a value that is kept where an import does not look. It is no valid address.
const placeholder = "<fill-in>"

// largestNumber keeps a threshold within an integer, also after it has been scaled.
const largestNumber = 1e15

// value is one of a trigger's parameters.
type value struct {
	// text is the value itself, unless it is kept in a place that is not read.
	text, place string
	// unquoted is set where YAML made a number or a boolean of the text.
	unquoted bool
	// secret is set if that place is a Secret in the ScaledObject's namespace.
	secret *keyRef
	// field is where the ScaledObject mentions it.
	field string
}

// settings is a trigger's parameters, wherever KEDA takes them from. Each is read at most once,
// so that what remains in the end is what was not carried over.
type settings struct {
	trigger
	path   string
	unread map[string]value
	// overruled holds the values that KEDA passes over for those in unread.
	overruled map[string][]value
	// maySleep says whether KEDA ever takes the workload to zero.
	maySleep bool
	// credentials is keyed as Weir's Secret is.
	credentials map[string]value
	notes       []Note
	// refusal is the first reason why the trigger cannot be converted.
	refusal string
}

func (s *settings) note(level Level, field, format string, args ...any) {
	s.notes = append(s.notes, Note{level, strings.TrimSuffix(s.path+"."+field, "."), fmt.Sprintf(format, args...)})
}

func (s *settings) refuse(format string, args ...any) {
	s.refusal = cmp.Or(s.refusal, fmt.Sprintf(format, args...))
}

func (s *settings) has(parameter string) bool {
	_, ok := s.unread[parameter]
	return ok
}

func (s *settings) take(parameter string) (value, bool) {
	v, ok := s.unread[parameter]
	delete(s.unread, parameter)
	return v, ok
}

// text returns a parameter, which is empty if unset, or the placeholder.
func (s *settings) text(parameter string) string {
	v, _ := s.take(parameter)
	if v.place == "" {
		return v.text
	}
	s.note(Lost, v.field, "is in %s, which is not read; write it in place of %s, without any user name or password", v.place, placeholder)
	return placeholder
}

// required returns text that the trigger cannot do without, of at most so many bytes.
func (s *settings) required(parameter string, longest int) string {
	v, ok := s.unread[parameter]
	switch {
	case !ok:
		s.refuse("%s is missing", parameter)
	case len(v.text) > longest:
		s.refuse("%s is longer than the %d characters that Weir takes", parameter, longest)
	case v.unquoted:
		s.note(Lost, v.field, "has no quotes, so YAML made a number or a boolean of it, which may not be spelt as you wrote it; quote it")
	}
	return s.text(parameter)
}

// option returns a parameter for which no placeholder would be valid.
func (s *settings) option(parameter, unset string) string {
	v, _ := s.take(parameter)
	if v.place != "" {
		s.note(Lost, v.field, "is in %s, which is not read, and is taken to be %q; check that", v.place, unset)
	}
	return cmp.Or(v.text, unset)
}

func (s *settings) number(parameter string, unset float64) float64 {
	number, err := strconv.ParseFloat(s.option(parameter, strconv.FormatFloat(unset, 'f', -1, 64)), 64)
	if inRange := number >= 0 && number <= largestNumber; err != nil || !inRange {
		s.refuse("%s must be a number that is not negative, such as 10 or 2.5", parameter)
		return unset
	}
	return number
}

// whole reads a number in which KEDA takes no fraction.
func (s *settings) whole(parameter string, unset int64) float64 {
	number, err := strconv.ParseInt(s.option(parameter, strconv.FormatInt(unset, 10)), 10, 64)
	if err != nil || number < 0 || number > largestNumber {
		s.refuse("%s must be a number that is whole and not negative, such as 10", parameter)
		return float64(unset)
	}
	return float64(number)
}

func (s *settings) flag(parameter string, unset bool) bool {
	set, err := strconv.ParseBool(s.option(parameter, strconv.FormatBool(unset)))
	if err != nil {
		s.refuse("%s must be true or false", parameter)
	}
	return set
}

// choice reads a parameter that must be one of some words. The first is its default.
func (s *settings) choice(parameter string, words ...string) string {
	word := s.option(parameter, words[0])
	if !slices.Contains(words, word) {
		s.refuse("%s must be one of %s", parameter, strings.Join(words, ", "))
	}
	return word
}

// timeout reads milliseconds, or a length of time with its unit.
func (s *settings) timeout() *v1alpha1.Duration {
	text := s.option("timeout", "0")
	limit, err := time.ParseDuration(text)
	if err != nil {
		limit, err = time.ParseDuration(text + "ms")
	}
	switch {
	case err != nil || limit < 0:
		s.refuse("timeout must be milliseconds, such as 3000")
	case limit > longestTimeout:
		s.note(Lost, "metadata.timeout", "is cut to %s, the longest that a reading may take", longestTimeout)
	}
	if limit <= 0 {
		return nil
	}
	return v1alpha1.NewDuration(min(max(limit, shortestTimeout), longestTimeout))
}

// leaveOut says what the loss of a parameter changes, if it is set.
func (s *settings) leaveOut(level Level, parameter, change string) {
	if v, ok := s.take(parameter); ok {
		s.note(level, v.field, "is left out: %s", change)
	}
}

// leaveOutFlag is the same for a parameter that changes nothing unless it is true.
func (s *settings) leaveOutFlag(level Level, parameter, change string) {
	if s.flag(parameter, false) {
		s.note(level, "metadata."+parameter, "is left out: %s", change)
	}
}

// refusedByKEDA is for a trigger whose intent is clear, but on which KEDA does not scale.
func (s *settings) refusedByKEDA(field, why string) {
	s.note(Lost, field, "KEDA does not scale on this trigger, since %s; Weir would, so check the result", why)
}

func (s *settings) noteUnread() {
	s.leaveOut(Differs, "metricName", "Weir's metrics have fixed names")
	for _, parameter := range slices.Sorted(maps.Keys(s.unread)) {
		s.note(Lost, s.unread[parameter].field, "is left out: Weir has nothing like it, and acts as if it were unset")
	}
}
