package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// user is a number, because a kubelet cannot tell from a name that it is not root.
const user = "65532:65532"

// imageSpec is what every platform's image has in common.
type imageSpec struct {
	entrypoint string
	labels     map[string]string
	created    time.Time
}

// index takes a folder for each platform, as OS/ARCH=FOLDER, in any order.
func (s imageSpec) index(folders []string) (v1.ImageIndex, error) {
	s.labels = maps.Clone(s.labels)
	s.labels["org.opencontainers.image.created"] = s.created.Format(time.RFC3339)
	// Registries show a multi-platform image by its index's annotations.
	index := mutate.Annotations(empty.Index, s.labels).(v1.ImageIndex)
	for _, pair := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		text, folder, _ := strings.Cut(pair, "=")
		platform, err := v1.ParsePlatform(text)
		if err != nil || platform.Architecture == "" || folder == "" {
			return nil, fmt.Errorf("%q is not a platform and a folder, such as linux/amd64=FOLDER", pair)
		}
		image, err := s.image(platform, folder)
		if err != nil {
			return nil, fmt.Errorf("packing %s: %w", folder, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index, nil
}

func (s imageSpec) image(platform *v1.Platform, folder string) (v1.Image, error) {
	var files bytes.Buffer
	if err := writeTar(&files, folder, s.created); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer),
		tarball.WithCompressionLevel(gzip.DefaultCompression), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Created: v1.Time{Time: s.created}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{s.entrypoint}, User: user, Labels: s.labels},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: s.created}}})
}
