package manifest

import (
	"bytes"

	"windvane.dev/windvane/internal/core/limits"
)

// WithoutSchemas empties the schemas in a YAML file of CRDs, for a reader that only asks which kinds they define.
// Schemas are nearly all of such a file, which can take longer to parse than its chart takes to render. Lines keep
// their numbers. A file that may have aliases is returned as it is.
func WithoutSchemas(text []byte) []byte {
	if limits.MayAlias(text) {
		return text
	}
	var kept []byte
	schemaAt := -1 // the indentation of the key whose value is being skipped
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		content = bytes.TrimSpace(content)
		if schemaAt >= 0 && (indent > schemaAt || len(content) == 0 || content[0] == '#') {
			kept = append(kept, '\n')
			continue
		}
		schemaAt = -1
		if string(content) == "openAPIV3Schema:" {
			schemaAt = indent
		}
		kept = append(kept, line...)
	}
	return kept
}
