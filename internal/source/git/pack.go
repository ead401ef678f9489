package git

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-git/v5/plumbing"
	gitcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"windvane.dev/windvane/internal/source/cache"
)

const (
	maxObject   = 64 << 20
	maxObjects  = 500_000
	maxInflated = 2 << 30
)

var errNoSuchObject = errors.New("no branch or tag of the repository leads to it")

// openPack indexes a pack, which also checks the hash of every object in it.
func openPack(ctx context.Context, pack cache.Blob) (*packfile.Packfile, error) {
	if err := measure(ctx, pack); err != nil {
		return nil, err
	}
	var indexer idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(packFile{ctx: ctx, data: pack.Open()}), &indexer)
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(); err != nil {
		return nil, err
	}
	index, err := indexer.Index()
	if err != nil {
		return nil, err
	}
	return packfile.NewPackfileWithCache(index, nil, packFile{ctx: ctx, data: pack.Open()}, gitcache.NewObjectLRU(4*gitcache.MiByte), 0), nil
}

// measure enforces the limits before go-git allocates whatever size the pack claims for an object.
func measure(ctx context.Context, pack cache.Blob) error {
	scanner := packfile.NewScanner(packFile{ctx: ctx, data: pack.Open()})
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	if count > maxObjects {
		return fmt.Errorf("it takes more than %d objects", maxObjects)
	}
	var total uint64
	var head firstBytes
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		size := uint64(header.Length)
		if head = head[:0]; size <= maxObject {
			if _, _, err := scanner.NextObject(&head); err != nil {
				return err
			}
		}
		// A delta begins with the sizes of its base and of its result.
		if _, n := binary.Uvarint(head); header.Type.IsDelta() && n > 0 {
			result, _ := binary.Uvarint(head[n:])
			size = max(size, result)
		}
		if size > maxObject {
			return fmt.Errorf("a file in the repository: %w", cache.TooLargeError(maxObject))
		}
		if total += size; total > maxInflated {
			return cache.TooLargeError(maxInflated)
		}
	}
	return nil
}

// packFile gives go-git the part of a file that reading a pack needs, and stops it when ctx ends.
type packFile struct {
	billy.File
	ctx  context.Context
	data *io.SectionReader
}

func (f packFile) Read(p []byte) (int, error) {
	if err := context.Cause(f.ctx); err != nil {
		return 0, err
	}
	return f.data.Read(p)
}

func (f packFile) Seek(offset int64, whence int) (int64, error) { return f.data.Seek(offset, whence) }

func readObject(o plumbing.EncodedObject) ([]byte, error) {
	r, err := o.Reader()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}
