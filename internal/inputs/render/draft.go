package render

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/variables"
)

const ofOutput = " of the rendered output"

// draft is an Output whose objects are not yet sorted into manifest and hooks.
type draft struct {
	Output
	// files holds YAML streams by the name of their source.
	files map[string]string
	// keepUnknownHooks is true for plain and Kustomize sources, which people would otherwise apply with kubectl.
	// With noHooks, the hooks that Helm knows are ordinary objects too.
	keepUnknownHooks, noHooks bool
	// quoting is that of the files of a plain or Kustomize source.
	quoting variables.Quoting
}

// A step changes a draft's files and CRDs. It must replace their data and not write into it, since the cached source
// may share it.
type step func(*draft) error

// postRenderSteps is the chain that every format's output goes through.
func postRenderSteps(req *request) []step {
	var steps []step
	patches := slices.DeleteFunc(slices.Clone(req.Patches), func(p core.Patch) bool { return p.Function != nil })
	if len(patches) > 0 {
		steps = append(steps, patchStep(patches, req.Namespace, req.Limits))
	}
	for _, patch := range req.Patches {
		if patch.Function != nil {
			steps = append(steps, functionStep(req, patch.Function.Name))
		}
	}
	switch {
	case req.Variables == nil:
		return steps
	case req.FillMode == core.FillScalars:
		return append(steps, variablesStep(req))
	}
	return slices.Insert(steps, 0, variablesStep(req))
}

func (d *draft) postRender(l limits.Set, steps []step) error {
	if err := d.checkLimits(l); err != nil {
		return err
	}
	for _, apply := range steps {
		if err := apply(d); err != nil {
			return err
		}
		if err := d.checkLimits(l); err != nil {
			return err
		}
	}
	return nil
}

// sort makes the manifest and the hooks of the files.
func (d *draft) sort(rules *core.AnnotationRules) error {
	ordered := maps.Clone(d.files)
	otherHooks, err := d.order(ordered, rules)
	if err != nil {
		return err
	}

	// Helm's sorter skips file names that begin with an underscore. In plain and Kustomize sources those are ordinary
	// files, so they get a suffix that hides the underscore from the sorter.
	const hideUnderscore = "/."
	files := make(map[string]string, len(ordered))
	for name, text := range ordered {
		if strings.HasPrefix(path.Base(name), "_") {
			name += hideUnderscore
		}
		files[name] = text
	}
	sort := sortAsHelm
	if d.keepUnknownHooks || rules != nil {
		sort = d.sortKeepingUnknownHooks
	}
	hooks, manifests, err := sort(files)
	if err != nil {
		return d.locate(err)
	}
	for _, hook := range hooks {
		hook.Path = strings.TrimSuffix(hook.Path, hideUnderscore)
	}
	var manifest strings.Builder
	for _, m := range manifests {
		fmt.Fprintf(&manifest, "---\n# Source: %s\n%s\n", strings.TrimSuffix(m.Name, hideUnderscore), m.Content)
	}
	d.Hooks, d.Manifest = slices.Concat(hooks, otherHooks), manifest.String()
	return nil
}

// locate finds the file and line that made the sorter fail. The sorter's own error counts lines from the start of a
// document that it does not name.
func (d *draft) locate(sortErr error) error {
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		for _, doc := range splitDocuments(d.files[name]) {
			if err := yaml.Unmarshal([]byte(doc), new(releaseutil.SimpleHead)); err != nil {
				return yamlError(name, d.files[name], doc, ofOutput, err)
			}
		}
	}
	return sortErr
}

// splitDocuments splits a YAML stream as Helm does.
func splitDocuments(text string) []string {
	byKey := releaseutil.SplitManifests(text)
	docs := make([]string, len(byKey))
	for i := range docs {
		docs[i] = byKey[fmt.Sprint("manifest-", i)]
	}
	return docs
}

// joinDocuments undoes splitDocuments.
func joinDocuments(docs []string) string {
	var b strings.Builder
	for i, doc := range docs {
		b.WriteString("---\n")
		b.WriteString(doc)
		if i < len(docs)-1 && !strings.HasSuffix(doc, "\n") {
			b.WriteByte('\n')
		}
	}
	return b.String()
}
