package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// document is one top-level value as JSON, and the line on which it begins.
type document struct {
	line int
	json []byte
}

// longestTypedLine is the longest line that is checked for typing mistakes. Longer lines are data, such as
// a Secret's, and the check is slow.
const longestTypedLine = 4096

var (
	documentStart = regexp.MustCompile(`^---(\s|$)`)
	documentEnd   = regexp.MustCompile(`^\.\.\.\s*(#.*)?\n?$`)
	blockStart    = regexp.MustCompile(`^([ -]*).*[:-] +[|>][-+0-9]*\s*(#.*)?$`)
	// The YAML parser gives the line of an error only in its text.
	syntaxError = regexp.MustCompile(`yaml: line (\d+): (.*)`)
	repeatedKey = regexp.MustCompile(`line (\d+): key ("[\w./-]*") already set`)
)

func split(text string) ([]document, error) {
	var total size
	if err := total.add(size{values: countValues(text)}); err != nil {
		return nil, err
	}
	if documents, ok := splitJSON(text); len(documents) > MaxObjects {
		return nil, errTooMany
	} else if ok {
		return documents, nil
	}
	var documents []document
	var current strings.Builder
	first, number := 1, 0
	finish := func() error {
		converted, err := toJSON(current.String(), first, &total)
		if err != nil {
			return err
		}
		if documents = append(documents, document{first, converted}); len(documents) > MaxObjects {
			return errTooMany
		}
		current.Reset()
		first = number
		return nil
	}
	// blockIndent is that of the line which opened a block of free text, while inside one.
	blockIndent := -1
	for line := range strings.Lines(text) {
		number++
		if strings.TrimSpace(line) != "" && len(line)-len(strings.TrimLeft(line, " ")) <= blockIndent {
			blockIndent = -1
		}
		switch {
		case blockIndent >= 0:
		case documentStart.MatchString(line):
			if err := finish(); err != nil {
				return nil, err
			}
		case strings.HasPrefix(line, "```") || documentEnd.MatchString(line):
			// A Markdown code fence was pasted from a web page. It separates two documents.
			if err := finish(); err != nil {
				return nil, err
			}
			line = "\n"
		case strings.HasPrefix(line, "%YAML") || strings.TrimSpace(line) == "":
			line = "\n"
		case len(line) > longestTypedLine:
		default:
			if err := checkTypography(line); err != nil {
				return nil, fmt.Errorf("line %d: %w", number, err)
			}
			if opened := blockStart.FindStringSubmatch(strings.TrimSuffix(line, "\n")); opened != nil {
				blockIndent = len(opened[1])
			}
		}
		current.WriteString(line)
	}
	err := finish()
	return documents, err
}

// toJSON converts the YAML document that begins on line first, and adds what it grows by to the total.
func toJSON(text string, first int, total *size) ([]byte, error) {
	refuse := func(err error) error { return fmt.Errorf("line %d: %w", first, err) }
	if countValues(text) > MaxDocumentValues {
		return nil, refuse(errLargeDocument)
	}
	expanded, err := measureExpanded(text)
	switch {
	case errors.Is(err, errSecondValue):
		return nil, refuse(err)
	case err != nil:
		return nil, explainYAML(err, text, first)
	case expanded.bytes > MaxBytes || expanded.values > MaxDocumentValues:
		return nil, refuse(errExpansion)
	}
	total.values += max(0, expanded.values-countValues(text))
	// Repeated keys were sought just now. The strict form would take one that overrides a merged key for a repeat.
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, explainYAML(err, text, first)
	}
	if err := total.add(size{bytes: len(converted)}); err != nil {
		return nil, refuse(err)
	}
	return converted, nil
}

// splitJSON reads one JSON value after another, which YAML does not allow.
func splitJSON(text string) ([]document, bool) {
	var documents []document
	decoder := json.NewDecoder(strings.NewReader(text))
	for line, counted := 1, 0; len(documents) <= MaxObjects; {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		documents = append(documents, document{line, value})
	}
	return documents, false
}

// explainYAML passes on only those of the parser's messages that quote no value.
func explainYAML(err error, text string, first int) error {
	at := func(line string) int {
		n, _ := strconv.Atoi(line) // The pattern admits only digits.
		return first + n - 1
	}
	hint := "check the indentation, and that any title begins with #"
	switch {
	case strings.Contains(text, "\n\t") || strings.Contains(text, " \t"):
		hint = "indent with spaces, as YAML allows no tabs there"
	case strings.Contains(text, "{{"):
		hint = "if this is a template, render it first"
	}
	if strings.Contains(err.Error(), "exceeded max depth") {
		return fmt.Errorf("line %d: the document that begins here is nested more than 10000 deep, which is the limit", first)
	}
	if found := repeatedKey.FindStringSubmatch(err.Error()); found != nil {
		return fmt.Errorf("line %d: %s is given twice: remove one, or put --- between two objects", at(found[1]), found[2])
	}
	if found := syntaxError.FindStringSubmatch(err.Error()); found != nil {
		return fmt.Errorf("line %d: %s: %s", at(found[1]), found[2], hint)
	}
	return fmt.Errorf("line %d: the document that begins here is not valid YAML: %s", first, hint)
}

func templateHint(object []byte) string {
	if bytes.Contains(object, []byte(`"$`)) || bytes.Contains(object, []byte(`"{{`)) {
		return "; if this is a template, render it first"
	}
	return ""
}

// inWords says in a user's terms why a value does not fit its field.
func inWords(err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || mismatch.Field == "" {
		return err.Error()
	}
	wanted := "a mapping of fields"
	switch goType := mismatch.Type.String(); {
	case strings.HasPrefix(goType, "[]"):
		wanted = "a list"
	case strings.HasPrefix(goType, "int"):
		wanted = "a whole number, without quotes"
	case strings.HasPrefix(goType, "float"):
		wanted = "a number, without quotes"
	case goType == "bool":
		wanted = "true or false, without quotes"
	case goType == "string":
		wanted = "text in quotes, with its unit if it is a length of time"
	}
	return fmt.Sprintf("%s must be %s", mismatch.Field, wanted)
}
