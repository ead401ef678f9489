package values

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	goyaml "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/internal/written"
)

const sopsPrefix = "ENC[AES256_GCM,"

var errEncrypted = errors.New("it is still encrypted with SOPS; decrypt it first")

// parseDocument reads a values file, merging its YAML documents.
func parseDocument(data []byte) (map[string]any, error) {
	text, err := written.Document(data)
	if err != nil {
		return nil, err
	}
	// Helm's LoadValues gives the same, but copies all that it has for each document.
	merged := map[string]any{}
	for reader := documents(text); ; {
		var doc map[string]any
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return merged, refuseEncrypted(merged)
		} else if err != nil || yaml.Unmarshal(document, &doc) != nil {
			return nil, diagnose(text, true)
		}
		mergeInto(merged, doc)
	}
}

// parseValue reads one YAML value of any type.
func parseValue(data []byte) (any, error) {
	text, err := written.Document(data)
	if err != nil {
		return nil, err
	}
	var value any
	if yaml.Unmarshal(text, &value) != nil {
		return nil, diagnose(text, false)
	}
	doc, _ := value.(map[string]any)
	return value, refuseEncrypted(doc)
}

// refuseEncrypted looks for the metadata that SOPS adds. A chart may have a "sops" key of its own.
func refuseEncrypted(doc map[string]any) error {
	metadata, _ := doc["sops"].(map[string]any)
	if mac, _ := metadata["mac"].(string); strings.HasPrefix(mac, "ENC[") {
		return errEncrypted
	}
	return nil
}

// diagnose says why text was refused. The first error is of no use: it may
// quote the text, and it counts lines from the start of each document.
func diagnose(text []byte, wantMap bool) error {
	decoder := goyaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc goyaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return errors.New("it is not YAML that Helm can read")
		}
		if err != nil {
			return syntaxError(text, err)
		}
		for _, top := range doc.Content {
			if wantMap && top.Kind != goyaml.MappingNode && top.ShortTag() != "!!null" {
				return fmt.Errorf("line %d: values must be a map of keys", top.Line)
			}
			if err := findUnusable(top); err != nil {
				return err
			}
		}
	}
}

// syntaxError rewords an error of the YAML parser. Its messages are constants, but for the one on anchors.
func syntaxError(text []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(message, "unknown anchor '"); ok {
		anchor, _, _ := strings.Cut(rest, "'")
		before, _, _ := bytes.Cut(text, []byte("*"+anchor))
		return fmt.Errorf("line %d: unknown anchor; quote a value that begins with *", bytes.Count(before, []byte("\n"))+1)
	}
	// The parser leaves out the number of the first line, and has none for control characters.
	if strings.HasPrefix(message, "line ") || strings.Contains(message, "control characters") {
		return errors.New(message)
	}
	return errors.New("line 1: " + message)
}

// findUnusable looks for YAML that has no JSON form.
func findUnusable(node *goyaml.Node) error {
	if node.Kind == goyaml.ScalarNode {
		var value any
		if node.Decode(&value) != nil {
			return fmt.Errorf("line %d: the value does not fit its tag", node.Line)
		}
		if _, err := yaml.Marshal(value); err != nil {
			return fmt.Errorf("line %d: the number is not finite", node.Line)
		}
	}
	for i, child := range node.Content {
		isKey := node.Kind == goyaml.MappingNode && i%2 == 0
		if isKey && (len(child.Content) > 0 || child.ShortTag() == "!!null") {
			return fmt.Errorf("line %d: a key must be a string; quote a value that begins with {{", child.Line)
		}
		if err := findUnusable(child); err != nil {
			return err
		}
	}
	return nil
}
