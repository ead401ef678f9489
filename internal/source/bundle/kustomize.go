package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"windvane.dev/windvane/internal/limits"
	"windvane.dev/windvane/internal/written"
)

func kustomizationFile(folder *Node) string {
	for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
		if folder.Children[name] != nil {
			return name
		}
	}
	for _, name := range folder.names() {
		if written.IsYAML(name) && name == "kustomization"+path.Ext(name) {
			return name
		}
	}
	return ""
}

// kustomization returns just the files that a build of dir can reach, so that
// an edit to any other moves nothing. If they all lie in dir, that is the top;
// otherwise they keep their paths in the source, and root is dir.
func (b Builder) kustomization(t *tree, dir string) (files *Node, root string, err error) {
	r := reach{tree: t, top: dir, files: NewFolder(), seen: map[string]bool{}, aliases: t.limits.Aliases(), verbatim: map[string]bool{}}
	if err := r.folder(dir); err != nil {
		return nil, "", err
	}
	if err := b.decode(r.files, written.Document, r.verbatim); err != nil {
		return nil, "", err
	}
	if r.outside {
		return r.files, dir, nil
	}
	return r.files.folder(dir), "", nil
}

type reach struct {
	*tree
	top     string
	files   *Node
	seen    map[string]bool
	outside bool
	aliases *limits.Aliases
	// verbatim has the files that a generator puts into an object, byte for byte.
	verbatim map[string]bool
}

// references are the fields that name files, in a kustomization or in the
// configuration of a built-in generator or transformer.
type references struct {
	generator `yaml:",inline"`

	Resources, Bases, Components, CRDs, Configurations []string
	Generators, Transformers, Validators, Paths        []string
	Path                                               string
	TargetFilePath                                     string `yaml:"targetFilePath"`
	OpenAPI                                            struct{ Path string }
	Patches, Replacements                              []pathOrText
	PatchesJSON6902                                    []pathOrText `yaml:"patchesJson6902"`
	PatchesStrategicMerge                              []pathOrText `yaml:"patchesStrategicMerge"`
	ConfigMapGenerator                                 []generator  `yaml:"configMapGenerator"`
	SecretGenerator                                    []generator  `yaml:"secretGenerator"`
	HelmCharts                                         []any        `yaml:"helmCharts"`
}

type generator struct {
	Files, Envs []string
	Env         string
}

// pathOrText is an object with a path, or a string that is a path unless it is inline YAML.
type pathOrText string

func (p *pathOrText) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		if !isInline(node.Value) {
			*p = pathOrText(node.Value)
		}
		return nil
	}
	var object struct{ Path string }
	err := node.Decode(&object)
	*p = pathOrText(object.Path)
	return err
}

func isInline(text string) bool { return strings.Contains(text, "\n") || strings.HasPrefix(text, "{") }

func (refs references) paths() []string {
	paths := slices.Concat(refs.Resources, refs.Bases, refs.Components, refs.CRDs, refs.Configurations, refs.Paths,
		[]string{refs.Path, refs.TargetFilePath, refs.OpenAPI.Path})
	for _, p := range slices.Concat(refs.Patches, refs.Replacements, refs.PatchesJSON6902, refs.PatchesStrategicMerge) {
		paths = append(paths, string(p))
	}
	for _, g := range refs.generators() {
		paths = append(append(paths, g.Env), g.Envs...)
	}
	return slices.DeleteFunc(append(paths, refs.contents()...), func(p string) bool { return p == "" })
}

func (refs references) generators() []generator {
	return slices.Concat(refs.ConfigMapGenerator, refs.SecretGenerator, []generator{refs.generator})
}

// contents are those of the paths whose files become values as they are.
func (refs references) contents() (paths []string) {
	for _, g := range refs.generators() {
		for _, file := range g.Files {
			// A file may be given as key=path.
			paths = append(paths, file[strings.IndexByte(file, '=')+1:])
		}
	}
	return paths
}

func (r *reach) spare(dir string, refs references) {
	for _, ref := range refs.contents() {
		r.verbatim[join(dir, ref)] = true
	}
}

