package decode

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// Transport returns a wrapper for rest.Config.Wrap, which is the one place that lists, watches and
// the replies to writes all pass through. report gets the message of each object that it marks.
func Transport(report func(message string)) func(http.RoundTripper) http.RoundTripper {
	return func(next http.RoundTripper) http.RoundTripper { return &transport{next, report} }
}

type transport struct {
	next   http.RoundTripper
	report func(message string)
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	kind, named := kindOf(request.URL.Path)
	if err != nil || kind == nil || response.StatusCode/100 != 2 || !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		return response, err
	}
	body := &filteredBody{Closer: response.Body, documents: json.NewDecoder(response.Body)}
	switch {
	case request.URL.Query().Get("watch") == "true":
		event := reflect.StructOf([]reflect.StructField{{Name: "Object", Type: kind, Tag: `json:"object"`}})
		body.filter = func(document json.RawMessage) json.RawMessage { return t.event(document, event, kind) }
	case named || request.Method == http.MethodPost:
		body.filter = func(document json.RawMessage) json.RawMessage { return t.object(document, kind) }
	default:
		body.filter = func(document json.RawMessage) json.RawMessage { return t.list(document, kind) }
	}
	response.Body, response.ContentLength = body, -1
	return response, nil
}

// kindOf returns nil unless the path is of Weir's API. named tells one object from a collection.
func kindOf(path string) (kind reflect.Type, named bool) {
	_, rest, ours := strings.Cut(path, "/apis/"+v1alpha1.GroupVersion.String()+"/")
	if !ours {
		return nil, false
	}
	steps := strings.Split(rest, "/")
	if len(steps) > 2 && steps[0] == "namespaces" {
		steps = steps[2:]
	}
	return resources[steps[0]], len(steps) > 1
}

func (t *transport) object(object json.RawMessage, kind reflect.Type) json.RawMessage {
	if decodes(object, kind) {
		return object
	}
	// A deletion is answered with a Status, and so is a watch that fails.
	var header struct{ Kind string }
	if json.Unmarshal(object, &header) != nil || header.Kind != kind.Name() {
		return object
	}
	object, message := salvage(object, kind)
	if message != "" {
		t.report(message)
	}
	return object
}

func (t *transport) event(document json.RawMessage, event, kind reflect.Type) json.RawMessage {
	var fields map[string]json.RawMessage
	if decodes(document, event) || json.Unmarshal(document, &fields) != nil {
		return document
	}
	fields["object"] = t.object(fields["object"], kind)
	return encode(fields)
}

func (t *transport) list(document json.RawMessage, kind reflect.Type) json.RawMessage {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	if json.Unmarshal(document, &fields) != nil || json.Unmarshal(fields["items"], &items) != nil {
		return document
	}
	changed := false
	for i, item := range items {
		items[i] = t.object(item, kind)
		changed = changed || !bytes.Equal(items[i], item)
	}
	if !changed {
		return document
	}
	fields["items"] = encode(items)
	return encode(fields)
}

// filteredBody passes each JSON document of a stream through filter.
type filteredBody struct {
	io.Closer
	documents *json.Decoder
	filter    func(json.RawMessage) json.RawMessage
	// document is reused, once the reader has had all of unread.
	document json.RawMessage
	unread   []byte
}

func (b *filteredBody) Read(into []byte) (int, error) {
	if len(b.unread) == 0 {
		if err := b.documents.Decode(&b.document); err != nil {
			return 0, err
		}
		b.unread = b.filter(b.document)
	}
	n := copy(into, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}
