package history

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"sync"
)

// A stored record is JSON, compressed with gzip and encoded in base64. Most of it is the chart, which many records
// share. So ours begin with the chart, in deflate blocks that are compressed once and recognised when they are read
// back. To any other reader a record is one ordinary gzip stream.
//
// A gzip library would be simpler, and too slow. For Bitnami's redis, a write and a read take 0.3 ms each here,
// 8.5 and 6.1 ms with compress/gzip, and 5.7 ms each with klauspost/compress. For 50 installs and upgrades, the
// writes alone would add 11 to 16% to the operator's CPU time.

const (
	// maxExpanded bounds a record's JSON, which a tenant may have written.
	maxExpanded = 128 << 20
	// These limit the number and the total size of the cached preambles.
	maxPreambles, preambleBudget = 64, 8 << 20

	gzipHeader  = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	beforeChart = `{"chart":`
)

// ErrDamaged means that a record cannot be read. The cause is left out, because it may quote the record.
var ErrDamaged = errors.New("the record is damaged")

// preamble is the compressed start that all records of one chart share.
type preamble struct {
	chart []byte
	// packed is the gzip header and whole deflate blocks. Sum and size are the CRC-32 and the length of the text in
	// them.
	packed    []byte
	sum, size uint32
}

// trailer returns the gzip trailer of a record in which rest follows the preamble.
func (p *preamble) trailer(rest []byte) []byte {
	sum := binary.LittleEndian.AppendUint32(nil, crc32.Update(p.sum, crc32.IEEETable, rest))
	return binary.LittleEndian.AppendUint32(sum, p.size+uint32(len(rest)))
}

// findPreamble returns a cached preamble that matches, or nil, and marks it as the most recently used.
func (c *Cache) findPreamble(matches func(*preamble) bool) *preamble {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.IndexFunc(c.preambles, matches)
	if at < 0 {
		return nil
	}
	p := c.preambles[at]
	copy(c.preambles[1:], c.preambles[:at])
	c.preambles[0] = p
	return p
}

func (c *Cache) preambleOf(chart []byte) *preamble {
	if p := c.findPreamble(func(p *preamble) bool { return bytes.Equal(p.chart, chart) }); p != nil {
		return p
	}
	text := []byte("{")
	if len(chart) > 0 {
		text = slices.Concat([]byte(beforeChart), chart, []byte(","))
	}
	p := &preamble{
		chart: chart, packed: deflate([]byte(gzipHeader), text, (*flate.Writer).Flush), sum: crc32.ChecksumIEEE(text),
		size: uint32(len(text)),
	}

	if c == nil {
		return p
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	all, used := append([]*preamble{p}, c.preambles...), 0
	c.preambles = nil
	for _, kept := range all {
		if cost := max(len(kept.chart)+len(kept.packed), preambleBudget/maxPreambles); used+cost <= preambleBudget {
			c.preambles, used = append(c.preambles, kept), used+cost
		}
	}
	return p
}

// compressors are reused because each takes almost a megabyte.
var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, 4) // the level is valid
	return w
}}

// decompressors are reused because each takes 40 KiB, and a record is read for each change of its status.
var decompressors = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// deflate appends blocks that refer to nothing before them.
func deflate(to, text []byte, end func(*flate.Writer) error) []byte {
	out, w := bytes.NewBuffer(to), compressors.Get().(*flate.Writer)
	defer compressors.Put(w)
	w.Reset(out)
	_, _ = w.Write(text) // a Buffer does not fail
	_ = end(w)
	return out.Bytes()
}

func (c *Cache) encode(r *Record) ([]byte, error) {
	others := *r
	others.Chart = nil
	text, err := json.Marshal(&others)
	if err != nil {
		return nil, fmt.Errorf("encode revision %d: %w", r.Revision, err)
	}
	p, rest := c.preambleOf(r.Chart), text[1:]
	packed := deflate(slices.Clip(p.packed), rest, (*flate.Writer).Close)
	return base64.StdEncoding.AppendEncode(nil, append(packed, p.trailer(rest)...)), nil
}

func (c *Cache) decode(encoded []byte) (*Record, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return nil, ErrDamaged
	}
	text, chart := c.afterPreamble(data)
	if text == nil {
		text = data
		if zip, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			if text, err = io.ReadAll(io.LimitReader(zip, maxExpanded)); err != nil {
				return nil, ErrDamaged
			}
		}
	}
	r := &Record{}
	if err := json.Unmarshal(text, r); err != nil || slices.Contains(r.Hooks, nil) {
		return nil, ErrDamaged
	}
	if r.Chart == nil {
		r.Chart = chart
	}
	return r, nil
}

// afterPreamble returns a record's JSON without the chart, and the chart. It returns nil unless data is an intact
// record that begins with a cached preamble.
func (c *Cache) afterPreamble(data []byte) (text, chart []byte) {
	p := c.findPreamble(func(p *preamble) bool { return bytes.HasPrefix(data, p.packed) })
	if p == nil {
		return nil, nil
	}
	packed := bytes.NewReader(data[len(p.packed):])
	rest := decompressors.Get().(io.Reader)
	defer decompressors.Put(rest)
	_ = rest.(flate.Resetter).Reset(packed, nil) // it returns no error
	text, err := io.ReadAll(io.MultiReader(strings.NewReader("{"), io.LimitReader(rest, maxExpanded)))
	if err != nil || !bytes.Equal(data[len(data)-packed.Len():], p.trailer(text[1:])) {
		return nil, nil
	}
	return text, p.chart
}
