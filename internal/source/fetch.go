package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/source/archive"
	"windvane.dev/windvane/internal/source/bundle"
	"windvane.dev/windvane/internal/source/helmrepo"
	"windvane.dev/windvane/internal/source/remote"
	"windvane.dev/windvane/internal/source/version"
)

// fetch resolves a request from answers that servers gave after since.
func (m *Manager) fetch(ctx context.Context, req Request, since time.Time, last result) (result, error) {
	_, raw := req.location()
	home, err := remote.ParseURL(raw, "https", "http")
	if err != nil {
		return result{}, err
	}
	client, err := m.network.NewClient(home, req.Secret, req.CertSecret)
	if err != nil {
		return result{}, err
	}
	defer client.Close()
	s, src := remote.Session{Client: client, Cache: m.cache, Since: since}, req.Source
	if src.Verify != (release.Verify{}) {
		return result{}, errors.New("verify is not supported")
	}
	var offer bundle.Offer
	switch {
	case src.Helm != nil:
		var chart helmrepo.Chart
		want := version.Want{Range: src.Helm.Version, Prerelease: src.Prerelease}
		if chart, err = helmrepo.Lookup(ctx, s, helmrepo.Request{URL: home, Chart: src.Helm.Chart, Version: want, Digest: src.Digest}); err == nil {
			offer, err = chart.Offer(ctx, s)
		}
	case src.HTTP != nil:
		offer, err = archive.Find(ctx, s, archive.Request{URL: home, Digest: src.Digest})
	default:
		err = fmt.Errorf("this kind of source is not supported")
	}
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
	artifact, err := bundle.Builder{Source: src, Cache: m.cache, Previous: last.artifact}.Build(contents)
	return result{offer: offer.ID, artifact: artifact}, err
}
