package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"windvane.dev/windvane/internal/inputs/source/bundle"
	"windvane.dev/windvane/internal/inputs/source/cache"
	"windvane.dev/windvane/internal/inputs/source/remote"
)

// Branches is what a repository lists.
type Branches struct {
	// Default is empty if the server names none.
	Default string
	// Tips has each branch's commit.
	Tips map[string]string
}

// ListBranches asks the server, never the cache.
func ListBranches(ctx context.Context, s remote.CachingClient, u *url.URL) (Branches, error) {
	refs, err := repository{CachingClient: s, url: u}.listNow(ctx, "")
	if err != nil {
		return Branches{}, err
	}
	b := Branches{Tips: map[string]string{}}
	for _, name := range refs.names("refs/heads/") {
		b.Tips[name] = refs.refs["refs/heads/"+name].commit.String()
	}
	if name, ok := strings.CutPrefix(refs.head, "refs/heads/"); ok {
		b.Default = name
	}
	return b, nil
}

// Snapshot is a commit that was fetched in order to be edited.
type Snapshot struct {
	Commit, Message string
	// Committer is an e-mail address.
	Committer string
	Parents   []string

	objects *objects
	tree    plumbing.Hash
	files   *bundle.Node
}

// FetchSnapshot downloads one commit, without its history. Close the result.
// With no commit it returns an empty snapshot, from which a repository's first commit can be drafted.
func FetchSnapshot(ctx context.Context, s remote.CachingClient, u *url.URL, commit string) (*Snapshot, error) {
	if commit == "" {
		return &Snapshot{files: bundle.NewFolder()}, nil
	}
	objects, err := repository{CachingClient: s, url: u}.download(ctx, plumbing.NewHash(commit), "", &checkout{})
	if err != nil {
		return nil, fmt.Errorf("fetch from %s: %w", remote.Show(u), err)
	}
	snapshot := &Snapshot{Commit: commit, objects: objects}
	if err := snapshot.read(); err != nil {
		snapshot.Close()
		return nil, fmt.Errorf("read %s from %s: %w", commit, remote.Show(u), err)
	}
	return snapshot, nil
}

func (s *Snapshot) read() error {
	raw, err := s.objects.read(plumbing.NewHash(s.Commit))
	if err != nil {
		return err
	}
	var commit object.Commit
	if commit.Decode(raw) != nil {
		return errors.New("it is not a valid commit")
	}
	s.Message, s.Committer, s.tree = commit.Message, commit.Committer.Email, commit.TreeHash
	for _, parent := range commit.ParentHashes {
		s.Parents = append(s.Parents, parent.String())
	}
	x := newExtraction(s.objects, nil, &checkout{})
	s.files, err = x.folder(s.tree, "")
	return err
}

// Close frees the disk space.
func (s *Snapshot) Close() {
	if s.objects != nil {
		s.objects.spool.Discard()
	}
}

// Files returns the regular files at or below a clean path, by their paths from the
// root. It follows neither links nor submodules.
func (s *Snapshot) Files(start string) map[string]cache.Blob {
	files := map[string]cache.Blob{}
	var collect func(name string, node *bundle.Node)
	collect = func(name string, node *bundle.Node) {
		if node.Children == nil && node.Link == "" && node.Submodule == nil {
			files[name] = node.Data
		}
		for child, below := range node.Children {
			collect(path.Join(name, child), below)
		}
	}
	node := s.files
	for name := range strings.SplitSeq(start, "/") {
		if name != "." {
			node = node.Children[name]
			if node == nil {
				return nil
			}
		}
	}
	collect(start, node)
	return files
}