func (r *reach) folder(dir string) error {
	node, _, err := r.find(dir)
	if err != nil {
		return err
	}
	if kustomizationFile(node) == "" {
		return fmt.Errorf("folder %s has no kustomization.yaml", dir)
	}
	name := path.Join(dir, kustomizationFile(node))
	data, err := r.read(name)
	if err != nil {
		return err
	}
	if err := r.take(dir, path.Base(name)); err != nil {
		return err
	}
	if folder, base := r.files.folder(dir), path.Base(name); base != "Kustomization" {
		// Kustomize knows no kustomization.YML.
		file := folder.Children[base]
		delete(folder.Children, base)
		folder.Children[strings.ToLower(base)] = file
	}
	if data, err = written.Document(data); err == nil {
		err = r.aliases.Add(data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	var refs references
	if err := yaml.Unmarshal(data, &refs); err != nil {
		return yamlError(name, err)
	}
	if err := r.follow(dir, refs); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (r *reach) follow(dir string, refs references) error {
	if len(refs.HelmCharts) > 0 {
		return errors.New("helmCharts is not supported; give each chart a release of its own")
	}
	r.spare(dir, refs)
	for _, ref := range refs.paths() {
		if err := r.take(dir, ref); err != nil {
			return err
		}
	}
	for _, plugin := range slices.Concat(refs.Generators, refs.Transformers, refs.Validators) {
		configs, err := r.pluginConfigs(dir, plugin)
		if err != nil {
			return err
		}
		for _, config := range configs {
			r.takePluginFiles(dir, config)
		}
	}
	return nil
}

// pluginConfigs takes an entry of generators or transformers, and returns the YAML that it may stand for.
func (r *reach) pluginConfigs(dir, entry string) ([][]byte, error) {
	if isInline(entry) {
		return [][]byte{[]byte(entry)}, nil
	}
	if err := r.take(dir, entry); err != nil {
		return nil, err
	}
	taken, _, err := (&tree{root: r.files}).find(path.Join(dir, entry))
	if err != nil {
		return nil, err
	}
	return readAll(taken)
}

// takePluginFiles takes the files that built-in plugins name. They are relative
// to the kustomization that uses the plugin. The build reports what is wrong with them.
func (r *reach) takePluginFiles(dir string, config []byte) {
	text, _ := written.Document(config)
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var refs references
		err := decoder.Decode(&refs)
		if _, partly := errors.AsType[*yaml.TypeError](err); err != nil && !partly {
			return
		}
		r.spare(dir, refs)
		for _, ref := range refs.paths() {
			if node, _, err := r.find(join(dir, ref)); err == nil && !node.isFolder() {
				_ = r.take(dir, ref)
			}
		}
	}
}

// take adds the file or the kustomization that ref names from dir.
func (r *reach) take(dir, ref string) error {
	if strings.Contains(ref, "://") || strings.HasPrefix(ref, "git@") {
		return errRemote
	}
	name := join(dir, ref)
	node, _, err := r.find(name)
	if host, _, _ := strings.Cut(ref, "/"); errors.Is(err, fs.ErrNotExist) && (host == "github.com" || strings.ContainsAny(ref, "?@")) {
		return errRemote
	} else if err != nil {
		return err
	}
	// Even a path that comes back into the top folder needs the folders that it passes.
	ups := strings.Count(path.Clean(ref)+"/", "../")
	if highest := path.Join(dir, strings.Repeat("../", ups)); r.top != "." && !strings.HasPrefix(highest+"/", r.top+"/") {
		r.outside = true
	}
	if r.seen[name] {
		return nil
	}
	r.seen[name] = true
	if len(name) > maxPath {
		return errors.New("the kustomizations include each other without end")
	}
	if err := r.charge(node); err != nil {
		return err
	}
	if node.isFolder() {
		return r.folder(name)
	}
	r.files.put(name, node)
	return nil
}

// errRemote leaves the reference out, since it may hold a token.
var errRemote = errors.New("it refers to a URL, and remote bases and files are not fetched; copy them into the source, add them as a git submodule, or give them a release of their own")
