// Package bundle turns a source's files into an artifact: it detects their format, keeps the files that a render can
// read, and computes their digest.
package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/core/written"
	"windvane.dev/windvane/internal/inputs/source/cache"
)

// Resolved is the version that a source points at, found with as little downloading as its server allows.
type Resolved struct {
	// ID changes whenever the files may have. It is empty if only reading them can tell.
	ID string
	// Head is zero for any source but git.
	Head core.GitHead
	// Open fetches the files and checks their signature.
	Open func() (*Contents, error)
}

// Contents are a source's files and where they came from.
type Contents struct {
	Files *Node
	// Archive is true if Files came from an archive, and so may all be inside one top-level folder.
	Archive bool
	// Path is the release's folder in Files.
	Path string
	// Chart says that the files were published as a chart, so Chart.yaml must be there.
	Chart bool
	// Workspace is true if a chart here is not packaged yet: .helmignore applies, and its dependencies must be built.
	Workspace bool
	// Mount fetches a submodule. It is nil if there are none.
	Mount func(Submodule) (*Node, error)

	Digest, Version, Commit string
	Annotations             map[string]string
}

// Builder makes the artifacts of one source.
type Builder struct {
	Source core.Source
	Cache  *cache.Cache
	Limits limits.Set
	// Dependency fetches a chart that another depends on.
	Dependency func(Dependency) (*Node, error)
	// Downloaded has the attachments at URLs that exist.
	Downloaded map[string][]byte
	// Previous is the last artifact, or nil. Its archive is reused if the content is unchanged.
	Previous *core.Artifact
}

// Build makes the artifact, from the files that Select returned.
func (b Builder) Build(c *Contents) (*core.Artifact, error) {
	t := &tree{root: c.Files, limits: b.Limits}
	a := &core.Artifact{Version: c.Version, Commit: c.Commit, Annotations: c.Annotations, Kustomize: b.Source.Kustomize}
	if b.Source.Format == core.FormatAttachments || b.Source.Format == core.FormatListing {
		return b.withoutArchive(t, c, a)
	}
	files, dir, err := b.files(t, c, a)
	if err != nil {
		if b.Source.Layout != "" {
			err = core.AsProblem(err, core.ReasonRenderFailed)
		}
		return nil, cmp.Or(core.FaultOf(err), core.FaultFiles).Mark(err)
	}
	if a.Format == core.FormatHelm {
		// Errors in Chart.yaml are left for the render to report.
		m, _ := t.withRoot(files).metadata("Chart.yaml")
		text, _ := t.withRoot(files).read("Chart.yaml")
		a.Warnings = written.Warnings("Chart.yaml", text)
		a.ChartName, a.ChartVersion = m.Name, m.Version
		if len(b.Source.Defaults) > 0 {
			if err := b.replaceDefaults(t, files, a); err != nil {
				return nil, core.FaultDefaults.Mark(fmt.Errorf("valuesFiles: %w", err))
			}
		}
	}
	if a.Encrypted, err = b.encryptedFiles(a, files); err != nil {
		return nil, core.FaultFiles.Mark(err)
	}
	if c.Commit != "" {
		if err := refuseLFSPointers(a.Format, files); err != nil {
			return nil, core.FaultFiles.Mark(err)
		}
	}
	if a.Values, err = b.valuesFiles(t, dir, b.Source.ValuesFiles, false); err != nil {
		return nil, fmt.Errorf("valuesFiles: %w", err)
	}
	if a.Attached, err = b.attach(t, dir); err != nil {
		return nil, err
	}
	if a.Content, err = content(a, files); err != nil {
		return nil, err
	}
	a.Digest = cmp.Or(c.Digest, a.Content)
	if b.Previous != nil && b.Previous.Content == a.Content {
		a.Archive = b.Previous.Archive
	} else if a.Archive, err = b.pack(files); err != nil {
		return nil, err
	}
	return a, nil
}

// folderGoneError says that the source was fetched, and lacks the release's folder or has nothing to release in it.
type folderGoneError struct{ error }

func (e folderGoneError) Unwrap() error        { return e.error }
func (folderGoneError) ProblemCode() core.Code { return core.CodeFolderGone }

// files returns the files that a render can read, and the release's folder. It sets the artifact's Format, Root and
// Size.
func (b Builder) files(t *tree, c *Contents, a *core.Artifact) (files *Node, dir string, err error) {
	folder, dir, err := b.locate(t, strings.TrimPrefix(cmp.Or(c.Path, b.Source.Path), "/"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", folderGoneError{err}
	} else if err != nil {
		return nil, "", err
	}
	a.Format = cmp.Or(b.Source.Format, detect(folder, c))
	switch a.Format {
	case core.FormatHelm:
		if b.Source.Kustomize != nil {
			return nil, "", errors.New("kustomize: the source is a chart, which Kustomize does not build; " +
				"remove the field, and use values or patches")
		}
		if files, err = b.chart(t, dir, c.Workspace && !t.packaged); err == nil {
			total := t.kept
			err = b.inspect(files, &total, 0)
			a.Size = total.bytes
		}
		return files, dir, err
	case core.FormatKustomize:
		if b.Source.Layout == core.LayoutListed {
			files, err = b.listed(t, dir, a)
		} else {
			files, a.Root, err = b.kustomization(t, dir)
		}
	case core.FormatPlain:
		files, err = b.plain(t, dir, a)
	default:
		err = fmt.Errorf("format %q is none of Helm, Kustomize and Plain", a.Format)
	}
	a.Size = t.kept.bytes
	return files, dir, err
}

func detect(folder *Node, c *Contents) core.Format {
	switch {
	case c.Chart || folder.Children["Chart.yaml"] != nil:
		return core.FormatHelm
	case kustomizationFile(folder) != "":
		return core.FormatKustomize
	}
	return core.FormatPlain
}

func (b Builder) manifests(t *tree, dir string) (*Node, error) {
	if b.Source.Layout == core.LayoutFlat {
		return flat(t, dir)
	}
	if name := misnamedChart(t, dir); name != "" && b.Source.Format == core.FormatAuto {
		return nil, fmt.Errorf("Helm knows a chart only by the name Chart.yaml; rename %s", path.Join(dir, name))
	}
	unwanted, err := unwantedFiles(b.Source.Plain)
	if err != nil {
		return nil, err
	}
	found := false
	files, err := t.copy(dir, func(name string, isFolder bool) bool {
		// Hidden files, like hidden folders, configure tools: .sops.yaml, .gitlab-ci.yml.
		if strings.HasPrefix(path.Base(name), ".") || unwanted(name, isFolder) {
			return true
		}
		found = found || !isFolder && isManifest(name)
		return !isFolder && !isManifest(name)
	})
	if err == nil && !found && b.Source.Format == core.FormatAuto {
		return nil, folderGoneError{errors.New("there is no Chart.yaml, kustomization.yaml or manifest " +
			"(a file whose name ends in .yaml, .yml or .json); " +
			"set format to Plain if the release is meant to be empty")}
	}
	return files, err
}

// misnamedChart returns the name of a file such as Chart.YML in a folder that has templates. Helm would not recognise
// that folder as a chart.
func misnamedChart(t *tree, dir string) string {
	if folder, _, err := t.find(dir); err == nil && folder.Children["templates"] != nil {
		for _, name := range folder.names() {
			if written.IsYAML(name) && strings.EqualFold(name, "chart"+path.Ext(name)) {
				return name
			}
		}
	}
	return ""
}
