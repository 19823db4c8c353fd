package manifest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestWhatWouldFillTheMemoryIsRefusedWithItsLimit(t *testing.T) {
	anchored := second + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: ["
	nested := func(each string) string {
		text := second + "k0: &k0 {a: 1}\n"
		for i := range 80 {
			text += fmt.Sprintf("k%d: &k%[1]d "+each+"\n", i+1, i)
		}
		return text
	}
	for name, c := range map[string]struct{ text, want string }{
		"aliases of long text":     {anchored + strings.Repeat("*a,", 3000) + "]", "limit of 16 MiB"},
		"the same, in many parts":  {strings.Repeat(anchored+strings.Repeat("*a,", 10)+"]\n---\n", 4), "more than 32 MiB"},
		"aliases of aliases":       {nested("[*k%[2]d, *k%[2]d]"), "aliases written out"},
		"merge keys":               {nested("{<<: [*k%[2]d, *k%[2]d]}"), "aliases written out"},
		"an alias in its anchor":   {second + "a: &a [*a]", "aliases written out"},
		"a repeat beside an alias": {second + "a: &a 1\na: *a", `line 6: "a" is given twice`},
		"a repeat in JSON":         {`{"apiVersion": "v1", "kind": "A", "kind": "B"}`, `"kind" is given twice`},
		"a long list":              {strings.Repeat("- a\n", MaxDocumentValues+1), "more than 300000 keys and list items"},
		"a long line":              {"a: [" + strings.Repeat("a,", MaxDocumentValues) + "]", "more than 300000 keys and list items"},
		"a long JSON list":         {"[" + strings.Repeat("null,", MaxValues) + "null]", "more than 1000000 keys and list items"},
		"many documents":           {strings.Repeat("---\n", MaxObjects+1), "more than 10000 objects"},
		"deep nesting":             {strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000), "more than 10000 deep"},
		"text that grows":          {strings.Repeat("\x80", MaxBytes/2), "larger than 16 MiB"},
	} {
		if _, err := Read("f", strings.NewReader(c.text)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %.200v, want %q", name, err, c.want)
		}
	}
}

func TestOneObjectAndSeveralFilesHaveLimitsToo(t *testing.T) {
	large := Object{JSON: []byte(`{"a": [` + strings.Repeat("1,", MaxObjectValues) + "1]}")}
	if _, err := large.Decode(&configMap{}); !strings.Contains(fmt.Sprint(err), "more than 100000 keys") {
		t.Errorf("got %v", err)
	}
	if within, past := CheckTotal(slices.Repeat([]Object{large}, 9)), CheckTotal(slices.Repeat([]Object{large}, 10)); within != nil || past == nil {
		t.Errorf("got %v within the limit, and %v past it", within, past)
	}
}
