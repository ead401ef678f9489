package render

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// yamlFuncs are Helm's toYaml and fromYaml, which remember their results during one release's renders. Charts convert
// the same labels for each object, and that takes a quarter of a render.
type yamlFuncs struct {
	encoded memo[string]
	decoded memo[map[string]any]
}

func (y yamlFuncs) toYAML(value any) string {
	asJSON, err := json.Marshal(value)
	if err != nil {
		return ""
	}
	return y.encoded.get(string(asJSON), func() string {
		text, _ := yaml.JSONToYAML(asJSON) // Helm returns no text and no error.
		return strings.TrimSuffix(string(text), "\n")
	})
}

func (y yamlFuncs) fromYAML(text string) map[string]any {
	// A template may change the result.
	return runtime.DeepCopyJSON(y.decoded.get(text, func() map[string]any {
		fields := map[string]any{}
		if err := yaml.Unmarshal([]byte(text), &fields); err != nil {
			fields["Error"] = err.Error()
		}
		return fields
	}))
}

// memo holds the results for a bounded number of short texts.
type memo[T any] map[string]T

func (m memo[T]) get(text string, compute func() T) T {
	const longest = 4 << 10
	result, known := m[text]
	if !known {
		result = compute()
		if len(text) <= longest && len(m) < maxRecorded {
			m[text] = result
		}
	}
	return result
}
