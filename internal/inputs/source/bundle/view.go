package bundle

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/written"
)

// view filters a source's files. It processes a folder only when a build enters it, since a repository may be large.
type view struct {
	exclude core.Exclude
	sparse  []string
	// mount is nil if submodules are left empty.
	mount func(Submodule) (*Node, error)
	last  []gitignore.Pattern
}

// Select returns a source's files without the excluded ones, and with its submodules.
func Select(s core.Source, c *Contents) (*Node, error) {
	v := &view{exclude: s.Exclude, mount: c.Mount}
	if s.Git != nil {
		if s.Git.SkipSubmodules {
			v.mount = nil
		}
		for _, dir := range s.Git.Sparse {
			v.sparse = append(v.sparse, strings.TrimSuffix(path.Clean("/"+dir), "/")+"/")
		}
	}
	root, err := v.shared(c.Files)
	if err != nil {
		return nil, err
	}
	for _, dir := range v.sparse {
		if _, _, err := (&tree{root: root}).find(strings.Trim(dir, "/")); err != nil {
			return nil, fmt.Errorf("sparse checkout: %w", err)
		}
	}
	if c.Archive && s.Path == "" {
		return unwrap(root)
	}
	return root, nil
}

// selection is a view of a top folder.
type selection struct {
	exclude core.Exclude
	sparse  []string
	top     func() (*Node, error)
}

// shared returns the view of a top folder. Releases with the same rules get the same one, or each would go through the
// folders of all the others. A view that fetches submodules belongs to one fetch, and is not shared.
func (v *view) shared(top *Node) (*Node, error) {
	if v.mount != nil {
		return v.top(top)
	}
	s := top.selected.Load()
	if s == nil || s.exclude != v.exclude || !slices.Equal(s.sparse, v.sparse) {
		s = &selection{v.exclude, v.sparse, sync.OnceValues(func() (*Node, error) { return v.top(top) })}
		top.selected.Store(s)
	}
	return s.top()
}

func (v *view) top(top *Node) (*Node, error) {
	v.last = parseRules(v.exclude.Last, nil)
	if v.exclude.Otherwise != "" && len(v.last) == 0 && !v.hasRules(top, nil) {
		v.last = parseRules(v.exclude.Otherwise, nil)
	}
	return v.folder(top, nil, parseRules(v.exclude.First, nil))
}

// unwrap returns the one folder that holds everything, or else the top.
func unwrap(top *Node) (*Node, error) {
	for _, only := range top.Children {
		if len(top.Children) == 1 && only.isFolder() {
			return only.opened()
		}
	}
	return top, nil
}

func parseRules(text string, folder []string) []gitignore.Pattern {
	var rules []gitignore.Pattern
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			rules = append(rules, gitignore.ParsePattern(line, folder))
		}
	}
	return rules
}

func (v *view) rulesIn(folder *Node, at []string) ([]gitignore.Pattern, error) {
	file := folder.Children[v.exclude.File]
	if file == nil || file.Data.Size() == 0 || !v.inSparse(slices.Concat(at, []string{v.exclude.File})) {
		return nil, nil
	}
	text, err := (&tree{root: folder}).read(v.exclude.File)
	return parseRules(string(written.Decode(text)), at), err
}

func (v *view) hasRules(folder *Node, at []string) bool {
	if rules, _ := v.rulesIn(folder, at); len(rules) > 0 {
		return true
	}
	for name, child := range folder.Children {
		if child.isFolder() && v.hasRules(child, slices.Concat(at, []string{name})) {
			return true
		}
	}
	return false
}

func (v *view) inSparse(at []string) bool {
	return len(v.sparse) == 0 ||
		slices.ContainsFunc(v.sparse, func(dir string) bool { return strings.HasPrefix("/"+path.Join(at...)+"/", dir) })
}

// folder filters one folder. It hides only files, so that one rule can include a file from a folder that another rule
// excludes.
func (v *view) folder(node *Node, at []string, inherited []gitignore.Pattern) (*Node, error) {
	node, err := v.enter(node, at)
	if err != nil {
		return nil, err
	}
	own, err := v.rulesIn(node, at)
	if err != nil {
		return nil, err
	}
	rules := slices.Concat(inherited, own)
	hidden, shown := gitignore.NewMatcher(slices.Concat(rules, v.last)), NewFolder()
	for name, child := range node.Children {
		switch below := slices.Concat(at, []string{name}); {
		case child.isFolder() || child.Submodule != nil:
			shown.Children[name] = LazyFolder(func() (*Node, error) { return v.folder(child, below, rules) })
		case v.inSparse(below) && !hidden.Match(below, false):
			shown.Children[name] = child
		}
	}
	return shown, nil
}

func (v *view) enter(node *Node, at []string) (*Node, error) {
	switch {
	case node.Submodule == nil:
		return node.opened()
	case v.mount == nil:
		return NewFolder(), nil
	}
	root, err := v.mount(*node.Submodule)
	if err != nil {
		return nil, fmt.Errorf("submodule %s: %w", path.Join(at...), err)
	}
	return root, nil
}

// Include returns root with the file or folder at from in other added at the path to. Folders are merged, and an
// included file replaces an existing one.
func Include(root, other *Node, from, to string) (*Node, error) {
	node, _, err := (&tree{root: other}).find(strings.TrimPrefix(from, "/"))
	if err != nil {
		return nil, err
	}
	to = path.Clean("/" + to)[1:]
	if to != "" {
		top := NewFolder()
		top.put(to, node)
		node = top
	} else if !node.isFolder() {
		return nil, fmt.Errorf("%s is a file, and so cannot be put at the top", from)
	}
	return merge(root, node)
}

func merge(lower, upper *Node) (*Node, error) {
	lower, err := lower.opened()
	if err != nil {
		return nil, err
	}
	if upper, err = upper.opened(); err != nil {
		return nil, err
	}
	merged := &Node{Children: maps.Clone(lower.Children)}
	for name, node := range upper.Children {
		merged.Children[name] = node
		if under := lower.Children[name]; under != nil && under.isFolder() && node.isFolder() {
			merged.Children[name] = LazyFolder(func() (*Node, error) { return merge(under, node) })
		}
	}
	return merged, nil
}
