package main

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// schema is the part of an OpenAPI schema that the reference shows.
type schema struct {
	Type, Format, Description   string
	Default                     json.RawMessage
	Enum, Required              []string
	Minimum, Maximum            *float64
	ExclusiveMinimum            bool
	MinItems, MaxItems          *float64
	MaxLength                   *float64
	Properties                  map[string]*schema
	Items, AdditionalProperties *schema
	Rules                       []rule `json:"x-kubernetes-validations"`
}

type rule struct{ FieldPath, Message string }

// definesDuration recognises the rule that the API's Duration type brings to each such field.
func (r rule) definesDuration() bool { return strings.HasPrefix(r.Message, "must be a length of time") }

// element is what a list or map holds, or else the schema itself.
func (s *schema) element() (element *schema, typePrefix string) {
	switch {
	case s.Items != nil:
		return s.Items, "list of "
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties, "map of "
	}
	return s, ""
}

func (s *schema) typeName() string {
	switch {
	case len(s.Enum) > 0:
		return "`" + strings.Join(s.Enum, "`, `") + "`"
	case s.Format == "date-time":
		return "time"
	case s.Type == "":
		return "number or string"
	case slices.ContainsFunc(s.Rules, rule.definesDuration):
		return "duration"
	}
	return s.Type
}

func (s *schema) limits() (all []string) {
	add := func(limit *float64, format string) {
		// The preamble gives the range that every 32-bit integer has.
		if limit != nil && *limit != math.MinInt32 && *limit != math.MaxInt32 {
			all = append(all, fmt.Sprintf(format, strconv.FormatFloat(*limit, 'f', -1, 64)))
		}
	}
	if s.ExclusiveMinimum {
		add(s.Minimum, "> %s")
	} else {
		add(s.Minimum, "≥ %s")
	}
	add(s.Maximum, "≤ %s")
	add(s.MinItems, "length ≥ %s")
	add(s.MaxItems, "length ≤ %s")
	if s.typeName() == "string" {
		add(s.MaxLength, "length ≤ %s")
	}
	return all
}
