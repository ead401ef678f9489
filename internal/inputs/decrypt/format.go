package decrypt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"windvane.dev/windvane/internal/inputs/values"
)

// format is one of SOPS's file formats.
type format int

const (
	formatYAML format = iota
	formatJSON
	formatDotenv
	formatINI
	// formatBinary is JSON with the whole file as the value of "data".
	formatBinary
)

func formatOf(text []byte) format {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return formatJSON
	}
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("sops_mac=")) {
			return formatDotenv
		} else if bytes.HasPrefix(line, []byte("[sops]")) {
			return formatINI
		}
	}
	return formatYAML
}

// read returns a mapping for each document, with the metadata under the key "sops".
func (f format) read(text []byte) ([]*yaml.Node, error) {
	var document *yaml.Node
	var err error
	switch f {
	case formatYAML:
		return readYAML(text)
	case formatDotenv:
		document, err = readDotenv(string(text))
	case formatINI:
		document, err = readINI(text)
	default:
		document, err = readJSON(text)
	}
	return []*yaml.Node{document}, err
}

func (f format) write(documents []*yaml.Node) ([]byte, error) {
	switch f {
	case formatYAML:
		return writeYAML(documents)
	case formatDotenv:
		return writeDotenv(documents[0]), nil
	case formatINI:
		return writeINI(documents[0])
	case formatBinary:
		return []byte(documents[0].Content[1].Value), nil
	default:
		return writeJSON(documents[0])
	}
}

func holdsOnlyData(document *yaml.Node) bool {
	fields := document.Content
	return len(fields) == 2 && fields[0].Value == "data" && fields[1].Tag == "!!str"
}

func readYAML(text []byte) (documents []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, values.Diagnose(text)
		}
		top := document.Content[0]
		if top.ShortTag() == "!!null" {
			continue
		} else if top.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("the document in line %d is not a map of keys", top.Line)
		}
		top.HeadComment = joinComments([]string{document.HeadComment, top.HeadComment})
		documents = append(documents, top)
	}
}

// writeYAML prints what SOPS does, byte for byte: Kustomize hashes it into the name of a generated Secret.
func writeYAML(documents []*yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	for _, document := range documents {
		if out.Len() > 0 {
			out.WriteString("---\n")
		}
		text, err := yaml.Marshal(styled(document))
		if err != nil {
			return nil, errors.New("it cannot be written as YAML") // the error may quote a value
		}
		out.Write(text)
	}
	return out.Bytes(), nil
}

// styled returns a copy in block style, with the quotes that each string needs to be a string in YAML 1.1 too.
func styled(node *yaml.Node) *yaml.Node {
	out := *node
	out.Style, out.Content = 0, nil
	for _, child := range node.Content {
		out.Content = append(out.Content, styled(child))
	}
	if node.Kind != yaml.ScalarNode || node.ShortTag() != "!!str" || isOrdinary(node.Value) {
		return &out
	}
	// The encoder picks a block style that loses the white space at the start of some texts.
	var encoded yaml.Node
	var decoded string
	if encoded.Encode(node.Value) == nil && encoded.Decode(&decoded) == nil && decoded == node.Value &&
		(encoded.Style != yaml.LiteralStyle || strings.TrimLeft(decoded, " \t\n") == decoded) {
		out.Tag, out.Value, out.Style = encoded.Tag, encoded.Value, encoded.Style
	} else {
		out.Style = yaml.DoubleQuotedStyle
	}
	return &out
}

// isOrdinary says whether a string can be mistaken for no other type in any version of YAML, and has no white space.
// Most are, and asking the encoder about each would take most of the time of decrypting.
func isOrdinary(text string) bool {
	return text != "" && unicode.IsLetter(rune(text[0])) &&
		!strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) &&
		!slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(text))
}

func readJSON(text []byte) (*yaml.Node, error) {
	if syntax, invalid := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{})); invalid {
		return nil, fmt.Errorf("line %d is not valid JSON", 1+bytes.Count(text[:syntax.Offset], []byte("\n")))
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return readJSONValue(decoder), nil
}

// readJSONValue reads the next value of valid JSON, and keeps the order of its keys.
func readJSONValue(decoder *json.Decoder) *yaml.Node {
	token, _ := decoder.Token()
	switch token := token.(type) {
	case string:
		return stringNode(token)
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case json.Delim:
		node := mappingNode()
		if token == '[' {
			node.Kind = yaml.SequenceNode
		}
		for decoder.More() {
			node.Content = append(node.Content, readJSONValue(decoder))
		}
		_, _ = decoder.Token()
		return node
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
}

func writeJSON(document *yaml.Node) ([]byte, error) {
	var compact, out bytes.Buffer
	appendJSON(&compact, document)
	if json.Indent(&out, compact.Bytes(), "", "\t") != nil {
		return nil, errors.New("it has a number that JSON cannot hold")
	}
	out.WriteByte('\n')
	return out.Bytes(), nil
}

// appendJSON writes a question mark for a scalar that JSON cannot hold, which makes the result invalid.
func appendJSON(out *bytes.Buffer, node *yaml.Node) {
	if node.Kind == yaml.ScalarNode {
		value, _ := valueOf(node) // it has no tag that it could fail to fit
		text, err := json.Marshal(value)
		if err != nil {
			text = []byte("?")
		}
		out.Write(text)
		return
	}
	brackets, width := "{}", 2
	if node.Kind == yaml.SequenceNode {
		brackets, width = "[]", 1
	}
	out.WriteByte(brackets[0])
	separator := ""
	for entry := range slices.Chunk(node.Content, width) {
		out.WriteString(separator)
		separator = ","
		appendJSON(out, entry[0])
		if width == 2 {
			out.WriteByte(':')
			appendJSON(out, entry[1])
		}
	}
	out.WriteByte(brackets[1])
}
