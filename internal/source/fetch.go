package source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"windvane.dev/windvane/internal/source/archive"
	"windvane.dev/windvane/internal/source/bundle"
	"windvane.dev/windvane/internal/source/configmap"
	"windvane.dev/windvane/internal/source/git"
	"windvane.dev/windvane/internal/source/helmrepo"
	"windvane.dev/windvane/internal/source/oci"
	"windvane.dev/windvane/internal/source/remote"
	"windvane.dev/windvane/internal/source/verify"
	"windvane.dev/windvane/internal/source/version"
)

// fetcher sends one request to the package for its kind of source.
type fetcher struct {
	remote.Session
	request Request
}

// fetch resolves a request from answers that servers gave after since.
func (m *Manager) fetch(ctx context.Context, req Request, since time.Time, last result) (result, error) {
	home, err := req.url()
	if err != nil {
		return result{}, err
	}
	client, err := m.network.NewClient(home, req.Secret, req.CertSecret)
	if err != nil {
		return result{}, err
	}
	defer client.Close()
	f := fetcher{Session: remote.Session{Client: client, Cache: m.cache, Since: since}, request: req}

	offer, err := f.find(ctx)
	if err != nil {
		return result{}, err
	}
	if offer.ID == last.offer {
		return last, nil
	}
	contents, err := offer.Open()
	if err != nil {
		return result{}, err
	}
	artifact, err := bundle.Builder{
		Source:     req.Source,
		Cache:      m.cache,
		Previous:   last.artifact,
		Dependency: func(dep bundle.Dependency) (*bundle.Node, error) { return f.dependency(ctx, dep) },
	}.Build(contents)
	if err != nil {
		return result{}, err
	}
	if pin := req.Source.Digest; pin != "" && contents.Digest == "" && pin != artifact.Digest {
		return result{}, fmt.Errorf("its content has the digest %s, but source.digest pins %s", artifact.Digest, pin)
	}
	return result{offer: offer.ID, artifact: artifact}, nil
}

func (r Request) url() (*url.URL, error) {
	switch s := r.Source; {
	case s.Helm != nil:
		return remote.ParseURL(s.Helm.URL, "https", "http", "oci")
	case s.OCI != nil:
		return remote.ParseURL(s.OCI.URL, "oci")
	case s.Git != nil:
		return git.ParseURL(s.Git.URL)
	case s.HTTP != nil:
		return remote.ParseURL(s.HTTP.URL, "https", "http")
	case s.ConfigMap != "":
		return &url.URL{}, nil
	}
	return nil, errors.New("set one of helm, oci, git, http and configMap")
}

func (f fetcher) find(ctx context.Context) (bundle.Offer, error) {
	s := f.request.Source
	policy := verify.Policy{Method: s.Verify.Method, Keys: f.request.VerifyKeys}
	want := func(versions string) version.Want { return version.Want{Range: versions, Prerelease: s.Prerelease} }
	switch {
	case s.Helm != nil:
		return f.chart(ctx, helmrepo.Request{URL: f.Home(), Chart: s.Helm.Chart, Version: want(s.Helm.Version), Digest: s.Digest, Verify: policy})
	case s.OCI != nil:
		return f.registry(ctx, oci.Request{URL: f.Home(), Tag: s.OCI.Tag, Version: want(s.OCI.Version), Digest: s.Digest, Verify: policy})
	case s.Git != nil:
		return git.Find(ctx, f.Session, git.Request{URL: f.Home(), Ref: s.Git.Ref, Version: want(s.Git.Version), Path: s.Git.Path, Verify: policy})
	case s.HTTP != nil:
		return archive.Find(ctx, f.Session, archive.Request{URL: f.Home(), Digest: s.Digest, Verify: policy})
	}
	// Other data would be another target, so the offer never changes.
	return bundle.Offer{ID: s.ConfigMap, Open: func() (*bundle.Contents, error) {
		return configmap.Open(f.Cache, f.request.ConfigMap, policy)
	}}, nil
}

// chart finds a chart by name in a Helm repository, or below a path in a registry.
func (f fetcher) chart(ctx context.Context, req helmrepo.Request) (bundle.Offer, error) {
	if req.URL.Scheme == "oci" {
		return f.registry(ctx, oci.Request{URL: req.URL.JoinPath(req.Chart), Version: req.Version, Digest: req.Digest, Verify: req.Verify})
	}
	chart, err := helmrepo.Lookup(ctx, f.Session, req)
	if err != nil {
		return bundle.Offer{}, err
	}
	if chart.URL.Scheme != "oci" {
		return chart.Offer(ctx, f.Session)
	}
	link := oci.Link(chart.URL, chart.Version)
	link.Verify, link.Expected = req.Verify, []string{chart.Digest, req.Digest}
	return f.registry(ctx, link)
}

// registry decides on plain HTTP. An index or a Chart.yaml has no way to ask for
// it, so it is allowed just on the host that the source itself reaches without TLS.
func (f fetcher) registry(ctx context.Context, req oci.Request) (bundle.Offer, error) {
	home := f.Home()
	plain := home.Scheme == "http" || f.request.Source.OCI != nil && f.request.Source.OCI.PlainHTTP
	req.PlainHTTP = plain && req.URL.Host == home.Host
	offer, err := oci.Find(ctx, f.Session, req)
	if plain && req.URL.Hostname() == home.Hostname() && errors.Is(err, remote.ErrNoTLS) {
		req.PlainHTTP = true
		return oci.Find(ctx, f.Session, req)
	}
	return offer, err
}

func (f fetcher) dependency(ctx context.Context, dep bundle.Dependency) (*bundle.Node, error) {
	u, err := remote.ParseURL(dep.Repository, "https", "http", "oci")
	for _, prefix := range []string{"@", "alias:"} {
		if name, ok := strings.CutPrefix(dep.Repository, prefix); ok {
			if u, err = f.NamedRepository(name), nil; u == nil {
				return nil, fmt.Errorf("no repository is named %q; give its URL, or list it in key repositories.yaml of secretRef", name)
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("repository: %w", err)
	}
	offer, err := f.chart(ctx, helmrepo.Request{URL: u, Chart: dep.Name, Version: version.Want{Range: dep.Version}})
	if err != nil {
		return nil, err
	}
	contents, err := offer.Open()
	if err != nil {
		return nil, err
	}
	return contents.Files, nil
}
