package harness

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Dedent removes the indentation of the first line that is not blank from all lines,
// so that YAML can be indented like the Go code around it.
func Dedent(text string) string {
	body := strings.TrimLeft(text, "\n")
	indent := body[:len(body)-len(strings.TrimLeft(body, " \t"))]
	if indent == "" {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(strings.TrimRight(body, " \t")) {
		out.WriteString(strings.TrimPrefix(line, indent))
	}
	return out.String()
}

// Parse returns the objects in a stream of YAML documents, such as a manifest. Lists are opened.
func (h *H) Parse(text string) []*unstructured.Unstructured {
	h.T.Helper()
	var objects []*unstructured.Unstructured
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(Dedent(text)))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects
		}
		h.Must(err)
		object := &unstructured.Unstructured{Object: h.decode(string(document))}
		if items, ok := object.Object["items"].([]any); ok {
			for _, item := range items {
				content, _ := item.(map[string]any)
				objects = append(objects, &unstructured.Unstructured{Object: content})
			}
		} else if len(object.Object) > 0 {
			objects = append(objects, object)
		}
	}
}

func (h *H) decode(text string) map[string]any {
	h.T.Helper()
	var content map[string]any
	if err := utilyaml.Unmarshal([]byte(Dedent(text)), &content); err != nil {
		h.T.Fatalf("%v in:\n%s", err, text)
	}
	if content == nil {
		return map[string]any{}
	}
	return content
}
