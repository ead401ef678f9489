package wire

import (
	"encoding/json"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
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
