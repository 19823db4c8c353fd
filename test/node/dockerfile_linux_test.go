package node

import (
	"archive/tar"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/weir-autoscaler/weir/test/dockerfile"
	"github.com/weir-autoscaler/weir/test/fixture"
)

func TestThePushedImageIsTheWrittenOneAndTheDockerfiles(t *testing.T) {
	archive := must(currentImage())(t)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	pushedTo := server.Listener.Addr().String() + "/weir"
	must(build(checkout, []string{"IMAGE=" + pushedTo}, "hack/image"))(t)
	pushed := must(remote.Get(must(name.NewTag(pushedTo+":"+currentVersion))(t), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH})))(t)
	check(t, fixture.Contains(must(build(scratch, nil, "tar", "-xOf", archive, "index.json"))(t), pushed.Digest.String()))
	image := must(pushed.Image())(t)

	out := followBuildStage(t)
	if got, want := filesOfFolder(t, out), filesOfImage(t, image); !maps.Equal(got, want) {
		t.Errorf("the Dockerfile gives\n%v\nand hack/image\n%v", got, want)
	}
	expectSameSettings(t, must(image.ConfigFile())(t).Config)
	check(t, fixture.Contains(must(build(out, nil, "./weir", "--version"))(t), currentVersion))
	roots := must(os.ReadFile(filepath.Join(out, "etc/ssl/certs/ca-certificates.crt")))(t)
	if count := strings.Count(string(roots), "BEGIN CERTIFICATE"); count < 50 || !x509.NewCertPool().AppendCertsFromPEM(roots) {
		t.Errorf("the image has %d authorities, or none that parses", count)
	}
}

// followBuildStage runs the Dockerfile's command on what the Dockerfile copies, and returns the folder that stands for /out.
func followBuildStage(t *testing.T) string {
	source, out := t.TempDir(), t.TempDir()
	check(t, dockerfile.CopySources(checkout, source))
	for _, command := range must(dockerfile.Instructions(checkout, "RUN"))(t) {
		command = strings.ReplaceAll(regexp.MustCompile(`--mount=\S+`).ReplaceAllString(command, ""), " /out", ` "$OUT"`)
		must(build(source, []string{"TARGETARCH=" + runtime.GOARCH, "OUT=" + out}, "sh", "-c", command))(t)
	}
	return out
}

func expectSameSettings(t *testing.T, image v1.Config) {
	instruction := func(kind string) string { return strings.Join(must(dockerfile.Instructions(checkout, kind))(t), " ") }
	check(t, fixture.Equal(instruction("USER"), image.User))
	var entrypoint []string
	if err := json.Unmarshal([]byte(instruction("ENTRYPOINT")), &entrypoint); err != nil || !slices.Equal(entrypoint, image.Entrypoint) {
		t.Errorf("the Dockerfile runs %q (%v), and the image %q", entrypoint, err, image.Entrypoint)
	}
	labels := map[string]string{}
	for _, pair := range regexp.MustCompile(`(\S+)="([^"]*)"`).FindAllStringSubmatch(instruction("LABEL"), -1) {
		labels[pair[1]] = os.Expand(pair[2], func(argument string) string {
			return image.Labels["org.opencontainers.image."+strings.ToLower(argument)]
		})
	}
	if !maps.Equal(labels, image.Labels) || labels["org.opencontainers.image.version"] != currentVersion {
		t.Errorf("the Dockerfile's labels are\n%v\nand the image's\n%v", labels, image.Labels)
	}
}

func describeFile(mode fs.FileMode, content []byte) string {
	return fmt.Sprintf("%v %x", mode, sha256.Sum256(content))
}

func filesOfFolder(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = describeFile(must(entry.Info())(t).Mode(), must(os.ReadFile(filepath.Join(dir, path)))(t))
		}
		return err
	}))
	return files
}

func filesOfImage(t *testing.T, image v1.Image) map[string]string {
	files, archive := map[string]string{}, tar.NewReader(mutate.Extract(image))
	for header, err := archive.Next(); !errors.Is(err, io.EOF); header, err = archive.Next() {
		check(t, err)
		if header.Typeflag != tar.TypeDir {
			files[header.Name] = describeFile(header.FileInfo().Mode(), must(io.ReadAll(archive))(t))
		}
	}
	return files
}
