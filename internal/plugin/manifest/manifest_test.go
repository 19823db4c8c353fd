package manifest

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	first  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  note: |\n    “é”\n    ---\n"
	second = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n"
	plain  = first + "---\n" + second

	firstJSON  = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"note": "“é”\n---\n"}}`
	secondJSON = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`
)

type configMap struct {
	Metadata struct {
		Name       string `json:"name"`
		Generation int64  `json:"generation"`
	} `json:"metadata"`
	Data map[string]string `json:"data"`
}

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for form, text := range map[string]string{
		"plain":                 plain,
		"byte-order mark":       "\ufeff" + plain,
		"two files joined":      "\ufeff" + first + "\ufeff---\n" + second,
		"CRLF":                  strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":                    strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16":                utf16,
		"Windows-1252":          strings.Replace(plain, "“é”", "\x93\xe9\x94", 1),
		"title and empty lines": "# Our settings\n\n \t\n---\n" + plain + "\n\t\n",
		"empty documents":       "---\n---\n" + first + "--- # Source: b.yaml\n# nothing\n---\n" + second + "---",
		"directive and end":     "%YAML 1.2\n---\n" + first + "...\n---\n" + second + "...\n\x1a",
		"end with no start":     first + "...\n" + second,
		"merged keys":           "kind: List\nitems:\n- &a " + firstJSON + "\n- {<<: *a, metadata: {name: b}, data: {}}",
		"Markdown fences":       "```yaml\n" + first + "```\n\n```json\n" + secondJSON + "\n```\n",
		"List":                  "apiVersion: v1\nkind: List\nitems:\n- " + firstJSON + "\n- " + secondJSON,
		"typed List":            `{"apiVersion": "v1", "kind": "ConfigMapList", "items": [` + firstJSON + `, {"metadata": {"name": "b"}}]}`,
		"JSON array with tabs":  "[\n\t" + firstJSON + ",\n\t" + secondJSON + "\n]",
		"JSON lines":            firstJSON + "\n" + secondJSON,
	} {
		objects, err := Read("f", strings.NewReader(text))
		var got []string
		for _, object := range objects {
			var decoded configMap
			if _, err := object.Decode(&decoded); err != nil {
				t.Errorf("%s: %v", form, err)
			}
			got = append(got, object.Kind, decoded.Metadata.Name, decoded.Data["note"])
		}
		if want := `["ConfigMap" "a" "“é”\n---\n" "ConfigMap" "b" ""]`; err != nil || fmt.Sprintf("%q", got) != want {
			t.Errorf("%s: got %q and %v, want %s", form, got, err, want)
		}
	}
}

func TestReadNamesTheLineAndTheCauseAndNoValue(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "holds no objects",
		"Our settings\n---\n" + second:           "line 1: this is text and not an object",
		"Our settings\n" + second:                "any title begins with #",
		plain + "data:\n\tkey: hunter2\n":        "line 15: found character that cannot start any token: indent with spaces",
		plain + second:                           `line 14: "apiVersion" is given twice`,
		plain + "data:\n\u00a0 key: x\n":         "line 15: a no-break",
		plain + "data:\n  key: “hunter2”\n":      "line 15: a value is in curly quotes",
		plain + "data:\n  key: *hunter2\n":       "line 9: the document that begins here is not valid YAML",
		plain + "data:\n  k: {{ hunter2 }}":      "render it first",
		firstJSON + "\n" + secondJSON[:40]:       "more text follows the object",
		" apiVersion: v1\n kind: A\nspec: {}\n":  "more text follows the object",
		"APIVersion: v1\nKind: ConfigMap\n":      "needs apiVersion and kind",
		"\x1f\x8b\x08\x00":                       "not text",
		strings.Repeat("#", MaxBytes+1):          "larger than 16 MiB",
		strings.Repeat(secondJSON, MaxObjects+1): "more than 10000 objects",
	} {
		if _, err := Read("f", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestDecodeListsUnknownFieldsAndExplainsWrongTypes(t *testing.T) {
	unknown, err := Object{JSON: []byte(`{"metadata": {"Name": "a"}}`)}.Decode(&configMap{})
	if err != nil || fmt.Sprint(unknown) != "[metadata.Name]" {
		t.Errorf("got %v and %v", unknown, err)
	}
	_, err = Object{JSON: []byte(`{"metadata": {"generation": "7"}}`)}.Decode(&configMap{})
	if err == nil || !strings.Contains(err.Error(), "metadata.generation must be a whole number, without quotes") {
		t.Errorf("got %v", err)
	}
}
