package wire

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// lenient accepts what client-go's decoder does.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// readObject calls member for each name of the one JSON object in data. It must read that name's value.
func readObject(data []byte, member func(d *jsontext.Decoder, name string) error) bool {
	d := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(d)
	d.Reset(bytes.NewBuffer(data), lenient...)
	if d.PeekKind() != '{' || readMembers(d, member) != nil {
		return false
	}
	return len(bytes.Trim(d.UnreadBuffer(), " \t\r\n")) == 0
}

func readMembers(d *jsontext.Decoder, member func(d *jsontext.Decoder, name string) error) error {
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	for {
		name, err := d.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		if err := member(d, name.String()); err != nil {
			return err
		}
	}
}

func setMember(object map[string]any) func(*jsontext.Decoder, string) error {
	return func(d *jsontext.Decoder, name string) (err error) {
		object[name], err = readValue(d)
		return err
	}
}

// readValue returns a value as an unstructured object holds it, with whole numbers as int64.
func readValue(d *jsontext.Decoder) (any, error) {
	if d.PeekKind() == '{' {
		object := map[string]any{}
		return object, readMembers(d, setMember(object))
	}
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '[':
		list := []any{}
		for d.PeekKind() != ']' {
			item, err := readValue(d)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = d.ReadToken()
		return list, err
	case '"':
		return token.String(), nil
	case '0':
		if whole, err := strconv.ParseInt(token.String(), 10, 64); err == nil {
			return whole, nil
		}
		return strconv.ParseFloat(token.String(), 64)
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

// objectDecoder reads a single object in one pass. It leaves lists, statuses and errors to client-go's decoder.
type objectDecoder struct{ runtime.Serializer }

func (s objectDecoder) Decode(
	data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	target, single := into.(*unstructured.Unstructured)
	if object := (unstructured.Unstructured{Object: map[string]any{}}); (single || into == nil) &&
		readObject(data, setMember(object.Object)) {
		if kind := object.GroupVersionKind(); kind.Kind != "" && kind.Version != "" && kind.Kind != "Status" {
			if !single {
				target = &unstructured.Unstructured{}
			}
			*target = object
			return target, &kind, nil
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}

// eventDecoder splits a watch event into its type and the JSON of its object.
type eventDecoder struct{ runtime.Serializer }

func (s eventDecoder) Decode(
	data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	event, isEvent := into.(*metav1.WatchEvent)
	if isEvent && readObject(data, func(d *jsontext.Decoder, name string) error {
		if name == "object" {
			raw, err := d.ReadValue()
			event.Object.Raw = bytes.Clone(raw)
			return err
		}
		value, err := readValue(d)
		if name == "type" {
			event.Type, _ = value.(string)
		}
		return err
	}) {
		return event, &schema.GroupVersionKind{}, nil
	}
	return s.Serializer.Decode(data, defaults, into)
}

// framer splits a stream into JSON values.
type framer struct{ runtime.Framer }

func (framer) NewFrameReader(stream io.ReadCloser) io.ReadCloser {
	return &frameReader{Closer: stream, decoder: jsontext.NewDecoder(stream, lenient...)}
}

type frameReader struct {
	io.Closer
	decoder *jsontext.Decoder
	// rest is the part of the current value that has not been returned yet.
	rest []byte
}

// Read returns [io.ErrShortBuffer] until it has returned the end of a value.
func (r *frameReader) Read(buffer []byte) (n int, err error) {
	if len(r.rest) == 0 {
		if r.rest, err = r.decoder.ReadValue(); err != nil {
			// client-go resumes a watch that was cut, and lists again after other errors. It needs the bare cause.
			if cause := errors.Unwrap(err); cause != nil {
				return 0, cause
			}
			return 0, err
		}
	}
	n = copy(buffer, r.rest)
	if r.rest = r.rest[n:]; len(r.rest) > 0 {
		return n, io.ErrShortBuffer
	}
	return n, nil
}
