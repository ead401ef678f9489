package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"sync"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/source/cache"
)

// content returns an artifact's Content: the SHA-256 of these lines, with the
// files depth first and each folder in byte order.
//
//	format <format>
//	root <length>:<root>
//	file <length>:<name> <SHA-256 in hex>
//	values <length>:<name> <SHA-256 in hex>
//	kustomize <digest of the options, if there are any>
//
// It is a stored format: any change to it upgrades every release.
func content(a *core.Artifact, files *Node) (string, error) {
	sum, buffer := sha256.New(), make([]byte, 8<<10)
	fmt.Fprintf(sum, "format %s\nroot %d:%s\n", a.Format, len(a.Root), a.Root)
	err := files.files("", func(name string, data cache.Blob) error {
		file := sha256.New()
		_, err := io.CopyBuffer(file, data.Open(), buffer)
		fmt.Fprintf(sum, "file %d:%s %x\n", len(name), name, file.Sum(nil))
		return err
	})
	for _, f := range a.Values {
		fmt.Fprintf(sum, "values %d:%s %x\n", len(f.Name), f.Name, sha256.Sum256(f.Data))
	}
	if a.Kustomize != nil {
		fmt.Fprintf(sum, "kustomize %s\n", core.Digest(a.Kustomize))
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), err
}

// compressors are reused because each takes about a megabyte.
var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(io.Discard, gzip.BestSpeed) // The level is valid.
	return w
}}

// pack makes a reproducible archive. Even a packaged chart is packed again, so that exactly the files in the content
// digest are rendered.
func (b Builder) pack(files *Node) ([]byte, error) {
	b.Cache.Packing <- struct{}{}
	defer func() { <-b.Cache.Packing }()
	zipped := compressors.Get().(*gzip.Writer)
	defer compressors.Put(zipped)

	var out pieces
	zipped.Reset(&out)
	archive, buffer := tar.NewWriter(zipped), make([]byte, 8<<10)
	err := files.files("source", func(name string, data cache.Blob) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: data.Size()}); err != nil {
			return err
		}
		_, err := io.CopyBuffer(archive, data.Open(), buffer)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	if err := zipped.Close(); err != nil {
		return nil, err
	}
	packed := bytes.Join(out, nil)
	out = nil // The pooled compressor still points at it.
	if err := b.Limits.Check(limits.DownloadSize, int64(len(packed))); err != nil {
		return nil, fmt.Errorf("the release's content, compressed: %w", err)
	}
	return packed, nil
}

// pieces collects what is written. A buffer that doubles would leave up to three times the size as garbage.
type pieces [][]byte

func (p *pieces) Write(data []byte) (int, error) {
	*p = append(*p, bytes.Clone(data))
	return len(data), nil
}
