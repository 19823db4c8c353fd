package dockerfile

import (
	"os/exec"
	"strings"
	"testing"
)

// This is the quick half. test/node compiles the same copy, and compares the result with the image.
func TestWhatTheDockerfileCopiesHasEveryPackage(t *testing.T) {
	dir := t.TempDir()
	if err := CopySources("../..", dir); err != nil {
		t.Fatal(err)
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-deps", "./cmd/...", "./hack/roots")
	list.Dir = dir
	packages, err := list.CombinedOutput()
	if err != nil {
		t.Fatalf("add what is missing to .dockerignore: %v\n%s", err, packages)
	}
	if strings.Contains(string(packages), "go-containerregistry") {
		t.Error("a shipped command imports the library that builds the image")
	}
}
