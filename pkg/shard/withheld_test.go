package shard

import (
	"fmt"
	"strings"
	"testing"
)

func TestALongWithheldListSparesNamespacesWithFewFaults(t *testing.T) {
	keys := []string{"shop/a"}
	for i := range 5000 {
		keys = append(keys, fmt.Sprint("batch/", i))
	}
	list := withheldList(keys)
	for key, want := range map[string]bool{"shop/a": true, "shop/b": false, "batch/7": true, "other/a": false} {
		if listed(list, key) != want {
			t.Errorf("%s is listed in %q: %t", key, list, !want)
		}
	}
	for i := range 5000 {
		keys = append(keys, fmt.Sprint("team", i, "/a"))
	}
	if list = withheldList(keys); strings.Count(list, ",") >= mostWithheld || !listed(list, "team4999/a") {
		t.Errorf("5,000 namespaces give %.100q", list)
	}
}
