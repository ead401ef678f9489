package manifest

import (
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/internal/redact"
	"windvane.dev/windvane/internal/release"
)

var separator = regexp.MustCompile(`(?m)^---.*\n`)

// WithoutSecretData masks the data of the Secrets in a manifest. All other documents keep their text.
func WithoutSecretData(text string) string {
	var out strings.Builder
	separators := append(separator.FindAllString(text, -1), "")
	for i, document := range separator.Split(text, -1) {
		var content any
		if err := yaml.Unmarshal([]byte(document), &content); err != nil {
			document = ""
		} else if conceal(content) {
			masked, _ := yaml.Marshal(content) // it came from YAML
			if source := sourceOf([]byte(document)); source != "" {
				out.WriteString("# Source: " + source + "\n")
			}
			document = string(masked)
		}
		out.WriteString(document + separators[min(i, len(separators)-1)])
	}
	return out.String()
}

// conceal masks a Secret, or those of a list, and says whether there was one.
func conceal(content any) (found bool) {
	object, _ := content.(map[string]any)
	items, _ := object["items"].([]any)
	for _, item := range items {
		found = conceal(item) || found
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
