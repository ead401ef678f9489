package git

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"weak"

	"github.com/go-git/go-git/v5/plumbing"

	"windvane.dev/windvane/internal/inputs/source/bundle"
	"windvane.dev/windvane/internal/inputs/source/cache"
	"windvane.dev/windvane/internal/inputs/source/remote"
)

// maxPacks bounds how many fetches build on each other, since each keeps a file open.
const maxPacks = 32

// latest points at a repository's last checkout, for as long as the cache keeps that.
type latest = atomic.Pointer[weak.Pointer[checkout]]

// checkout returns the files of a commit or an annotated tag.
func (r repository) checkout(ctx context.Context, object plumbing.Hash, extraRef string) (*checkout, error) {
	return cache.Immutable(ctx, r.Cache, r.key("checkout", object.String()), r.Since,
		func() (*checkout, cache.Size, error) {
			c, err := r.fetchChanges(ctx, object, extraRef)
			if err != nil {
				return nil, cache.Size{}, fmt.Errorf("fetch %s from %s: %w", object, remote.Show(r.url), err)
			}
			entries := max(len(c.objects), c.entries)
			return c, cache.Size{Disk: c.size, Memory: (bundle.NodeSize + objectSize) * int64(entries)}, nil
		})
}

// fetchChanges fetches only what the repository's last checkout lacks. If that fails, it fetches the whole commit,
// which asks less of the server and counts no earlier object against the limits.
func (r repository) fetchChanges(ctx context.Context, object plumbing.Hash, extraRef string) (c *checkout, err error) {
	last, err := cache.Immutable(ctx, r.Cache, r.key("latest", ""), r.Since, func() (*latest, cache.Size, error) {
		last := &latest{}
		last.Store(&weak.Pointer[checkout]{})
		return last, cache.Size{}, nil
	})
	if err != nil {
		return nil, err
	}
	if earlier := last.Load().Value(); earlier != nil && earlier.worthBuildingOn() {
		c, err = r.fetch(ctx, object, extraRef, earlier)
		if err != nil && (ctx.Err() != nil || isRateLimit(err)) {
			return nil, err
		}
	}
	if c == nil {
		if c, err = r.fetch(ctx, object, extraRef, &checkout{}); err != nil {
			return nil, err
		}
	}
	last.Store(new(weak.Make(c)))
	return c, nil
}

// worthBuildingOn is false once the later packs are as large as the first, since outdated objects take space too.
func (c *checkout) worthBuildingOn() bool { return c.packs < maxPacks && c.size < 2*c.firstSize }

func (r repository) fetch(
	ctx context.Context, object plumbing.Hash, extraRef string, earlier *checkout,
) (*checkout, error) {
	objects, err := r.download(ctx, object, extraRef, earlier)
	if err != nil {
		return nil, err
	}
	x := newExtraction(objects, r.url, earlier)
	c, err := x.checkout(object)
	if err != nil {
		objects.spool.Discard()
		return nil, err
	}
	c.entries, c.packs, c.firstSize = x.entries, earlier.packs+1, cmp.Or(earlier.firstSize, c.size)
	c.downloaded = objects.downloaded
	return c, nil
}
