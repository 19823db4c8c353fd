// Package dockerfile follows Weir's Dockerfile with no container engine, as far as tests need: it lays out what
// the build stage copies, and reads the instructions. It refuses a COPY that it cannot follow.
package dockerfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"
)

// Instructions gives the arguments of each instruction of one kind, such as "USER", in the Dockerfile at root.
func Instructions(root, kind string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(root, "Dockerfile"))
	var found []string
	for line := range strings.Lines(regexp.MustCompile(`\\\n\s*`).ReplaceAllString(string(text), "")) {
		if arguments, ok := strings.CutPrefix(line, kind+" "); ok {
			found = append(found, strings.TrimSpace(arguments))
		}
	}
	return found, err
}

// CopySources writes into dir the files of root that the build stage would have.
func CopySources(root, dir string) error {
	copies, err := Instructions(root, "COPY")
	if want := []string{". .", "--from=build /out/ /"}; err == nil && !slices.Equal(copies, want) {
		err = fmt.Errorf("the Dockerfile copies %q, and test/dockerfile can follow only %q", copies, want)
	}
	text, unread := os.ReadFile(filepath.Join(root, ".dockerignore"))
	patterns, unparsed := ignorefile.ReadAll(bytes.NewReader(text))
	ignored, invalid := patternmatcher.New(patterns)
	if err := errors.Join(err, unread, unparsed, invalid); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, walkErr error) error {
		skip, err := ignored.MatchesOrParentMatches(path)
		// Other tests may be removing what is ignored.
		if err != nil || skip || path == "." {
			return err
		}
		if walkErr != nil || entry.IsDir() {
			return walkErr
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, err := os.ReadFile(filepath.Join(root, path))
		target := filepath.Join(dir, path)
		return errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o750), os.WriteFile(target, content, info.Mode()))
	})
}
