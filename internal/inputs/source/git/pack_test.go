package git

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/source/cache"
)

func packed(t *testing.T, kind plumbing.ObjectType, size int, base, content []byte) []byte {
	out := bytes.NewBuffer(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(size&15)}, uint64(size>>4)))
	if base != nil {
		hash := plumbing.ComputeHash(plumbing.BlobObject, base)
		out.Write(hash[:])
	}
	zipped := zlib.NewWriter(out)
	if _, err := zipped.Write(content); err != nil || zipped.Close() != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func unpackAll(t *testing.T, entries ...[]byte) (*objects, error) {
	c, err := cache.New(t.TempDir(), cache.Size{})
	if err != nil {
		t.Fatal(err)
	}
	spool, err := c.NewSpool()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(spool.Discard)
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(entries)))
	return unpack(t.Context(), cache.Bytes(append(header, slices.Concat(entries...)...)), spool, limits.Set{}, &checkout{})
}

func TestEarlierPacksCountTowardsTheDownloadLimit(t *testing.T) {
	empty, l := cache.Bytes([]byte("PACK\x00\x00\x00\x02\x00\x00\x00\x00")), limits.Set{}
	earlier := &checkout{downloaded: l.Of(limits.GitDownloadSize).Max}
	if _, err := unpack(t.Context(), empty, nil, l, earlier); err == nil || !strings.Contains(err.Error(), "git-download-size") {
		t.Errorf("got %v", err)
	}
}

func TestDeltasMayComeBeforeTheirBases(t *testing.T) {
	first, second, third := []byte("first"), []byte("first, second"), []byte("first, second, third")
	delta := func(base, result []byte) []byte {
		patch := packfile.DiffDelta(base, result)
		return packed(t, plumbing.REFDeltaObject, len(patch), base, patch)
	}
	o, err := unpackAll(t, delta(second, third), delta(first, second), packed(t, plumbing.BlobObject, len(first), nil, first))
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := o.byHash[plumbing.ComputeHash(plumbing.BlobObject, third)].data.ReadAll(); !bytes.Equal(got, third) {
		t.Errorf("got %q", got)
	}
	if _, err := unpackAll(t, delta(first, second), delta(second, first)); err == nil {
		t.Error("a circle of deltas was accepted")
	}
}

func TestASmallPackCannotClaimAHugeObject(t *testing.T) {
	base, patch := []byte("a"), binary.AppendUvarint([]byte{1}, 1<<40)
	for name, entry := range map[string][]byte{
		"blob":  packed(t, plumbing.BlobObject, int(limits.Set{}.Of(limits.GitExpandedSize).Max)+1, nil, nil),
		"tree":  packed(t, plumbing.TreeObject, int(limits.Set{}.Of(limits.GitDeltaSize).Max)+1, nil, nil),
		"delta": packed(t, plumbing.REFDeltaObject, len(patch), base, patch),
	} {
		_, err := unpackAll(t, packed(t, plumbing.BlobObject, 1, nil, base), entry)
		if !limits.Exceeded(err) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := unpackAll(t, packed(t, plumbing.BlobObject, 1, nil, make([]byte, 1<<20))); err == nil {
		t.Error("an object grew beyond the size that it claimed")
	}
}
