// Package local reads a folder or an archive on this machine.
package local

import (
	"fmt"
	"os"
	"path/filepath"

	"windvane.dev/windvane/internal/limits"
	"windvane.dev/windvane/internal/source/bundle"
	"windvane.dev/windvane/internal/source/cache"
	"windvane.dev/windvane/internal/source/verify"
)

// Open reads only what a build asks for, so what a chart ignores costs nothing. Unless links
// are trusted, none may leave the folder's git checkout, or the folder itself if it is in none.
func Open(c *cache.Cache, l limits.Set, name string, trustLinks bool, policy verify.Policy) (*bundle.Contents, error) {
	if err := policy.Among("the operator's own files"); err != nil {
		return nil, err
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		var within bounds
		if !trustLinks {
			if within, err = boundsOf(name); err != nil {
				return nil, err
			}
		}
		files, err := within.folder(name, l.Of(limits.ExpandedSize))
		return &bundle.Contents{Files: files, Workspace: true}, err
	}
	archive, err := file(name, l.Of(limits.DownloadSize))
	if err != nil {
		return nil, err
	}
	files, err := bundle.Unpack(c, l, archive.Data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &bundle.Contents{Files: files, Archive: true}, nil
}

func (b bounds) folder(dir string, largest limits.Bound) (*bundle.Node, error) {
	if err := b.check(dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	node := bundle.NewFolder()
	for _, entry := range entries {
		if b != "" && isGit(entry.Name()) {
			continue
		}
		name := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			node.Children[entry.Name()] = bundle.LazyFolder(func() (*bundle.Node, error) { return b.folder(name, largest) })
		} else {
			node.Children[entry.Name()] = bundle.LazyFile(func() (*bundle.Node, error) {
				if err := b.check(name); err != nil {
					return nil, err
				}
				return file(name, largest)
			})
		}
	}
	return node, nil
}

func file(name string, largest limits.Bound) (*bundle.Node, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a file nor a folder", name)
	case info.Size() > largest.Max:
		return nil, fmt.Errorf("%s: %w", name, largest.Refusal())
	}
	data, err := os.ReadFile(name)
	return &bundle.Node{Data: cache.Bytes(data)}, err
}
