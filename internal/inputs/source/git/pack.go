package git

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/source/cache"
)

var errNoSuchObject = errors.New("no branch or tag of the repository leads to it")

// objectSize is about the memory that a storedObject takes, with its hash.
const objectSize = 96

type storedObject struct {
	kind plumbing.ObjectType
	data cache.Blob
}

// objects holds the content of a pack in a spool, under the hashes that it
// computes itself. go-git's own parser would keep up to 96 MiB of it in memory.
type objects struct {
	limits   limits.Set
	spool    *cache.Spool
	byHash   map[plumbing.Hash]*storedObject
	byOffset map[int64]*storedObject
	// earlierSize is that of the objects that came from earlier packs.
	earlierSize int64
	// downloaded is the size of this pack and the earlier ones.
	downloaded int64
	// base is reused from one delta to the next.
	base bytes.Buffer
}

// delta is an object whose base may come later in the pack.
type delta struct {
	header *packfile.ObjectHeader
	patch  cache.Blob
}

// unpack reads a pack, which may rely on the objects of an earlier checkout.
func unpack(
	ctx context.Context, pack cache.Blob, spool *cache.Spool, l limits.Set, earlier *checkout,
) (*objects, error) {
	scanner := packfile.NewScanner(pack.Open())
	_, count, err := scanner.Header()
	if err != nil {
		return nil, err
	}
	if err := l.Check(limits.GitObjects, int64(count)); err != nil {
		return nil, err
	}
	downloaded := earlier.downloaded + pack.Size()
	if err := l.Check(limits.GitDownloadSize, downloaded); err != nil {
		return nil, err
	}
	o := &objects{
		limits: l, spool: spool, earlierSize: earlier.size, downloaded: downloaded,
		byHash: maps.Clone(earlier.objects), byOffset: map[int64]*storedObject{},
	}
	if o.byHash == nil {
		o.byHash = make(map[plumbing.Hash]*storedObject, min(count, 1<<16))
	}
	var deltas []delta
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return nil, err
		}
		if err := o.checkSize(ctx, header.Type, uint64(header.Length)); err != nil {
			return nil, err
		}
		hasher := plumbing.NewHasher(header.Type, header.Length)
		data, err := spool.Write(func(w io.Writer) error {
			_, _, err := scanner.NextObject(io.MultiWriter(w, hasher))
			return err
		})
		switch {
		case err != nil:
			return nil, err
		case data.Size() != header.Length:
			return nil, errors.New("the server sent an object that is not of the size it claims")
		case header.Type.IsDelta():
			deltas = append(deltas, delta{header: header, patch: data})
		default:
			o.add(hasher.Sum(), header.Offset, header.Type, data)
		}
	}
	return o, o.resolve(ctx, deltas)
}

// checkSize enforces the limits on an object's declared size, before the object is read.
func (o *objects) checkSize(ctx context.Context, kind plumbing.ObjectType, size uint64) error {
	// Everything except a whole file is held in memory while it is processed.
	if limit := o.limits.Of(limits.GitDeltaSize); kind != plumbing.BlobObject && size > uint64(limit.Max) {
		return fmt.Errorf("an object in the repository: %w", limit.Refusal())
	}
	if limit := o.limits.Of(limits.GitExpandedSize); size > uint64(max(0, limit.Max-o.size())) {
		return limit.Refusal()
	}
	return context.Cause(ctx)
}

func (o *objects) size() int64 { return o.earlierSize + o.spool.Size() }

func (o *objects) add(hash plumbing.Hash, offset int64, kind plumbing.ObjectType, data cache.Blob) {
	object := &storedObject{kind: kind, data: data}
	o.byHash[hash], o.byOffset[offset] = object, object
}

// resolve applies each delta once its base is there, in whatever order the pack has them.
func (o *objects) resolve(ctx context.Context, deltas []delta) error {
	// waiting is keyed by the hash or the offset of a base.
	waiting := map[any][]delta{}
	for len(deltas) > 0 {
		d := deltas[0]
		deltas = deltas[1:]
		var key any = d.header.Reference
		base := o.byHash[d.header.Reference]
		if d.header.Type == plumbing.OFSDeltaObject {
			key, base = d.header.OffsetReference, o.byOffset[d.header.OffsetReference]
		}
		if base == nil {
			waiting[key] = append(waiting[key], d)
			continue
		}
		hash, err := o.apply(ctx, d, base)
		if err != nil {
			return err
		}
		for _, key := range []any{hash, d.header.Offset} {
			deltas = append(deltas, waiting[key]...)
			delete(waiting, key)
		}
	}
	if len(waiting) > 0 {
		return errors.New("the server sent a delta without its base")
	}
	return nil
}

func (o *objects) apply(ctx context.Context, d delta, base *storedObject) (hash plumbing.Hash, err error) {
	patch, err := d.patch.ReadAll()
	if err != nil {
		return hash, err
	}
	// A delta begins with the sizes of its base and of its result.
	_, n := binary.Uvarint(patch)
	size, _ := binary.Uvarint(patch[max(n, 0):])
	if err := o.checkSize(ctx, d.header.Type, max(size, uint64(base.data.Size()))); err != nil {
		return hash, err
	}
	o.base.Reset()
	if _, err := o.base.ReadFrom(base.data.Open()); err != nil {
		return hash, err
	}
	result, err := packfile.PatchDelta(o.base.Bytes(), patch)
	if err != nil {
		return hash, err
	}
	data, err := o.spool.Add(bytes.NewReader(result))
	hash = plumbing.ComputeHash(base.kind, result)
	o.add(hash, d.header.Offset, base.kind, data)
	return hash, err
}

// read returns a tree, commit or tag for go-git to decode.
func (o *objects) read(hash plumbing.Hash) (plumbing.EncodedObject, error) {
	stored := o.byHash[hash]
	if stored == nil || stored.kind == plumbing.BlobObject {
		return nil, errNoSuchObject
	}
	data, err := stored.data.ReadAll()
	if err != nil {
		return nil, err
	}
	var object plumbing.MemoryObject
	object.SetType(stored.kind)
	_, err = object.Write(data)
	return &object, err
}
