// Package extremes walks a CustomResourceDefinition's schema beside its Go type, and gives values at
// and beyond the limits of both for every field. It may import API machinery and internal/decode.
package extremes

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/weir-autoscaler/weir/internal/decode"
)

type schema = apiextensionsv1.JSONSchemaProps

// Field is a value that holds no others.
type Field struct {
	// Path takes the first item of each list, and one key of each map.
	Path   []string
	root   *schema
	schema *schema
	goType reflect.Type
}

// The steps of a path into a list and into a map.
const item, key = "[]", "cpu"

func (f Field) String() string { return strings.ReplaceAll(strings.Join(f.Path, "."), "."+item, item) }

// Fields lists all that are under spec and status, in order.
func Fields(root *schema, goType reflect.Type) (fields []Field) {
	var walk func(s *schema, t reflect.Type, path ...string)
	walk = func(s *schema, t reflect.Type, path ...string) {
		path = slices.Clip(path)
		switch {
		case s.Items != nil:
			walk(s.Items.Schema, t.Elem(), append(path, item)...)
		case s.AdditionalProperties != nil:
			walk(s.AdditionalProperties.Schema, t.Elem(), append(path, key)...)
		case len(s.Properties) == 0:
			fields = append(fields, Field{path, root, s, t})
		}
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			walk(new(s.Properties[name]), decode.FieldType(t, name), append(path, name)...)
		}
	}
	for _, name := range []string{"spec", "status"} {
		walk(new(root.Properties[name]), decode.FieldType(goType, name), name)
	}
	return fields
}

var (
	// 1.0000000001 is left out. The API server takes it for an integer, and no schema keyword can refuse it.
	integers = []any{int64(0), int64(-1), int64(math.MaxInt32), int64(math.MinInt32), int64(math.MaxInt32 + 1), int64(math.MinInt32 - 1),
		int64(math.MaxInt64), int64(math.MinInt64), 1e19, 1.5}
	numbers = []any{0.0, -1.0, math.SmallestNonzeroFloat64, 1e-9, 1e9, math.MaxFloat64}
	texts   = []any{"", "%s \"☃\n"}

	// parsed holds the strings to try on types that parse their own. Other such types get them all.
	parsed = map[string][]any{
		"Quantity": {"1e-999999999", "1e999999999", "1e1.5", "1e99", "-.1e-99", "9.Ei", strings.Repeat("9", 64), strings.Repeat("9", 5000)},
		"Duration": {"0s", "0.000000001ms", "100ms", "1s", "1h", strings.Repeat("99999h", 4), "9999999h", "1d", "-1s"},
		"Time": {"1000-01-01T00:00:00+23:59", "8999-12-31T23:59:59.9999999999-23:59", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00Z",
			"2026-01-01t00:00:00z", "2026-01-01T00:00:00x1Z", "2026-01-01T00:00:00+99:99", "2026-01-01T00:00:00Zt", "2026-02-30T00:00:00Z"},
	}
	// meaningful holds strings that are parsed only after decoding, by their field's name.
	meaningful = map[string][]any{
		"start": {"* * * * *", "0 0 30 2 *", "TZ=", "@every 1ns"}, "end": {"* * * * *", "0 0 29 2 *"}, "timeZone": {"Pacific/Kiritimati", "Local"},
	}
)

// Extremes returns values to try, some of which the schema should refuse.
func (f Field) Extremes() (values []any) {
	s := f.schema
	switch {
	case s.Type == "boolean":
		return []any{true, false}
	case s.Type == "object":
		return []any{map[string]any{}}
	case s.Type == "number":
		values = slices.Clone(numbers)
	case s.Type == "integer" || s.XIntOrString:
		values = slices.Clone(integers)
	}
	for _, bound := range []*float64{s.Minimum, s.Maximum} {
		if bound != nil && !slices.Contains(values, any(int64(*bound))) {
			values = append(values, int64(*bound))
		}
	}
	if s.Type != "string" && !s.XIntOrString {
		return values
	}
	for _, allowed := range s.Enum {
		values = append(values, strings.Trim(string(allowed.Raw), `"`))
	}
	if own, known := parsed[f.goType.Name()]; known {
		return append(values, own...)
	}
	if reflect.PointerTo(f.goType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		values = slices.Concat(values, parsed["Quantity"], parsed["Duration"], parsed["Time"])
	}
	longest := word(s) + strings.Repeat("a", max(int(ptr.Deref(s.MaxLength, 40000))-len(word(s)), 0))
	return slices.Concat(values, texts, meaningful[f.Path[len(f.Path)-1]], []any{longest})
}

// Ordinary returns a value that the field's own schema accepts.
func (f Field) Ordinary(random *rand.Rand) any { return build(f.schema, random) }

// word returns a string that the schema accepts.
func word(s *schema) string {
	if len(s.Enum) > 0 {
		return strings.Trim(string(s.Enum[0].Raw), `"`)
	}
	// 1s suits a duration, whose pattern is in CEL.
	words := []string{"1s", "a", "/a", "1", "2026-01-01T00:00:00Z"}
	return words[max(slices.IndexFunc(words, regexp.MustCompile(s.Pattern).MatchString), 0)]
}

// build returns a value with all that is required, and some of the plain fields that are not.
func build(s *schema, random *rand.Rand) any {
	switch {
	case s.Items != nil:
		return []any{build(s.Items.Schema, random)}
	case s.AdditionalProperties != nil:
		return map[string]any{key: build(s.AdditionalProperties.Schema, random)}
	case s.Type == "object":
		object := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			if property := s.Properties[name]; slices.Contains(s.Required, name) || property.Type != "object" && random.IntN(3) == 0 {
				object[name] = build(&property, random)
			}
		}
		return object
	case s.Type == "string":
		return word(s)
	case s.Type == "boolean":
		return false
	}
	return int64(1)
}

// Depth is how many steps of the field's path an object has.
func (f Field) Depth(object map[string]any) int {
	var at any = object
	for depth, step := range f.Path {
		if at = child(at, step); at == nil {
			return depth
		}
	}
	return len(f.Path)
}

func child(parent any, step string) any {
	if list, _ := parent.([]any); len(list) > 0 {
		return list[0]
	}
	object, _ := parent.(map[string]any)
	return object[step]
}

// Set returns a copy of the object with the value in the field, and whatever is needed on the way
// there. With replace, each object that it has to add takes the place of some optional siblings,
// since many are alternatives.
func (f Field) Set(object map[string]any, value any, replace bool, random *rand.Rand) map[string]any {
	var set func(at any, s *schema, path []string) any
	set = func(at any, s *schema, path []string) any {
		if len(path) == 0 {
			return value
		}
		if list, isList := at.([]any); at == nil || isList && len(list) == 0 {
			at = build(s, random)
		}
		if list, ok := at.([]any); ok {
			list[0] = set(list[0], s.Items.Schema, path[1:])
			return list
		}
		fields, inner := at.(map[string]any), new(s.Properties[path[0]])
		if s.AdditionalProperties != nil {
			inner = s.AdditionalProperties.Schema
		}
		if replace && fields[path[0]] == nil && s != f.root {
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				if !slices.Contains(s.Required, name) && random.IntN(2) == 0 {
					delete(fields, name)
				}
			}
		}
		fields[path[0]] = set(fields[path[0]], inner, path[1:])
		return fields
	}
	return set(runtime.DeepCopyJSON(object), f.root, f.Path).(map[string]any)
}
