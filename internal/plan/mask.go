package plan

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"windvane.dev/windvane/internal/manifest"
	"windvane.dev/windvane/internal/release"
)

// Mask hides the known secrets in a text.
type Mask func(string) string

// Value returns a copy of a JSON value with every scalar masked.
func (m Mask) Value(value any) any {
	switch v := value.(type) {
	case nil, bool:
		return value
	case map[string]any:
		masked := make(map[string]any, len(v))
		for key, child := range v {
			masked[m(key)] = m.Value(child)
		}
		return masked
	case []any:
		masked := make([]any, len(v))
		for i, child := range v {
			masked[i] = m.Value(child)
		}
		return masked
	}
	if text := fmt.Sprint(value); m(text) != text {
		return m(text)
	}
	return value
}

// concealed hides all that a Secret holds, whether or not it is known from elsewhere.
func concealed(ref release.Ref, object map[string]any) map[string]any {
	if object == nil || ref.GroupKind() != release.KindSecret {
		return object
	}
	object = runtime.DeepCopyJSON(object)
	manifest.Conceal(object)
	return object
}
