package git

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"testing"

	"windvane.dev/windvane/internal/source/cache"
)

func TestASmallPackCannotClaimAHugeObject(t *testing.T) {
	object := func(header []byte, content []byte) []byte {
		out := bytes.NewBuffer(append([]byte("PACK\x00\x00\x00\x02\x00\x00\x00\x01"), header...))
		zipped := zlib.NewWriter(out)
		if _, err := zipped.Write(content); err != nil || zipped.Close() != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	const blob, refDelta, more = 3 << 4, 7 << 4, 1 << 7
	delta := binary.AppendUvarint([]byte{1}, 1<<40)
	for name, pack := range map[string][]byte{
		"blob":  object(binary.AppendUvarint([]byte{blob | more}, 1<<36), nil),
		"delta": object(append([]byte{refDelta | byte(len(delta))}, make([]byte, 20)...), delta),
	} {
		if _, err := openPack(t.Context(), cache.Bytes(pack)); !errors.Is(err, cache.TooLargeError(maxObject)) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
