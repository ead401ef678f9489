package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/source/cache"
)

// Node is a file, a folder, a symbolic link or a git submodule. Nothing is ever
// written to a real path, so no name or link can reach the operator's own files.
type Node struct {
	Data cache.Blob
	// Children is not nil for a folder.
	Children  map[string]*Node
	Link      string
	Submodule *Submodule
	// open is set for a lazy node, and loads the real one.
	open func() (*Node, error)
	// selected is the last result of [Select], if this is a source's top folder.
	selected atomic.Pointer[selection]
}

// NodeSize is about the memory that a Node takes, with its name.
const NodeSize = 256

// Submodule is a folder that is fetched only if a build reaches it.
type Submodule struct {
	// URL is as .gitmodules has it, and so may be relative to Parent.
	URL, Commit string
	Parent      *url.URL
}

// NewFolder returns an empty folder.
func NewFolder() *Node { return &Node{Children: map[string]*Node{}} }

// LazyFolder returns a folder that is made only if a build reaches it.
func LazyFolder(open func() (*Node, error)) *Node {
	return &Node{Children: map[string]*Node{}, open: sync.OnceValues(open)}
}

// LazyFile is LazyFolder for a file.
func LazyFile(open func() (*Node, error)) *Node { return &Node{open: sync.OnceValues(open)} }

func (n *Node) opened() (*Node, error) {
	if n.open == nil {
		return n, nil
	}
	return n.open()
}

func (n *Node) isFolder() bool { return n.Children != nil }

// folder returns the folder at a clean path below n, and makes it if need be.
func (n *Node) folder(dir string) *Node {
	for name := range strings.SplitSeq(dir, "/") {
		if name == "" || name == "." {
			continue
		}
		if child := n.Children[name]; child == nil || !child.isFolder() {
			n.Children[name] = NewFolder()
		}
		n = n.Children[name]
	}
	return n
}

func (n *Node) put(name string, child *Node) {
	n.folder(path.Dir(name)).Children[path.Base(name)] = child
}

func (n *Node) names() []string { return slices.Sorted(maps.Keys(n.Children)) }

// files yields the files of a tree that has no links, in the order in which Helm packages them.
func (n *Node) files(prefix string, visit func(name string, data cache.Blob) error) error {
	if !n.isFolder() {
		return visit(prefix, n.Data)
	}
	for _, name := range n.names() {
		if err := n.Children[name].files(path.Join(prefix, name), visit); err != nil {
			return err
		}
	}
	return nil
}

// tree reads a source's files by path, following links and loading lazy nodes. It never changes them.
type tree struct {
	root *Node
	// packaged is true if root is the content of an archive within the source.
	packaged bool
	limits   limits.Set
	// kept counts what goes into the artifact, and opened counts what is unpacked only to be inspected.
	kept, opened sizeCounter
}

// sizeCounter enforces the limits on files and bytes, which links, repeated dependencies and nested archives can
// multiply.
type sizeCounter struct{ files, bytes int64 }

func (t *sizeCounter) add(node *Node, l limits.Set) error {
	t.files++
	t.bytes += node.Data.Size()
	if err := cmp.Or(l.Check(limits.Files, t.files), l.Check(limits.ExpandedSize, t.bytes)); err != nil {
		return fmt.Errorf("the release's content: %w", err)
	}
	return nil
}

// addAll counts a tree that has no lazy nodes.
func (t *sizeCounter) addAll(node *Node, l limits.Set) error {
	err := t.add(node, l)
	for _, name := range node.names() {
		if err == nil {
			err = t.addAll(node.Children[name], l)
		}
	}
	return err
}

// withRoot returns a tree of other files, with the same limits.
func (t *tree) withRoot(root *Node) *tree { return &tree{root: root, limits: t.limits} }

type missingError string

func (e missingError) Error() string { return string(e) + " does not exist in the source" }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

// find returns the file or folder at name, and its path without links.
func (t *tree) find(name string) (*Node, string, error) {
	if path.IsAbs(name) {
		return nil, "", fmt.Errorf("%s points outside the source", name)
	}
	nodes, steps := []*Node{t.root}, []string{}
	todo, links := strings.Split(name, "/"), 0
	for len(todo) > 0 {
		step := todo[0]
		todo = todo[1:]
		node := nodes[len(nodes)-1].Children[step]
		switch {
		case step == "" || step == ".":
		case step == ".." && len(steps) > 0:
			nodes, steps = nodes[:len(nodes)-1], steps[:len(steps)-1]
		case step == ".." || node != nil && path.IsAbs(node.Link):
			return nil, "", fmt.Errorf("%s points outside the source", name)
		case node == nil:
			return nil, "", missingError(name)
		case node.Link != "":
			links++
			if links > 40 {
				return nil, "", fmt.Errorf("%s is a loop of symbolic links", name)
			}
			todo = append(strings.Split(node.Link, "/"), todo...)
		default:
			steps = append(steps, step)
			node, err := node.opened()
			if err != nil {
				return nil, "", err
			}
			nodes = append(nodes, node)
		}
	}
	return nodes[len(nodes)-1], path.Join(".", path.Join(steps...)), nil
}

// join is path.Join, but keeps an absolute name absolute for find to refuse.
func join(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(dir, name)
}

// read returns a file that is to be parsed or held in memory.
func (t *tree) read(name string) ([]byte, error) { return t.readWithin(name, limits.Fixed(maxParsed)) }

func (t *tree) readWithin(name string, limit limits.Bound) ([]byte, error) {
	node, _, err := t.find(name)
	switch {
	case err != nil:
		return nil, err
	case node.isFolder():
		return nil, fmt.Errorf("%s is a folder, not a file", name)
	case node.Data.Size() > limit.Max:
		return nil, fmt.Errorf("%s: %w", name, limit.Refusal())
	}
	return node.Data.ReadAll()
}

// readOptional is read, but returns nil for a file that does not exist.
func (t *tree) readOptional(name string) ([]byte, error) {
	data, err := t.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// count counts a node that goes into the artifact.
func (t *tree) count(node *Node) error { return t.kept.add(node, t.limits) }

// skipFunc picks what a copy leaves out, by its path below the copied folder.
type skipFunc func(name string, isFolder bool) bool

// copy returns the folder dir without links, lazy nodes and what is skipped.
func (t *tree) copy(dir string, skip skipFunc) (*Node, error) { return t.copyBelow(dir, "", skip, nil) }

func (t *tree) copyBelow(top, below string, skip skipFunc, parents []*Node) (*Node, error) {
	node, _, err := t.find(path.Join(top, below))
	if err != nil {
		return nil, err
	}
	if err := t.count(node); err != nil || !node.isFolder() {
		return node, err
	}
	if slices.Contains(parents, node) {
		return nil, fmt.Errorf("%s is a loop of symbolic links", path.Join(top, below))
	}
	if err := t.limits.Check(limits.Nesting, int64(len(parents))); err != nil {
		return nil, fmt.Errorf("the depth of its folders: %w", err)
	}
	folder := NewFolder()
	for _, name := range node.names() {
		child, relative := node.Children[name], path.Join(below, name)
		isFolder := child.isFolder()
		if child.Link != "" {
			// A link that leads nowhere counts as a file, and fails only if it is wanted.
			target, _, err := t.find(path.Join(top, relative))
			isFolder = err == nil && target.isFolder()
		}
		if skip(relative, isFolder) {
			continue
		}
		if folder.Children[name], err = t.copyBelow(top, relative, skip, append(parents, node)); err != nil {
			return nil, err
		}
	}
	return folder, nil
}
