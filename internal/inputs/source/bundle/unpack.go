package bundle

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/source/cache"
	"windvane.dev/windvane/internal/inputs/source/remote"
)

const (
	// maxParsed bounds a file that describes a build, such as Chart.yaml.
	maxParsed = 8 << 20
	maxPath   = 1024
	// entrySlack is what an archive may spend on the header and the padding of each file.
	entrySlack = 2048
)

// Unpacker unpacks archives on top of each other, like the layers of an image.
type Unpacker struct {
	limits   limits.Set
	root     *Node
	spool    *cache.Spool
	seen     map[string]bool
	expanded int64
}

// NewUnpacker starts with no files.
func NewUnpacker(c *cache.Cache, l limits.Set) (*Unpacker, error) {
	spool, err := c.NewSpool()
	return &Unpacker{limits: l, root: NewFolder(), spool: spool, seen: map[string]bool{}}, err
}

// unpack returns an Unpacker that add has filled. If that fails, it frees what was written.
func unpack(c *cache.Cache, l limits.Set, add func(*Unpacker) error) (*Unpacker, error) {
	u, err := NewUnpacker(c, l)
	if err != nil {
		return nil, err
	}
	if err := add(u); err != nil {
		u.spool.Discard()
		return nil, err
	}
	return u, nil
}

// Unpack returns the files of one archive.
func Unpack(c *cache.Cache, l limits.Set, archive cache.Blob) (*Node, error) {
	u, err := unpack(c, l, func(u *Unpacker) error { return u.AddArchive(archive) })
	if err != nil {
		return nil, err
	}
	return u.Files(), nil
}

// UnpackOnce returns the files that add gives an Unpacker. All releases that have the same key share them, so it must
// name the content.
func UnpackOnce(ctx context.Context, s remote.CachingClient, key string, add func(*Unpacker) error) (*Node, error) {
	return cache.Immutable(ctx, s.Cache, key, s.Since, func() (*Node, cache.Size, error) {
		u, err := unpack(s.Cache, s.Limits, add)
		if err != nil {
			return nil, cache.Size{}, err
		}
		return u.Files(), cache.Size{Disk: u.expanded, Memory: NodeSize * int64(len(u.seen))}, nil
	})
}

// Files returns the result.
func (u *Unpacker) Files() *Node { return u.root }

// UnpackChart returns the files of an archive, without the one folder that holds them all.
func UnpackChart(c *cache.Cache, l limits.Set, archive cache.Blob) (*Node, error) {
	files, err := Unpack(c, l, archive)
	if err != nil {
		return nil, err
	}
	return unwrap(files)
}

// AddFile adds one file.
func (u *Unpacker) AddFile(name string, data cache.Blob) error {
	name, err := u.checkName(name)
	if err == nil {
		u.root.put(name, &Node{Data: data})
	}
	return err
}

// AddArchive adds a tar, which may be gzipped. Its whiteouts hide files of earlier archives.
func (u *Unpacker) AddArchive(archive cache.Blob) error {
	layer, err := u.read(archive)
	if limits.Exceeded(err) {
		return fmt.Errorf("the archive: %w", err)
	} else if err != nil {
		return fmt.Errorf("the archive is broken: %w", err)
	}
	overlay(u.root, layer)
	return nil
}

func (u *Unpacker) read(archive cache.Blob) (*Node, error) {
	buffered := bufio.NewReader(archive.Open())
	var stream io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		stream = unzipped
	} else if string(magic) == "\x28\xb5" {
		return nil, errors.New("it is compressed with zstd, and only gzip is supported")
	} else if head, _ := buffered.Peek(512); len(head) < 512 || head[257] != 0 && string(head[257:262]) != "ustar" {
		return nil, errors.New("it is not a gzipped tar")
	}
	// Headers are bounded too, and so is whatever follows the last file. A tar is padded to 20 blocks.
	stream = u.limits.Of(limits.ExpandedSize).ReaderWithSlack(stream, (u.limits.Of(limits.Files).Max+5)*entrySlack)

	layer, files := NewFolder(), tar.NewReader(stream)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			// The checksum comes last.
			_, err = io.Copy(io.Discard, stream)
			return layer, err
		}
		if err == nil {
			err = u.add(layer, header, files)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (u *Unpacker) add(layer *Node, header *tar.Header, content io.Reader) error {
	// The tar of macOS adds an entry for a folder's attributes beside it, so the archive would seem to have two
	// top-level entries.
	isAttributes := path.Dir(header.Name) == "." && strings.HasPrefix(path.Base(header.Name), "._")
	if header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader || isAttributes {
		return nil
	}
	name, err := u.checkName(header.Name)
	if err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		limit := u.limits.Of(limits.ExpandedSize)
		u.expanded += min(header.Size, limit.Max+1)
		if u.expanded > limit.Max {
			return limit.Refusal()
		}
		data, err := u.spool.Add(content)
		layer.put(name, &Node{Data: data})
		return err
	case tar.TypeSymlink:
		if len(header.Linkname) > maxPath {
			return fmt.Errorf("the target of %q is too long", name)
		}
		layer.put(name, &Node{Link: header.Linkname})
	case tar.TypeLink:
		target, _, err := (&tree{root: layer}).find(strings.TrimPrefix(header.Linkname, "/"))
		if err != nil || target.isFolder() {
			return fmt.Errorf("%q is a link to no file in the archive", name)
		}
		layer.put(name, target)
	}
	return nil
}

// checkName checks and counts an entry's name, and returns it cleaned. As in Helm, a backslash also separates folders.
func (u *Unpacker) checkName(name string) (string, error) {
	if len(name) > maxPath {
		return "", errors.New("a file's path is too long")
	}
	clean := path.Clean(strings.TrimLeft(strings.ReplaceAll(name, `\`, "/"), "/"))
	if clean == "." || clean == ".." || strings.HasPrefix(clean, "../") {
		return "", fmt.Errorf("%q points outside the archive", name)
	}
	// Folders count too, though the archive need not list them.
	for dir := clean; dir != "." && !u.seen[dir]; dir = path.Dir(dir) {
		u.seen[dir] = true
	}
	return clean, u.limits.Check(limits.Files, int64(len(u.seen)))
}

// overlay applies a layer, as the OCI image specification describes.
func overlay(lower, layer *Node) {
	if layer.Children[".wh..wh..opq"] != nil {
		clear(lower.Children)
	}
	for name := range layer.Children {
		if hidden, ok := strings.CutPrefix(name, ".wh."); ok {
			delete(lower.Children, hidden)
		}
	}
	for name, node := range layer.Children {
		switch {
		case strings.HasPrefix(name, ".wh."):
		case node.isFolder():
			overlay(lower.folder(name), node)
		default:
			lower.Children[name] = node
		}
	}
}

// IsArchive reports whether a file's name says that it is a tar.
func IsArchive(name string) bool {
	return strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tar")
}
