package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// standIns gives the arguments for two platforms whose program is only its architecture's name.
func standIns(t *testing.T, umask os.FileMode, modified time.Time) []string {
	args := []string{"-entrypoint=/weir", "-created=1700000000", "-label=org.opencontainers.image.version=v1", "-label=empty="}
	for _, arch := range []string{"amd64", "arm64"} {
		dir := t.TempDir()
		program := filepath.Join(dir, "weir")
		check(t, errors.Join(
			os.WriteFile(program, []byte(arch), 0o777&^umask), os.Chtimes(program, modified, modified),
			os.Mkdir(filepath.Join(dir, "etc"), 0o777&^umask), os.WriteFile(filepath.Join(dir, "etc", "roots"), []byte("pem"), 0o666&^umask)))
		args = append(args, "linux/"+arch+"="+dir)
	}
	return args
}

func expectBothPlatforms(t *testing.T, index v1.ImageIndex) {
	t.Helper()
	check(t, validate.Index(index))
	manifest, err := index.IndexManifest()
	check(t, err)
	var got []string
	for _, entry := range manifest.Manifests {
		image, err := index.Image(entry.Digest)
		check(t, err)
		config, err := image.ConfigFile()
		check(t, err)
		text := fmt.Sprintln(entry.Platform, entry.MediaType == types.OCIManifestSchema1, config.Platform(), config.Config.User, config.Config.Entrypoint, config.Config.Labels)
		files := tar.NewReader(mutate.Extract(image))
		for header, err := files.Next(); !errors.Is(err, io.EOF); header, err = files.Next() {
			check(t, err)
			content, err := io.ReadAll(files)
			check(t, err)
			text += fmt.Sprintf("%s %o %d %q;", header.Name, header.Mode, header.Uid, content)
		}
		got = append(got, text)
	}
	const each = "linux/%[1]s true linux/%[1]s 65532:65532 [/weir] map[org.opencontainers.image.created:2023-11-14T22:13:20Z org.opencontainers.image.version:v1]\n" +
		`etc 755 0 "";etc/roots 644 0 "pem";weir 755 0 %[1]q;`
	if want := []string{fmt.Sprintf(each, "amd64"), fmt.Sprintf(each, "arm64")}; !slices.Equal(got, want) || manifest.MediaType != types.OCIImageIndex {
		t.Errorf("got a %s with\n%s\nwant\n%s", manifest.MediaType, got, want)
	}
}

func TestTheFileHasBothPlatformsAndIsReproducible(t *testing.T) {
	dir := t.TempDir()
	write := func(file string, args []string) []byte {
		path := filepath.Join(dir, "new", file)
		check(t, run(t.Context(), append([]string{"-name=weir:v1", "-output=" + path}, args...), io.Discard))
		content, err := os.ReadFile(path)
		check(t, err)
		return content
	}
	first := write("first.tar", standIns(t, 0o022, time.Now()))
	other := standIns(t, 0o077, time.Now().Add(-time.Hour))
	slices.Reverse(other[len(other)-2:])
	if !bytes.Equal(first, write("second.tar", other)) {
		t.Error("another umask, time, folder or order of platforms gives another file")
	}

	check(t, exec.CommandContext(t.Context(), "tar", "-xf", filepath.Join(dir, "new", "first.tar"), "-C", dir).Run())
	top, err := layout.ImageIndexFromPath(dir)
	check(t, err)
	listed, err := top.IndexManifest()
	check(t, err)
	if got := listed.Manifests[0].Annotations["io.containerd.image.name"]; got != "docker.io/library/weir:v1" {
		t.Errorf("containerd would name it %q", got)
	}
	index, err := top.ImageIndex(listed.Manifests[0].Digest)
	check(t, err)
	expectBothPlatforms(t, index)
}

func TestAPushUsesDockersCredentials(t *testing.T) {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); user != "me" || password != "dummy" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, request)
	}))
	defer server.Close()
	host, home := server.Listener.Addr().String(), t.TempDir()
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, home)
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
	t.Setenv("DOCKER_AUTH_CONFIG", "")
	args := append([]string{"-name=" + host + "/team/weir:v1"}, standIns(t, 0o022, time.Now())...)

	if err := run(t.Context(), args, io.Discard); !strings.Contains(fmt.Sprint(err), "docker login") {
		t.Errorf("with no credentials: %v", err)
	}

	check(t, os.WriteFile(filepath.Join(home, "config.json"), fmt.Appendf(nil, `{"auths": {%q: {"username": "me", "password": "dummy"}}}`, host), 0o600))
	var printed strings.Builder
	check(t, run(t.Context(), args, &printed))
	tag, err := name.NewTag(host + "/team/weir:v1")
	check(t, err)
	index, err := remote.Index(tag, remote.WithAuth(&authn.Basic{Username: "me", Password: "dummy"}))
	check(t, err)
	expectBothPlatforms(t, index)
	if digest, err := index.Digest(); err != nil || !strings.Contains(printed.String(), digest.String()) {
		t.Errorf("the registry has %s (%v), but it printed %q", digest, err, &printed)
	}
}

func TestTheScriptRefusesBadSettingsBeforeItBuilds(t *testing.T) {
	// Were a setting let through, this would end the script before it could push anywhere.
	noGo := t.TempDir()
	check(t, os.WriteFile(filepath.Join(noGo, "go"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	for setting, want := range map[string]string{
		"IMAGE=weir": "no registry", "IMAGE=team/weir": "no registry", "IMAGE=localhost/weir:v1": "no tag", "IMAGE=localhost/Team/weir": "lower case",
		"IMAGE=https://localhost/weir": "such as", "VERSION=v1+build": "tag", "PLATFORMS=darwin/arm64": "darwin/arm64",
	} {
		script := exec.CommandContext(t.Context(), "../image")
		script.Env = []string{"PATH=" + noGo + ":" + os.Getenv("PATH"), setting}
		if printed, err := script.CombinedOutput(); err == nil || !strings.Contains(string(printed), want) || strings.Contains(string(printed), "Building") {
			t.Errorf("%s: %v: %s", setting, err, printed)
		}
	}
}
