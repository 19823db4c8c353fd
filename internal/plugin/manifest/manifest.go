// Package manifest reads Kubernetes objects from YAML and JSON files as people save them.
// Its errors never repeat a file's values, which may be a Secret's. It may import API machinery
// and the packages for text files and for decoding.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"

	"github.com/weir-autoscaler/weir/internal/decode"
	"github.com/weir-autoscaler/weir/internal/plugin/textfile"
)

// Object is one object of any kind.
type Object struct {
	metav1.TypeMeta
	// Origin says where it was found, for messages.
	Origin string
	JSON   []byte
}

// Group is the object's API group.
func (o Object) Group() string { return o.GroupVersionKind().Group }

// Decode fills in a typed object, and lists the fields for which that has no place.
func (o Object) Decode(into any) (unknown []string, err error) {
	if countValues(string(o.JSON)) > MaxObjectValues {
		return nil, fmt.Errorf("%s: %s: it has more than %d keys and list items, the limit for one object", o.Origin, o.Kind, MaxObjectValues)
	}
	if err := decode.CheckQuantities(o.JSON, into); err != nil {
		return nil, fmt.Errorf("%s: %s: %w", o.Origin, o.Kind, err)
	}
	return o.unmarshal(into)
}

func (o Object) unmarshal(into any) (unknown []string, err error) {
	strict, err := strictjson.UnmarshalStrict(o.JSON, into, strictjson.DisallowUnknownFields, strictjson.DisallowDuplicateFields)
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %s%s", o.Origin, o.Kind, inWords(err), templateHint(o.JSON))
	}
	for _, problem := range strict {
		if field, ok := errors.AsType[strictjson.FieldError](problem); ok {
			if strings.HasPrefix(problem.Error(), "duplicate") {
				return nil, fmt.Errorf("%s: %.200q is given twice: remove one", o.Origin, field.FieldPath())
			}
			unknown = append(unknown, field.FieldPath())
		}
	}
	return unknown, nil
}

// Read returns every object in a file, with Lists unpacked. name is the file's, for messages.
func Read(name string, r io.Reader) ([]Object, error) {
	text, err := textfile.Read(r, MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	documents, err := split(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var objects []Object
	for _, d := range documents {
		if objects, err = unpack(objects, Object{Origin: fmt.Sprintf("%s: line %d", name, d.line), JSON: d.json}, true); err != nil {
			return nil, err
		}
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s: holds no objects", name)
	}
	return objects, nil
}

// unpack appends an object, or the items of a list. The object's TypeMeta is what its own list implies.
func unpack(objects []Object, o Object, mayBeList bool) ([]Object, error) {
	var head struct {
		metav1.TypeMeta `json:",inline"`
		Items           json.RawMessage `json:"items"`
	}
	head.TypeMeta = o.TypeMeta
	switch {
	case bytes.Equal(o.JSON, []byte("null")):
		return objects, nil
	case len(objects) >= MaxObjects:
		return nil, fmt.Errorf("%s: %w", o.Origin, errTooMany)
	case bytes.HasPrefix(o.JSON, []byte("[")):
		head.Kind, head.Items = "List", o.JSON
	case !bytes.HasPrefix(o.JSON, []byte("{")):
		return nil, fmt.Errorf("%s: this is text and not an object: if it is a title or a comment, begin it with #", o.Origin)
	default:
		if _, err := o.unmarshal(&head); err != nil {
			return nil, err
		}
	}
	itemKind, isList := strings.CutSuffix(head.Kind, "List")
	if !isList || head.Items == nil {
		if head.APIVersion == "" || head.Kind == "" {
			return nil, fmt.Errorf("%s: the object needs apiVersion and kind, spelled so and indented alike", o.Origin)
		}
		o.TypeMeta = head.TypeMeta
		return append(objects, o), nil
	}

	var items []json.RawMessage
	if !mayBeList || json.Unmarshal(head.Items, &items) != nil {
		return nil, fmt.Errorf("%s: a List must hold a list of objects, and no further List", o.Origin)
	}
	for i, item := range items {
		var err error
		implied := metav1.TypeMeta{APIVersion: head.APIVersion, Kind: itemKind}
		if objects, err = unpack(objects, Object{implied, fmt.Sprintf("%s, item %d", o.Origin, i+1), item}, false); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
