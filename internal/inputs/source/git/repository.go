package git

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/source/cache"
	"windvane.dev/windvane/internal/inputs/source/remote"
)

type repository struct {
	remote.CachingClient
	url *url.URL
}

// key includes the path on its own, since a URL's text does not show whether it is relative.
func (r repository) key(what, which string) string {
	return r.Key(what, r.url.String(), r.url.Path, which)
}

// list is git ls-remote.
func (r repository) list(ctx context.Context, extraRef string) (*advertisement, error) {
	return cache.Fresh(ctx, r.Cache, r.key("refs", extraRef), r.Since,
		func(*advertisement) (*advertisement, cache.Size, error) {
			refs, err := r.listNow(ctx, extraRef)
			if err != nil {
				return nil, cache.Size{}, err
			}
			return refs, cache.Size{Memory: 128 * int64(len(refs.refs))}, nil
		})
}

func (r repository) listNow(ctx context.Context, extraRef string) (*advertisement, error) {
	conn, refs, err := r.connect(ctx, uploadService, extraRef)
	if err == nil {
		defer conn.Close()
		err = refs.listRefs(conn)
	}
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", remote.Show(r.url), r.Explain(err))
	}
	return refs, nil
}

func (r repository) connect(ctx context.Context, service, extraRef string) (connection, *advertisement, error) {
	conn, err := dial(ctx, r.CachingClient, r.url, service)
	if err != nil {
		return nil, nil, r.Explain(err)
	}
	refs, err := readAdvertisement(conn, extraRef)
	if err != nil {
		conn.Close()
		return nil, nil, r.Explain(err)
	}
	return conn, refs, nil
}

// expand finds the commit whose hash begins with prefix. Servers cannot do that, so it downloads the whole history.
func (r repository) expand(ctx context.Context, prefix string) (*plumbing.Hash, error) {
	return cache.Immutable(ctx, r.Cache, r.key("expand", prefix), r.Since, func() (*plumbing.Hash, cache.Size, error) {
		all, err := r.download(ctx, plumbing.ZeroHash, "", &checkout{})
		if err != nil {
			return nil, cache.Size{}, err
		}
		defer all.spool.Discard()
		var matches []plumbing.Hash
		for hash, object := range all.byHash {
			if object.kind == plumbing.CommitObject && strings.HasPrefix(hash.String(), prefix) {
				matches = append(matches, hash)
			}
		}
		if len(matches) != 1 {
			return nil, cache.Size{}, fmt.Errorf("ref %q is not a branch or a tag, and %d commit hashes begin with it",
				prefix, len(matches))
		}
		return &matches[0], cache.Size{}, nil
	})
}

// download returns an object and all its files, or for the zero hash everything. The server may leave out what the
// earlier checkout has.
func (r repository) download(
	ctx context.Context, object plumbing.Hash, extraRef string, earlier *checkout,
) (*objects, error) {
	download, err := r.Cache.NewSpool()
	if err != nil {
		return nil, err
	}
	defer download.Discard()
	pack, err := r.receive(ctx, object, earlier.commit, extraRef, download, object.IsZero())
	if err != nil {
		return nil, r.Explain(err)
	}

	r.Cache.Unpacking <- struct{}{}
	defer func() { <-r.Cache.Unpacking }()
	spool, err := r.Cache.NewSpool()
	if err != nil {
		return nil, err
	}
	objects, err := unpack(ctx, pack, spool, r.Limits, earlier)
	if err != nil {
		spool.Discard()
		return nil, err
	}
	return objects, nil
}

// receive downloads a pack that holds the object. With byRefs, it asks only for what refs point at.
func (r repository) receive(
	ctx context.Context, object, have plumbing.Hash, extraRef string, spool *cache.Spool, byRefs bool,
) (cache.Blob, error) {
	conn, refs, err := r.connect(ctx, uploadService, extraRef)
	if err != nil {
		return cache.Blob{}, err
	}
	defer conn.Close()
	wanted := refs.byHash(object)
	if byRefs {
		if err := refs.listRefs(conn); err != nil {
			return cache.Blob{}, err
		}
		wanted = refs.byRefs(object)
	}
	wanted.have = have
	pack, err := refs.askForPack(conn, wanted, r.Limits.Of(limits.GitDownloadSize))
	switch {
	case err == nil:
		return spool.Add(pack)
	case wanted.tentative && refs.worthAskingByRefs(err) && (have.IsZero() || !refs.v2):
		return r.receive(ctx, object, have, extraRef, spool, true)
	case isNotOurRef(err):
		return cache.Blob{}, errNoSuchObject
	}
	return cache.Blob{}, err
}
