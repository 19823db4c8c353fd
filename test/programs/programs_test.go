package programs

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const (
	toolScript = "#!/bin/sh\necho tool 2.0\n"
	// condaScript stands in for micromamba: its fifth argument is the prefix.
	condaScript = "#!/bin/sh\nmkdir -p \"$5/bin\" && echo \"$*\" > \"$5/bin/tool\"\n"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newFinder(t *testing.T) finder {
	t.Helper()
	return finder{
		cache: t.TempDir(), platform: platform{"darwin", "arm64"}, progress: io.Discard,
		micromamba: func(platform) *download { return nil },
	}
}

func tool(d *download) program {
	return program{name: "tool", fit: regexp.MustCompile(`tool 2\.`), download: func(platform) *download { return d }}
}

func dirWith(t *testing.T, name, script string) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700))
	return dir
}

// publish serves files on loopback, and counts the requests.
func publish(t *testing.T, files map[string]string) (string, *atomic.Int32) {
	t.Helper()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		content, ok := files[r.URL.Path]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, content)
	}))
	t.Cleanup(server.Close)
	return server.URL, &requests
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func contentOf(t *testing.T, f finder, p program) string {
	t.Helper()
	path, err := f.find(t.Context(), p)
	check(t, err)
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

func TestAnUnfitCopyOnPathIsPassedOver(t *testing.T) {
	f := newFinder(t)
	f.searchPath = []string{dirWith(t, "tool", "#!/bin/sh\necho tool 1.9\n"), dirWith(t, "tool", toolScript)}
	if got := contentOf(t, f, tool(nil)); got != toolScript {
		t.Errorf("found %q", got)
	}
}

func TestDownloadsAreVerifiedUnpackedAndCached(t *testing.T) {
	var tarred, zipped bytes.Buffer
	gz := gzip.NewWriter(&tarred)
	tw, zw := tar.NewWriter(gz), zip.NewWriter(&zipped)
	check(t, tw.AddFS(os.DirFS(dirWith(t, "tool", toolScript))), tw.Close(), gz.Close())
	check(t, zw.AddFS(os.DirFS(dirWith(t, "tool", toolScript))), zw.Close())
	url, requests := publish(t, map[string]string{
		"/tool": toolScript, "/tool.sha256": sum(toolScript) + "\n",
		"/tool.tar.gz": tarred.String(), "/tool.zip": zipped.String(),
		"/SUMS": sum(tarred.String()) + "  tool.tar.gz\n" + sum(zipped.String()) + " *tool.zip\n",
	})

	for _, d := range []*download{
		{url: url + "/tool", checksums: url + "/tool.sha256"},
		{url: url + "/tool.tar.gz", checksums: url + "/SUMS", member: "tool"},
		{url: url + "/tool.zip", checksums: url + "/SUMS", member: "tool"},
	} {
		requests.Store(0)
		f := newFinder(t)
		var callers sync.WaitGroup
		for range 5 {
			callers.Go(func() {
				if _, err := f.find(t.Context(), tool(d)); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		if got := contentOf(t, f, tool(d)); got != toolScript || requests.Load() != 2 {
			t.Errorf("%s: got %q in %d requests, want the program in 2", d.url, got, requests.Load())
		}
	}
}

func TestABadDownloadIsRefusedAndNotCached(t *testing.T) {
	url, _ := publish(t, map[string]string{"/tool": toolScript, "/wrong": sum("other"), "/others": sum(toolScript) + "  other\n"})
	for checksums, want := range map[string]string{"/wrong": "but its makers publish", "/others": "has no checksum for tool", "/missing": "404"} {
		f, d := newFinder(t), &download{url: url + "/tool", checksums: url + checksums}
		if _, err := f.find(t.Context(), tool(d)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, err := os.Stat(f.downloadDir(d)); err == nil {
			t.Errorf("%s: the refused download was kept", checksums)
		}
	}
}

func TestCondaComesFirstAndTheMakersWhenItFails(t *testing.T) {
	url, _ := publish(t, map[string]string{"/tool": toolScript, "/sum": sum(toolScript)})
	p := tool(&download{url: url + "/tool", checksums: url + "/sum"})
	p.conda = []string{"tool=2.0"}
	for script, want := range map[string]string{condaScript: "--channel conda-forge tool=2.0", "#!/bin/sh\nexit 1\n": toolScript} {
		f := newFinder(t)
		f.searchPath = []string{dirWith(t, "conda", script)}
		if got := contentOf(t, f, p); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMicromambaIsFetchedWhereTheMakersHaveNoBuild(t *testing.T) {
	url, _ := publish(t, map[string]string{"/micromamba": condaScript, "/sum": sum(condaScript)})
	f, p := newFinder(t), tool(nil)
	f.micromamba = func(platform) *download { return &download{url: url + "/micromamba", checksums: url + "/sum"} }
	p.conda = []string{"tool=2.0"}
	if got := contentOf(t, f, p); !strings.Contains(got, "tool=2.0") {
		t.Errorf("got %q", got)
	}
}

func TestAPlatformWithNoBuildIsToldTheWayRound(t *testing.T) {
	rows := kubernetesPrograms(NewestKubernetes)
	_, err := newFinder(t).find(t.Context(), rows[len(rows)-1])
	for _, want := range []string{"kube-scheduler for darwin/arm64", "publish no build", "make WHAT=cmd/kube-scheduler"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheEnvironmentChoosesKubernetesUnlessTheCallerDoes(t *testing.T) {
	for _, c := range []struct{ asked, environment, want string }{
		{"", "", NewestKubernetes},
		{"", "1.30", OldestKubernetes},
		{"", "v1.31.2", "1.31.2"},
		{"1.33", "1.30", "1.33.4"},
		{"", "1.3", ""},
		{"", "../1.30.3", ""},
	} {
		t.Setenv("WEIR_KUBERNETES", c.environment)
		if got, err := KubernetesRelease(c.asked); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
