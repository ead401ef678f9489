// Package git fetches single commits over HTTP and SSH, and pushes edits of them.
// A poll only lists refs, and one shallow fetch of a commit serves every release of the repository.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/version"
	"windvane.dev/windvane/internal/inputs/source/bundle"
	"windvane.dev/windvane/internal/inputs/source/remote"
	"windvane.dev/windvane/internal/inputs/source/verify"
)

var abbreviation = regexp.MustCompile(`^[0-9a-f]{7,39}$`)

// Request names a folder at a ref, at the newest tag in a range, or else at HEAD.
type Request struct {
	URL     *url.URL
	Ref     string
	Version version.Want
	Path    string
	Verify  verify.Policy
	// SignedCommit and SignedTag say what must be signed. With neither, one of the two will do.
	SignedCommit, SignedTag bool
}

// Find resolves the request to a commit.
func Find(ctx context.Context, s remote.CachingClient, req Request) (bundle.Resolved, error) {
	if err := req.Verify.Among("a git repository", core.VerifyGit); err != nil {
		return bundle.Resolved{}, err
	}
	var unusual string
	if strings.HasPrefix(req.Ref, "refs/") && !strings.HasPrefix(req.Ref, "refs/heads/") &&
		!strings.HasPrefix(req.Ref, "refs/tags/") {
		unusual = req.Ref
	}
	// The refs are listed even for a fixed commit, to check that the credentials are still valid.
	repo := repository{CachingClient: s, url: req.URL}
	refs, err := repo.list(ctx, unusual)
	if err != nil {
		return bundle.Resolved{}, err
	}
	found, tag, err := refs.resolve(req)
	if err != nil && abbreviation.MatchString(req.Ref) && req.Version.Range == "" {
		var hash *plumbing.Hash
		if hash, err = repo.expand(ctx, req.Ref); err == nil {
			found = ref{object: *hash, commit: *hash}
		}
	}
	if err != nil {
		return bundle.Resolved{}, fmt.Errorf("%s: %w", remote.Show(req.URL), err)
	}
	object := found.commit
	if req.Verify.Method != "" {
		object = found.object
	}
	head := core.GitHead{Commit: found.commit.String(), DefaultBranch: cmp.Or(refs.head, "HEAD")}
	return bundle.Resolved{ID: tag + " " + object.String(), Head: head, Open: func() (*bundle.Contents, error) {
		c, err := repo.checkout(ctx, object, unusual)
		if err != nil {
			return nil, err
		}
		if req.Verify.Method != "" {
			if err := c.verify(req, tag); err != nil {
				return nil, err
			}
		}
		contents := &bundle.Contents{
			Files: c.files, Path: req.Path, Workspace: true, Version: tag, Commit: c.commit.String(),
		}
		if c.hasSubmodules {
			contents.Mount = func(sub bundle.Submodule) (*bundle.Node, error) { return mount(ctx, s, sub) }
		}
		return contents, nil
	}}, nil
}

// resolve returns what the request points at, and the tag's name if that is a tag.
func (a *advertisement) resolve(req Request) (found ref, tag string, err error) {
	var names []string
	switch {
	case req.Ref != "" && req.Version.Range != "":
		return ref{}, "", errors.New("set either ref or version")
	case plumbing.IsHash(req.Ref):
		return ref{object: plumbing.NewHash(req.Ref), commit: plumbing.NewHash(req.Ref)}, "", nil
	case req.Ref != "":
		names = []string{req.Ref, "refs/heads/" + req.Ref, "refs/tags/" + req.Ref}
	case req.Version.Range != "":
		if tag, err = req.Version.Pick(a.names("refs/tags/")); err != nil {
			return ref{}, "", err
		}
		names = []string{"refs/tags/" + tag}
	default:
		names = []string{"HEAD"}
	}
	for _, name := range names {
		if found, ok := a.refs[name]; ok {
			if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
				return found, tag, nil
			}
			return found, "", nil
		}
	}
	branches := version.List(a.names("refs/heads/"))
	if req.Ref == "" {
		return ref{}, "", fmt.Errorf("there is no default branch, so set ref; the branches are %s", branches)
	}
	return ref{}, "", fmt.Errorf("ref %q is not a branch, a tag or a commit hash; the branches are %s; the tags are %s",
		req.Ref, branches, version.List(a.names("refs/tags/")))
}

func (a *advertisement) names(prefix string) []string {
	var names []string
	for name := range a.refs {
		if short, ok := strings.CutPrefix(name, prefix); ok {
			names = append(names, short)
		}
	}
	slices.Sort(names)
	return names
}

// verify looks for trusted signatures on the commit, and on the tag that was asked for.
func (c *checkout) verify(req Request, tag string) error {
	if !req.SignedTag || req.SignedCommit {
		err := req.Verify.Git(c.signed)
		mayTryTag := !req.SignedCommit && c.signedTag.Signature != ""
		if err == nil && !req.SignedTag || err != nil && !mayTryTag {
			return err
		}
	}
	switch {
	case tag == "":
		return verify.Failed("a tag must be signed, but the ref names none")
	case c.tag == "":
		return verify.Failed("tag %s is not signed", tag)
	case c.tag != tag:
		// Whoever can push could otherwise pass an old signed tag off as a new one.
		return verify.Failed("the signed tag is named %s, not %s", c.tag, tag)
	}
	return req.Verify.Git(c.signedTag)
}

// mount fetches a submodule. It checks no signature, because the parent's commit pins the submodule's.
func mount(ctx context.Context, s remote.CachingClient, sub bundle.Submodule) (*bundle.Node, error) {
	u, err := submoduleURL(sub.Parent, sub.URL)
	if err != nil {
		return nil, err
	}
	c, err := repository{CachingClient: s, url: u}.checkout(ctx, plumbing.NewHash(sub.Commit), "")
	if err != nil {
		return nil, err
	}
	return c.files, nil
}
