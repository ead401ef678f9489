// Package worktree reads a git work tree as it would be committed.
//
// It runs the user's own git, because only that applies all of the user's ignore rules, line endings and filters. It
// changes neither the index nor the repository's objects.
package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/source/git"
	"windvane.dev/windvane/internal/inputs/source/remote"
)

// Tree is a work tree that was read. It must be closed.
type Tree struct {
	git.WorkTree
	// Current is the branch that is checked out. It is empty for a detached HEAD.
	Current string

	repository repository
	// id is the hash of the tree that a commit would have, and scratch the folder with its index and new objects.
	id, scratch string
	files       files
}

// Open reads the work tree that has the folder dir in it. The result stands in for no branch until one is set.
func Open(ctx context.Context, dir string, l limits.Set) (_ *Tree, err error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	where, err := repository{dir: dir}.run(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel",
		"--git-path", "index", "--git-path", "objects")
	paths := strings.Split(where, "\n")
	if err != nil {
		return nil, fmt.Errorf("%s must be a git work tree: %w", dir, err)
	} else if len(paths) != 3 {
		return nil, errors.New("git 2.31 or later is needed")
	}
	t := &Tree{repository: repository{dir: paths[0]}, files: files{limits: l}}
	if t.URLs, err = origin(ctx, t.repository); err != nil {
		return nil, err
	}
	if t.scratch, err = os.MkdirTemp("", "windvane-checkout-"); err != nil {
		return nil, err
	}
	t.Current, t.Default = branches(ctx, t.repository)
	if err = t.stage(ctx, paths[1], paths[2]); err == nil {
		t.Files, err = t.files.read(ctx, t.repository, t.id)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	if t.files.submodules != nil {
		t.OpenSubmodule = t.files.submodule
	}
	return t, nil
}

// Close ends the git processes, and removes the temporary files.
func (t *Tree) Close() {
	t.files.close()
	_ = os.RemoveAll(t.scratch)
}

// URL returns the repository's URL, without credentials.
func (t *Tree) URL() string {
	shown := *t.URLs[0]
	shown.Path = "/" + strings.TrimPrefix(shown.Path, "/")
	return remote.Show(&shown)
}

// origin returns the URL of that remote, both as it is written and after git's insteadOf rules.
func origin(ctx context.Context, r repository) (urls []*url.URL, _ error) {
	written, err := r.run(ctx, "config", "--get", "remote.origin.url")
	if err != nil {
		return nil, fmt.Errorf("%s has no remote named origin, so it is not known which repository it stands in for; "+
			"add one with `git remote add origin URL`", r.dir)
	}
	rewritten, _ := r.run(ctx, "remote", "get-url", "origin")
	for _, text := range slices.Compact([]string{written, rewritten}) {
		if u, err := git.ParseURL(text); err == nil {
			urls = append(urls, u)
		}
	}
	if len(urls) == 0 {
		return nil, fmt.Errorf("the origin of %s is not an HTTP or SSH URL, so no release can read it; "+
			"correct it with `git remote set-url origin URL`", r.dir)
	}
	return urls, nil
}

// branches returns the current branch and the default branch. CI systems often do not record the latter in the clone.
func branches(ctx context.Context, r repository) (current, defaultBranch string) {
	const remote, local = "refs/remotes/origin/", "refs/heads/"
	head, _ := r.run(ctx, "symbolic-ref", "--quiet", "HEAD")
	current = strings.TrimPrefix(head, local)
	usual := []string{remote + "main", remote + "master", local + "main", local + "master"}
	args := []string{"for-each-ref", "--format=%(refname) %(symref)", remote + "HEAD"}
	listed, _ := r.run(ctx, append(args, usual...)...)
	targets := map[string]string{}
	for line := range strings.Lines(listed) {
		name, target, _ := strings.Cut(strings.TrimSpace(line), " ")
		targets[name] = cmp.Or(target, name)
	}
	found := cmp.Or(targets[remote+"HEAD"], os.Getenv("CI_DEFAULT_BRANCH"))
	for _, name := range usual {
		found = cmp.Or(found, targets[name])
	}
	return current, strings.TrimPrefix(strings.TrimPrefix(found, remote), local)
}

// stage does `git add --all` and `git write-tree` with a copy of the index, and a separate folder for new objects.
func (t *Tree) stage(ctx context.Context, index, objects string) error {
	copied := filepath.Join(t.scratch, "index")
	if err := copyIndex(index, copied); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	t.repository.env = []string{
		"GIT_INDEX_FILE=" + copied, "GIT_OBJECT_DIRECTORY=" + t.scratch,
		`GIT_ALTERNATE_OBJECT_DIRECTORIES="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(objects) + `"`,
	}
	_, err := t.repository.run(ctx, "add", "--all")
	if err == nil {
		t.id, err = t.repository.run(ctx, "write-tree")
	}
	head, _ := t.repository.run(ctx, "rev-parse", "HEAD", "HEAD^{tree}") // A new repository has none.
	t.Commit = core.Uncommitted
	if commit, tree, _ := strings.Cut(head, "\n"); tree == t.id {
		t.Commit = commit
	}
	return err
}

// copyIndex keeps the index's time, by which git tells which files may have changed unnoticed.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return cmp.Or(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// Behind counts the commits of origin's branch that HEAD lacks. It is zero if the clone cannot tell.
func (t *Tree) Behind(ctx context.Context) (count int) {
	if shallow, _ := t.repository.run(ctx, "rev-parse", "--is-shallow-repository"); shallow != "false" {
		return 0
	}
	text, _ := t.repository.run(ctx, "rev-list", "--count", "HEAD..refs/remotes/origin/"+t.Branch, "--")
	_, _ = fmt.Sscan(text, &count)
	return count
}
