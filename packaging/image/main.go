// Image writes an OCI image layout, without a container engine. It is behind `make image`.
// It is a module of its own, so that its library stays out of the agent's go.mod.
//
//	image OUTPUT VERSION ROOT...
//
// Each ROOT is a tar file of the image's files, and is named after its architecture, as in arm64.tar.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: image OUTPUT VERSION ROOT...")
	}
	if err := write(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

// write puts one index, with an image for each architecture, into a new layout.
func write(dir, version string, roots []string) error {
	var index v1.ImageIndex = empty.Index
	for _, root := range roots {
		platform := v1.Platform{OS: "linux", Architecture: strings.TrimSuffix(filepath.Base(root), ".tar")}
		image, err := imageOf(root, platform, version)
		if err != nil {
			return fmt.Errorf("%s: %w", root, err)
		}
		entry := mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}}
		index = mutate.AppendManifests(index, entry)
	}
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	return path.AppendIndex(index)
}

func imageOf(root string, platform v1.Platform, version string) (v1.Image, error) {
	layer, err := tarball.LayerFromFile(root, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           platform.OS,
		Architecture: platform.Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/usr/bin/evenping"},
			Env:        []string{"PATH=/usr/bin"},
			// With this signal the agent leaves its delays to the next one, as a rolling update needs.
			StopSignal: "SIGUSR2",
			Labels: map[string]string{
				"org.opencontainers.image.title":    "evenping",
				"org.opencontainers.image.version":  version,
				"org.opencontainers.image.licenses": "MIT",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	base = mutate.ConfigMediaType(mutate.MediaType(base, types.OCIManifestSchema1), types.OCIConfigJSON)
	return mutate.AppendLayers(base, layer)
}
