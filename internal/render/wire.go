package render

import (
	"encoding/binary"
	"io"
	"math"
	"reflect"
	"time"

	"github.com/fxamacker/cbor/v2"

	"windvane.dev/windvane/internal/release"
)

// Parent and child take turns on the child's standard input and output. The
// parent sends a request. The child sends replies, and gets an answer to each
// but the last, which has an output or an error.

type request struct {
	Format          release.Format
	Content, Root   string
	Name, Namespace string
	Revision        int
	Upgrade         bool
	Values          map[string]any
	Patches         []release.Patch
	Cluster         Capabilities
	SkipCRDs        bool
	ClockShift      time.Duration
}

type reply struct {
	NeedArchive bool
	Lookup      *Lookup

	Output *Output
	Error  string
	// Spent is set once the child has lowered its priority, which it cannot raise again.
	Spent bool
}

type answer struct {
	// Data is the archive, or the JSON of what was looked up.
	Data  []byte
	Error string
}

// Messages are CBOR, which unlike JSON carries bytes as they are, keeps floats
// apart from integers and leaves strings alone that are not UTF-8.
var decoding = func() cbor.DecMode {
	mode, err := cbor.DecOptions{
		DefaultMapType:   reflect.TypeFor[map[string]any](),
		IntDec:           cbor.IntDecConvertSigned,
		UTF8:             cbor.UTF8DecodeInvalid,
		MaxNestedLevels:  math.MaxUint16,
		MaxArrayElements: math.MaxInt32,
		MaxMapPairs:      math.MaxInt32,
	}.DecMode()
	if err != nil {
		panic(err)
	}
	return mode
}()

func send(w io.Writer, message any) error {
	frame, err := cbor.Marshal(message)
	if err != nil {
		return err
	}
	if _, err := w.Write(binary.BigEndian.AppendUint32(nil, uint32(len(frame)))); err != nil {
		return err
	}
	_, err = w.Write(frame)
	return err
}

func readFrame(r io.Reader) ([]byte, error) {
	var size [4]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return nil, err
	}
	frame := make([]byte, binary.BigEndian.Uint32(size[:]))
	_, err := io.ReadFull(r, frame)
	return frame, err
}
