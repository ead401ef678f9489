package worktree

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/source/bundle"
	"windvane.dev/windvane/internal/inputs/source/cache"
	"windvane.dev/windvane/internal/inputs/source/git"
)

// files turns git's trees into the nodes that a fetch of them would give. A file is read when a build first needs it.
type files struct {
	limits limits.Set

	mu      sync.Mutex
	readers []*blobReader
	// submodules has, by its commit, the function that opens each submodule. It is nil if the tree has none.
	submodules map[string]func() (*bundle.Node, error)
}

// read returns the files of a tree or a commit.
func (f *files) read(ctx context.Context, r repository, id string) (*bundle.Node, error) {
	listing, err := r.run(ctx, "ls-tree", "-r", "-t", "-z", "--long", id)
	if err != nil {
		return nil, err
	}
	if err := f.limits.Check(limits.GitFiles, int64(strings.Count(listing, "\x00"))); err != nil {
		return nil, err
	}
	blobs, err := startBlobReader(ctx, r)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers = append(f.readers, blobs)
	folders := map[string]*bundle.Node{".": bundle.NewFolder()}
	submodules := map[string]*bundle.Submodule{}
	for entry := range strings.FieldsFuncSeq(listing, func(r rune) bool { return r == 0 }) {
		header, name, _ := strings.Cut(entry, "\t")
		columns, folder := strings.Fields(header), folders[path.Dir(name)]
		if len(columns) != 4 || folder == nil {
			return nil, fmt.Errorf("git ls-tree: unexpected entry %q", entry)
		}
		mode, hash, node := columns[0], columns[2], &bundle.Node{}
		switch mode {
		case "040000":
			node = bundle.NewFolder()
			folders[name] = node
		case "160000":
			node.Submodule = &bundle.Submodule{Commit: hash}
			submodules[name] = node.Submodule
			f.noteSubmodule(ctx, filepath.Join(r.dir, name), hash)
		case "120000":
			target, err := blobs.read(hash)
			if err != nil {
				return nil, err
			}
			node.Link = string(target)
		default:
			size, _ := strconv.ParseInt(columns[3], 10, 64)
			node.Data = cache.Lazy(size, func() ([]byte, error) { return blobs.read(hash) })
		}
		folder.Children[path.Base(name)] = node
	}
	git.LocateSubmodules(folders["."], submodules)
	return folders["."], nil
}

// noteSubmodule remembers a submodule that is checked out. As in a commit of its parent, its own edits do not count.
func (f *files) noteSubmodule(ctx context.Context, dir, commit string) {
	if f.submodules == nil {
		f.submodules = map[string]func() (*bundle.Node, error){}
	}
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		return
	}
	f.submodules[commit] = sync.OnceValues(func() (*bundle.Node, error) {
		return f.read(ctx, repository{dir: dir}, commit)
	})
}

// submodule returns the files of a submodule, or nil if it is not checked out.
func (f *files) submodule(commit string) (*bundle.Node, error) {
	f.mu.Lock()
	open := f.submodules[commit]
	f.mu.Unlock()
	if open == nil {
		return nil, nil
	}
	return open()
}

func (f *files) close() {
	for _, reader := range f.readers {
		reader.close()
	}
}
