package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/test/cluster"
	"github.com/weir-autoscaler/weir/test/fixture"
)

// No Weir runs on this cluster: it would overwrite the status, and call hosts that are not ours.
func TestWhatWasWrittenForTheReleaseOpensWhole(t *testing.T) {
	f := fixture.Private(t, cluster.Options{})
	f.Check(f.Cluster.InstallCRDs(t.Context()))
	files, err := filepath.Glob("testdata/released/examples/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	for _, file := range append(files, "testdata/released/stored.yaml") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			f, sh := fixture.On(t, f.Cluster), newShell(t, ".")
			for _, written := range sh.objects(sh.read(file)) {
				expectOpensWhole(f, written)
			}
		})
	}
}

// expectOpensWhole stores an object, and has today's Go types read it and write it back.
func expectOpensWhole(f *fixture.Fixture, written *unstructured.Unstructured) {
	f.Helper()
	ctx, api := f.Context(), client.WithFieldValidation(f.Cluster.Client, "Strict")
	stored := written.DeepCopy()
	stored.SetNamespace(f.Namespace)
	f.Check(api.Create(ctx, stored))
	status, hasStatus := written.Object["status"]
	if hasStatus {
		stored.Object["status"] = status
		f.Check(api.Status().Update(ctx, stored))
	}
	key := client.ObjectKeyFromObject(stored)
	expectWhole := func(when string) {
		f.Helper()
		f.Check(api.Get(ctx, key, stored))
		for _, part := range []string{"metadata", "spec", "status"} {
			for _, loss := range losses(part, written.Object[part], stored.Object[part]) {
				f.Errorf("%s %s, %s: %s", written.GetKind(), written.GetName(), when, loss)
			}
		}
	}
	expectWhole("as stored")

	empty, err := api.Scheme().New(written.GroupVersionKind())
	f.Check(err)
	typed := empty.(client.Object)
	// The HPA controller writes to the example's HPA meanwhile.
	f.Eventually(written.GetName()+" is updated", func() error {
		f.Check(api.Get(ctx, key, typed))
		typed.SetLabels(map[string]string{"edited": "true"})
		return api.Update(ctx, typed)
	})
	if hasStatus {
		f.Check(api.Status().Update(ctx, typed))
	}
	expectWhole("after decoding and an update")
}

// losses lists each value of a JSON tree that another tree lacks or has changed. The other may have more.
func losses(path string, want, got any) (lost []string) {
	switch want := want.(type) {
	case nil:
		return nil
	case map[string]any:
		fields, ok := got.(map[string]any)
		if !ok {
			return []string{path + " is gone"}
		}
		for name, value := range want {
			lost = append(lost, losses(path+"."+name, value, fields[name])...)
		}
		return lost
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return []string{fmt.Sprintf("%s has %d items, and had %d", path, len(items), len(want))}
		}
		for i := range want {
			lost = append(lost, losses(fmt.Sprintf("%s[%d]", path, i), want[i], items[i])...)
		}
		return lost
	}
	if before, after := canonical(want), canonical(got); before != after {
		return []string{fmt.Sprintf("%s is %s, and was %s", path, after, before)}
	}
	return nil
}

// canonical spells a value as Go writes it back, which is "1m0s" for "60s".
func canonical(value any) string {
	if text, ok := value.(string); ok {
		if duration, err := time.ParseDuration(text); err == nil {
			value = duration.String()
		}
	}
	text, _ := json.Marshal(value) // It came from JSON.
	return string(text)
}
