package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/weir-autoscaler/weir/internal/quantity"
)

var (
	quantityType    = reflect.TypeFor[resource.Quantity]()
	unmarshalerType = reflect.TypeFor[json.Unmarshaler]()
)

// fault is a value that its Go type cannot hold.
type fault struct {
	path  *field.Path
	value string
	cause string
	// costly is set for a quantity that must not reach the decoder.
	costly bool
}

func (f fault) String() string { return fmt.Sprintf("%s is %s, but %s", f.path, f.value, f.cause) }

// CheckQuantities returns an error that names the field if decoding the JSON document into the
// value would take unbounded time. It leaves every other fault to the decoder.
func CheckQuantities(document []byte, into any) error {
	if !mayHoldCostlyQuantity(document) {
		return nil
	}
	var faults []fault
	prune(document, reflect.TypeOf(into), nil, &faults)
	if i := slices.IndexFunc(faults, func(f fault) bool { return f.costly }); i >= 0 {
		return errors.New(faults[i].String())
	}
	return nil
}

// mayHoldCostlyQuantity looks at all that is written like a number, wherever it stands.
func mayHoldCostlyQuantity(document []byte) bool {
	start := 0
	for i, c := range document {
		if '0' <= c && c <= '9' || c == '.' || c == '+' || c == '-' || c == 'e' || c == 'E' {
			continue
		}
		// What follows a letter is part of a name or a UID.
		if i-start >= len("e100") && (start == 0 || !isLetter(document[start-1])) && quantity.Check(string(document[start:i])) != nil {
			return true
		}
		start = i + 1
	}
	return start < len(document) && quantity.Check(string(document[start:])) != nil
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

// prune returns the JSON value with null in place of each part that does not decode into the type.
func prune(value json.RawMessage, into reflect.Type, path *field.Path, faults *[]fault) json.RawMessage {
	for into.Kind() == reflect.Pointer {
		into = into.Elem()
	}
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	switch kind := into.Kind(); {
	case reflect.PointerTo(into).Implements(unmarshalerType):
	case (kind == reflect.Struct || kind == reflect.Map) && json.Unmarshal(value, &fields) == nil:
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if inner := FieldType(into, name); inner != nil {
				fields[name] = prune(fields[name], inner, path.Child(name), faults)
			}
		}
		return encode(fields)
	case kind == reflect.Slice && json.Unmarshal(value, &items) == nil:
		for i := range items {
			items[i] = prune(items[i], into.Elem(), path.Index(i), faults)
		}
		return encode(items)
	}

	found := fault{path: path, value: excerpt(value), cause: expected(into)}
	if into == quantityType {
		if err := quantity.Check(string(bytes.Trim(value, `"`))); err != nil {
			found.cause, found.costly = err.Error(), true
		}
	}
	if !found.costly && json.Unmarshal(value, reflect.New(into).Interface()) == nil {
		return value
	}
	*faults = append(*faults, found)
	return json.RawMessage("null")
}

// FieldType returns the type that a JSON key of a struct or map decodes into, or nil if it has none.
// Like encoding/json, it ignores case.
func FieldType(parent reflect.Type, key string) reflect.Type {
	if parent.Kind() == reflect.Map {
		return parent.Elem()
	}
	for f := range parent.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if name == "" && f.Anonymous && inner.Kind() == reflect.Struct {
			if found := FieldType(inner, key); found != nil {
				return found
			}
		} else if strings.EqualFold(name, key) || name == "" && strings.EqualFold(f.Name, key) {
			return inner
		}
	}
	return nil
}

func expected(t reflect.Type) string {
	switch {
	case t == quantityType:
		return "it must be a quantity such as 500m or 2Gi"
	case t == reflect.TypeFor[metav1.Time]():
		return "it must be a time such as 2026-01-02T15:04:05Z"
	case t.Kind() == reflect.Int32:
		return "it must be a whole number from -2147483648 to 2147483647"
	}
	return "that is no valid " + t.Name()
}

// excerpt shows no object or list, which might hold anything.
func excerpt(value json.RawMessage) string {
	const longest = 40
	switch {
	case bytes.HasPrefix(value, []byte("{")):
		return "an object"
	case bytes.HasPrefix(value, []byte("[")):
		return "a list"
	case len(value) > longest:
		return strings.ToValidUTF8(string(value[:longest]), "") + "…"
	}
	return string(value)
}

// encode is for values that were decoded from JSON, which always encode.
func encode[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}
