package render

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"net"
	"reflect"
	"time"

	"github.com/fxamacker/cbor/v2"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/secrecy"
)

// Parent and child take turns on the child's standard input and output. The
// parent sends a request. The child sends replies, and gets an answer to each
// but the last, which has an output or an error. The answer to NeedArchive is the archive itself.

type request struct {
	Input
	Format core.Format
	// Content, Root and Kustomize are those of the input's artifact. Its archive is sent only if the child asks for it.
	Content, Root string
	Kustomize     *core.KustomizeOptions
	Limits        limits.Set
	// KnownChart is the id of a Chart that the parent has already.
	KnownChart string
	// forTrace leaves out of the output all but its files and notes.
	forTrace bool
	// ask sends a question to the parent. The child sets it.
	ask func(reply) ([]byte, error)
}

func newRequest(in *Input, l limits.Set, knownChart string) request {
	return request{
		Input: *in, Format: in.Artifact.Format, Content: in.Artifact.Content, Root: in.Artifact.Root,
		Kustomize: in.Artifact.Kustomize, Limits: l, KnownChart: knownChart,
	}
}

type reply struct {
	NeedArchive bool
	Lookup      *Lookup
	Call        *functionCall

	Output *Output
	Error  string
	// Interim is true for a result that the last reply will extend with a trace or a fuller error. It is used as it is
	// if no last reply comes.
	Interim bool
	Trace   *secrecy.Trace
	// CPU is the processor time of the whole render. Only the last reply has it.
	CPU time.Duration
	// Deprioritized is true once the child has lowered its priority. It cannot raise that again, so it is not reused.
	Deprioritized bool
}

type answer struct {
	// Data is the JSON of what was looked up, or the result of a call.
	Data  []byte
	Error string
}

// Messages are CBOR, which unlike JSON carries bytes as they are, keeps floats
// apart from integers and leaves strings alone that are not UTF-8.
var decoding = func() cbor.DecMode {
	mode, err := cbor.DecOptions{
		DefaultMapType:   reflect.TypeFor[map[string]any](),
		IntDec:           cbor.IntDecConvertSignedOrFail,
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

// Each message is preceded by its length.
const headerSize = 4

// verbatim is a message that is sent as it is. Encoding it would copy it once at each end.
type verbatim []byte

func send(w io.Writer, message any) error {
	if data, ok := message.(verbatim); ok {
		_, err := (&net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(data))), data}).WriteTo(w)
		return err
	}
	frame := bytes.NewBuffer(make([]byte, headerSize))
	if err := cbor.MarshalToBuffer(message, frame); err != nil {
		return err
	}
	binary.BigEndian.PutUint32(frame.Bytes(), uint32(frame.Len()-headerSize))
	_, err := frame.WriteTo(w)
	return err
}

func readFrame(r io.Reader) ([]byte, error) {
	var size [headerSize]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return nil, err
	}
	frame := make([]byte, binary.BigEndian.Uint32(size[:]))
	_, err := io.ReadFull(r, frame)
	return frame, err
}
