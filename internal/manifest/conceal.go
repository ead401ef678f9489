package manifest

import (
	"bytes"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/internal/redact"
	"windvane.dev/windvane/internal/release"
)

var separator = regexp.MustCompile(`(?m)^---.*\n`)

// WithoutSecretData masks the data of the Secrets in a manifest. All other documents keep their text.
func WithoutSecretData(text string) string {
	if objects, _ := JSONObjects([]byte(text)); len(objects) > 1 {
		text = string(bytes.Join(objects, []byte("\n---\n")))
	}
	var out strings.Builder
	separators := append(separator.FindAllString(text, -1), "")
	for i, document := range separator.Split(text, -1) {
		if contents, err := decode([]byte(document)); err != nil || len(contents) != 1 {
			document = ""
		} else if Conceal(contents[0]) {
			masked, _ := yaml.Marshal(contents[0]) // it came from YAML
			if source := sourceOf([]byte(document)); source != "" {
				out.WriteString("# Source: " + source + "\n")
			}
			document = string(masked)
		}
		out.WriteString(document + separators[min(i, len(separators)-1)])
	}
	return out.String()
}

// Conceal masks a Secret, or those of a list, and says whether there was one.
func Conceal(content any) (found bool) {
	object, _ := content.(map[string]any)
	items, _ := object["items"].([]any)
	for _, item := range items {
		found = Conceal(item) || found
	}
	if object["kind"] != release.KindSecret.Kind {
		return found
	}
	for _, field := range []string{"data", "stringData"} {
		data, _ := object[field].(map[string]any)
		for key := range data {
			data[key] = redact.Mask
		}
	}
	return true
}
