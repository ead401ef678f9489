package manifest

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/internal/release"
)

// ErrNoObject is in the error for a file that is sound YAML of another sort.
var ErrNoObject = errors.New("it has no apiVersion and kind, so it is not a Kubernetes object")

// ReadFile returns the objects in a file that a person wrote for kubectl, as they stand, with lists flattened.
func ReadFile(name string, data []byte) ([]*unstructured.Unstructured, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s is not the text that its byte order mark announces; save it as UTF-8", name)
	}
	var objects []*unstructured.Unstructured
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err == nil {
			objects, err = appendDocument(objects, document)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, document %d: %w", name, number, err)
		}
	}
}

func appendDocument(objects []*unstructured.Unstructured, document []byte) ([]*unstructured.Unstructured, error) {
	data, err := yaml.YAMLToJSON(document)
	var content any
	if err == nil {
		err = utiljson.Unmarshal(data, &content)
	}
	if err != nil || content == nil {
		return objects, err
	}
	fields, _ := content.(map[string]any)
	object := &unstructured.Unstructured{Object: fields}
	if object.GetAPIVersion() == "" || object.GetKind() == "" {
		return nil, ErrNoObject
	}
	if !object.IsList() {
		return append(objects, object), nil
	}
	err = object.EachListItem(func(item runtime.Object) error {
		objects = append(objects, item.(*unstructured.Unstructured))
		return nil
	})
	return objects, err
}

// Data returns what a Secret or ConfigMap would hold. Its error quotes none of it.
func Data(o *unstructured.Unstructured) (map[string][]byte, error) {
	encoded, plain := "binaryData", "data"
	if o.GetKind() == release.KindSecret.Kind {
		encoded, plain = "data", "stringData"
	}
	data := map[string][]byte{}
	for _, field := range []string{encoded, plain} {
		for key, value := range Map(o.Object, field) {
			text, ok := value.(string)
			if data[key] = []byte(text); !ok {
				return nil, fmt.Errorf("%s.%s is not a string; put it in quotes", field, key)
			} else if field == plain {
				continue
			}
			var err error
			if data[key], err = base64.StdEncoding.DecodeString(text); err != nil {
				return nil, fmt.Errorf("%s.%s is not base64; encode it, or move it to %s", field, key, plain)
			}
		}
	}
	return data, nil
}
