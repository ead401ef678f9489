package wire

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

var stock = dynamic.ConfigFor(&rest.Config{}).NegotiatedSerializer.SupportedMediaTypes()[0]

// Digests and fingerprints are computed from decoded objects, so the two decoders must agree on every value.
func FuzzObjectsDecodeAsInClientGo(f *testing.F) {
	for _, spec := range []string{
		`[0, -0, 1.0, 1e3, -7, 0.5, 9223372036854775807, 9223372036854775808]`, `1e999`, `01`,
		`{"a": null, "b": [], "c": {}, "d": [[true], false], "a": ""}`, `"\u003c\n\ud83d\ude00 \ud800 é` + "\xff\"",
		`[1,]`, `[1}`, `{"a"}`, `1} {`, `1, "kind": "Status", "apiVersion": "v1", "code": 410`, `1, "kind": ""`,
	} {
		f.Add(`{"apiVersion": "example.com/v1", "kind": "Widget", "spec": ` + spec + "}\n")
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, into := range []func() runtime.Object{
			func() runtime.Object { return nil }, func() runtime.Object { return &unstructured.Unstructured{} },
		} {
			want, _, wantErr := stock.Serializer.Decode([]byte(text), nil, into())
			got, _, err := objectDecoder{stock.Serializer}.Decode([]byte(text), nil, into())
			if wantErr == nil && (err != nil || !reflect.DeepEqual(got, want)) {
				t.Errorf("got %#v, %v; want %#v", got, err, want)
			}
			if err == nil && !json.Valid([]byte(text)) {
				t.Errorf("got %#v from invalid JSON", got)
			}
		}
	})
}

// client-go resumes a watch after these errors only if they are not wrapped.
func TestEventsAreReadUntilTheStreamEnds(t *testing.T) {
	object := `{"note": "` + strings.Repeat("}", 20000) + `"}`
	events := `{"type":"ADDED","object":` + object + "}\n{\n \"object\": {},\n \"type\": \"DELETED\"\n}\n"
	for want, end := range map[error]io.Reader{
		io.EOF:              strings.NewReader(""),
		io.ErrUnexpectedEOF: strings.NewReader(`{"type":"ADDED","object":{"a`),
		syscall.ECONNRESET:  iotest.ErrReader(syscall.ECONNRESET),
	} {
		stream := io.NopCloser(iotest.HalfReader(io.MultiReader(strings.NewReader(events), end)))
		decoder := streaming.NewDecoder(framer{}.NewFrameReader(stream), eventDecoder{stock.StreamSerializer.Serializer})
		for _, want := range []string{"ADDED " + object, "DELETED {}"} {
			var event metav1.WatchEvent
			_, _, err := decoder.Decode(nil, &event)
			if got := event.Type + " " + string(event.Object.Raw); err != nil || got != want {
				t.Fatalf("got %.40s, %v; want %.40s", got, err, want)
			}
		}
		if _, _, err := decoder.Decode(nil, &metav1.WatchEvent{}); !errors.Is(err, want) || errors.Unwrap(err) != nil {
			t.Errorf("got %#v, want %v", err, want)
		}
	}
}
