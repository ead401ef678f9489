// Package bundle turns a source's files into an artifact: it finds their
// format, keeps what a render can reach, and gives that a digest.
package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/source/cache"
)

// Offer is what a source points at now, found as cheaply as its server allows.
type Offer struct {
	// ID changes whenever the files may have.
	ID string
	// Open fetches the files and checks their signature.
	Open func() (*Contents, error)
}

// Contents are a source's files and where they came from.
type Contents struct {
	Files *Node
	// Path is the release's folder in Files.
	Path string
	// Chart says that the files were published as a chart, so Chart.yaml must be there.
	Chart bool
	// Workspace says that a chart here is as its author keeps it: .helmignore
	// applies, and its dependencies are yet to be built.
	Workspace bool
	// Mount fetches a submodule.
	Mount func(Submodule) (*Node, error)

	Digest, Version, Commit string
}

// Builder makes the artifacts of one source.
type Builder struct {
	Source release.Source
	Cache  *cache.Cache
	// Dependency fetches a chart that another depends on.
	Dependency func(Dependency) (*Node, error)
	// Previous, if set, lends its archive when the content has not moved.
	Previous *release.Artifact
}

// Build makes the artifact.
func (b Builder) Build(c *Contents) (*release.Artifact, error) {
	t := &tree{root: c.Files, mount: c.Mount}
	folder, dir, err := t.find(strings.TrimPrefix(c.Path, "/"))
	if err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	if !folder.isFolder() {
		return nil, fmt.Errorf("path: %s is a file; name its folder", c.Path)
	}

	a := &release.Artifact{Format: cmp.Or(b.Source.Format, detect(folder, c)), Version: c.Version, Commit: c.Commit}
	var files *Node
	switch a.Format {
	case release.FormatHelm:
		files, err = b.chart(t, dir, c.Workspace)
	case release.FormatKustomize:
		files, a.Root, err = kustomization(t, dir)
	case release.FormatPlain:
		files, err = b.manifests(t, dir)
	default:
		err = fmt.Errorf("format %q is none of Helm, Kustomize and Plain", a.Format)
	}
	if err != nil {
		return nil, err
	}
	if err := refuseEncrypted(a.Format, files); err != nil {
		return nil, err
	}
	if a.Values, err = b.values(t, dir); err != nil {
		return nil, fmt.Errorf("valuesFiles: %w", err)
	}
	if a.Content, err = content(a, files); err != nil {
		return nil, err
	}
	a.Digest = cmp.Or(c.Digest, a.Content)
	if b.Previous != nil && b.Previous.Content == a.Content {
		a.Archive = b.Previous.Archive
	} else if a.Archive, err = pack(files); err != nil {
		return nil, err
	}
	return a, nil
}

func detect(folder *Node, c *Contents) release.Format {
	switch {
	case c.Chart || folder.Children["Chart.yaml"] != nil:
		return release.FormatHelm
	case kustomizationFile(folder) != "":
		return release.FormatKustomize
	}
	return release.FormatPlain
}

func (b Builder) manifests(t *tree, dir string) (*Node, error) {
	found := false
	files, err := t.copy(dir, func(name string, isFolder bool) bool {
		// Hidden files, like hidden folders, configure tools: .sops.yaml, .gitlab-ci.yml.
		if strings.HasPrefix(path.Base(name), ".") {
			return true
		}
		isManifest := !isFolder && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
		found = found || isManifest
		return !isFolder && !isManifest
	})
	if err == nil && !found && b.Source.Format == release.FormatAuto {
		return nil, errors.New("there is no Chart.yaml, kustomization.yaml or manifest (a file whose name ends in .yaml, .yml or .json); set format to Plain if the release is meant to be empty")
	}
	return files, err
}

func (b Builder) values(t *tree, dir string) ([]release.File, error) {
	var files []release.File
	for _, name := range b.Source.ValuesFiles {
		data, err := t.read(join(dir, name))
		if err != nil {
			return nil, err
		}
		if err := t.charge(&Node{Data: cache.Bytes(data)}); err != nil {
			return nil, err
		}
		if isEncrypted(data) {
			return nil, encryptedError(name)
		}
		files = append(files, release.File{Name: name, Data: data})
	}
	return files, nil
}
