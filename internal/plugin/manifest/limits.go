package manifest

import (
	"errors"
	"fmt"
	"io"
	"strings"

	yamltree "go.yaml.in/yaml/v3"
)

// The limits of what Read takes. Parsing costs hundreds of bytes for each key or list item, however
// short, so the size of a file does not bound the memory.
const (
	MaxBytes   = 16 << 20
	MaxObjects = 10_000
	// MaxValues is the keys and list items in all, MaxDocumentValues those in one YAML document,
	// and MaxObjectValues those in one object that is decoded.
	MaxValues         = 1_000_000
	MaxDocumentValues = 300_000
	MaxObjectValues   = 100_000
	// maxJSONBytes leaves room for the quotes and escapes that YAML does without.
	maxJSONBytes = 2 * MaxBytes
)

var (
	errTooMany       = fmt.Errorf("more than %d objects: split the file", MaxObjects)
	errLargeDocument = fmt.Errorf("the document that begins here has more than %d keys and list items, the limit for YAML: part its objects with ---, or save it as JSON", MaxDocumentValues)
	errSecondValue   = errors.New("more text follows the object that begins here: check the indentation, or put --- between objects; JSON lines must each be whole, with no comments")
	errExpansion     = fmt.Errorf("with its aliases written out, the document that begins here passes the limit of %d MiB or of %d keys and list items: use fewer", MaxBytes>>20, MaxDocumentValues)
)

// size is an amount of text, and the keys and list items in it.
type size struct{ bytes, values int }

// add refuses a total that passes the limits.
func (s *size) add(more size) error {
	s.bytes, s.values = s.bytes+more.bytes, s.values+more.values
	switch {
	case s.values > MaxValues:
		return fmt.Errorf("more than %d keys and list items, which is the limit: give fewer objects at once", MaxValues)
	case s.bytes > maxJSONBytes:
		return fmt.Errorf("more than %d MiB as JSON with any aliases written out, which is the limit: give fewer objects at once", maxJSONBytes>>20)
	}
	return nil
}

// CheckTotal holds the objects of several files to the limits of one.
func CheckTotal(objects []Object) error {
	if len(objects) > MaxObjects {
		return fmt.Errorf("more than %d objects, which is the limit: give fewer at once", MaxObjects)
	}
	var total size
	for _, object := range objects {
		total.bytes, total.values = total.bytes+len(object.JSON), total.values+countValues(string(object.JSON))
	}
	return total.add(size{})
}

// countValues counts the marks that can begin a key or a list item in YAML or JSON. It does not parse,
// and so also counts those inside text.
func countValues(text string) (count int) {
	for i := range len(text) {
		switch text[i] {
		case ',', '[', '{':
			count++
		case '-', ':', '?':
			// These are marks only before a space or a line break, of which YAML has some outside ASCII.
			if next := i + 1; next < len(text) && (text[next] <= ' ' || text[next] > '~') {
				count++
			}
		}
	}
	return count
}

// measureExpanded says how large a YAML document is once its aliases are written out, without doing
// that. It also refuses a key that is given twice, and text after the value, which converting would drop.
func measureExpanded(text string) (size, error) {
	var root yamltree.Node
	decoder := yamltree.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return size{}, nil
	} else if err != nil {
		return size{}, err
	}
	if !errors.Is(decoder.Decode(&yamltree.Node{}), io.EOF) {
		return size{}, errSecondValue
	}
	return anchors{}.measure(&root)
}

// anchors holds the size of each anchored node that has been measured.
type anchors map[*yamltree.Node]size

func (a anchors) measure(node *yamltree.Node) (size, error) {
	if node.Alias != nil {
		if measured, ok := a[node.Alias]; ok {
			return measured, nil
		}
		// The alias is inside its own anchor, and so has no end.
		return size{bytes: MaxBytes + 1}, nil
	}
	total := size{bytes: len(node.Value), values: len(node.Content)}
	if node.Kind == yamltree.MappingNode {
		total.values /= 2
		if err := checkKeys(node); err != nil {
			return size{}, err
		}
	}
	for _, child := range node.Content {
		part, err := a.measure(child)
		if err != nil {
			return size{}, err
		}
		// Aliases of aliases would overflow a plain sum.
		total = size{min(total.bytes+part.bytes, MaxBytes+1), min(total.values+part.values, MaxDocumentValues+1)}
	}
	if node.Anchor != "" {
		a[node] = total
	}
	return total, nil
}

func checkKeys(mapping *yamltree.Node) error {
	seen := map[string]bool{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if key.Kind == yamltree.ScalarNode && key.Value != "<<" && seen[key.Value] {
			// It is worded as the strict parser's error is, for explainYAML.
			return fmt.Errorf("line %d: key %.100q already set", key.Line, key.Value)
		}
		seen[key.Value] = true
	}
	return nil
}
