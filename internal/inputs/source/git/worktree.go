package git

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/inputs/source/bundle"
	"windvane.dev/windvane/internal/inputs/source/remote"
)

// WorkTree stands in for one branch of a repository, in a preview. The operator never has one.
type WorkTree struct {
	// URLs are the spellings of the repository's URL.
	URLs []*url.URL
	// Branch is the one that it stands in for, and Default is the repository's default branch.
	Branch, Default string
	// Commit is [core.Uncommitted] if the files differ from those of HEAD.
	Commit string
	Files  *bundle.Node
	// OpenSubmodule returns the files of a submodule, or nil if the work tree does not have its commit.
	// It is nil if there are no submodules.
	OpenSubmodule func(commit string) (*bundle.Node, error)
	// Anonymous fetches no submodule with credentials, since the work tree can name any repository that they open.
	Anonymous bool
}

// Reads says whether a source is in the work tree's repository, at any ref. The work tree and the source may be nil.
func (w *WorkTree) Reads(s *core.GitSource) bool {
	if w == nil || s == nil {
		return false
	}
	theirs, err := ParseURL(s.URL)
	return err == nil && slices.ContainsFunc(w.URLs, func(own *url.URL) bool { return SameRepository(own, theirs) })
}

// RefOf returns the branch, the tag, the commit or the range of versions that a source follows.
func (w *WorkTree) RefOf(s *core.GitSource) string {
	if ref := cmp.Or(s.Version, s.Ref); ref != "" && ref != "HEAD" {
		return strings.TrimPrefix(ref, "refs/heads/")
	}
	return w.Default
}

// Serves says whether a source follows the branch that the work tree stands in for.
func (w *WorkTree) Serves(s *core.GitSource) bool {
	return w.Reads(s) && s.Version == "" && w.RefOf(s) == w.Branch
}

// Find is [Find] for a source that the work tree serves. It checks no signature, since the commit that will be merged
// does not exist yet.
func (w *WorkTree) Find(ctx context.Context, s remote.CachingClient, path string) bundle.Resolved {
	open := func(sub bundle.Submodule) (*bundle.Node, error) {
		if files, err := w.OpenSubmodule(sub.Commit); files != nil || err != nil {
			return files, err
		}
		if w.Anonymous && !s.IsAnonymous() {
			return nil, errors.New("it is not checked out, and a work tree that is not trusted gets no credentials " +
				"to fetch it; run `git submodule update --init`, or add --trusted")
		}
		if sub.Parent == nil {
			sub.Parent = s.Home()
		}
		return mount(ctx, s, sub)
	}
	if w.OpenSubmodule == nil {
		open = nil
	}
	return bundle.Resolved{ID: w.Commit, Open: func() (*bundle.Contents, error) {
		return &bundle.Contents{Files: w.Files, Path: path, Workspace: true, Commit: w.Commit, Mount: open}, nil
	}}
}

// LocateSubmodules gives the submodules, by their paths, the URLs that the .gitmodules of a tree has for them.
func LocateSubmodules(top *bundle.Node, submodules map[string]*bundle.Submodule) {
	(&extraction{submodules: submodules}).locateSubmodules(top.Children[".gitmodules"])
}

// sshHosts maps the hosts that forges keep for SSH to their hosts for HTTPS.
var sshHosts = map[string]string{
	"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com", "altssh.bitbucket.org": "bitbucket.org",
	"ssh.dev.azure.com": "dev.azure.com",
}

// SameRepository says whether two URLs are spellings of one repository. Ports are compared only within one protocol.
func SameRepository(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"ssh": "22", "http": "80", "https": "443"}[u.Scheme])
	}
	if a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) != port(b) {
		return false
	}
	return RepositoryName(a) == RepositoryName(b)
}

// RepositoryName returns the host and the path, without what differs between a forge's SSH and HTTPS URLs.
func RepositoryName(u *url.URL) string {
	host := remote.LowerHost(u.Hostname())
	host = cmp.Or(sshHosts[host], host)
	path := strings.TrimSuffix(strings.Trim(strings.ToLower(u.Path), "/"), ".git")
	switch {
	case host == "dev.azure.com":
		path = strings.Replace(strings.TrimPrefix(path, "v3/"), "/_git/", "/", 1)
	case strings.Count(path, "/") == 2:
		path = strings.TrimPrefix(path, "scm/") // Bitbucket Data Center
	}
	return host + "/" + path
}
