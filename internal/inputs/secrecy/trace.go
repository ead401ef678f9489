package secrecy

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/redact"
	"windvane.dev/windvane/internal/kube/manifest"
)

// Trace says what in a revision depends on secrets. It holds secrets itself, so it is kept only in Helm's record.
// The zero Trace is that of a revision without secrets. Its JSON form is stored.
type Trace struct {
	// Unknown is set if there were secrets, and the second render did not end.
	Unknown bool `json:"unknown,omitempty"`
	// Objects has an entry for each object whose text depends on a secret, as "Kind/name", and one for the notes.
	Objects map[string]Fields `json:"objects,omitempty"`
	// Keys are the map keys that come from secrets.
	Keys []string `json:"keys,omitempty"`
	// Pieces are the strings that the chart derived from secrets, and the values of secret variables. They are masked
	// wherever a message repeats them.
	Pieces []string `json:"pieces,omitempty"`
}

// Fields maps a field's path to those lines of its value that depend on a secret, and each to what is shown for it.
// A path is a JSON Pointer with "*" for each index, since others may add items to a live object's lists.
type Fields map[string]map[string]string

// notesID is the id of the notes in Trace.Objects. They have one field, at the empty path.
const notesID = "NOTES.txt"

// shortestPiece is the least length of a word in Trace.Pieces. Masking shorter ones would garble messages.
const shortestPiece = 4

// identity are the fields that name an object. The cluster shows them to anyone who may list its kind.
var identity = []string{"/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"}

func idOf(ref core.Ref) string { return ref.Kind + "/" + ref.Name }

func (f Fields) set(path, line, shown string) {
	if f[path] == nil {
		f[path] = map[string]string{}
	}
	f[path][line] = shown
}

func (t *Trace) fields(id string) Fields {
	if t.Objects == nil {
		t.Objects = map[string]Fields{}
	}
	if t.Objects[id] == nil {
		t.Objects[id] = Fields{}
	}
	return t.Objects[id]
}

// Output is a render's result.
type Output struct {
	// Documents has the YAML documents of each file.
	Documents map[string][]string
	Notes     string
}

// Trace compares the first render with the second, which had the decoys. Whatever the second lacks depends on a secret,
// so if the second failed, everything does.
func (t *Tracer) Trace(first, second Output) *Trace {
	c := &comparison{
		Tracer: t, trace: &Trace{Keys: t.keys, Pieces: slices.Concat(t.generated, t.secrets.Variables)},
		masked: redact.Masker(t.texts), maskedDecoy: redact.Masker(t.decoys),
	}
	for name, documents := range first.Documents {
		c.file(documents, second.Documents[name])
	}
	if first.Notes != second.Notes {
		c.text(c.trace.fields(notesID), "", first.Notes, second.Notes)
	}
	// A decrypted value that is in no object is not stored, because a reader of the record may not be allowed to see it.
	c.trace.Pieces = append(c.trace.Pieces, redact.Shown(t.decrypted, strings.Join(c.differing, "\n"))...)
	c.trace.Keys, c.trace.Pieces = sorted(c.trace.Keys), sorted(c.trace.Pieces)
	return c.trace
}

func sorted(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// comparison builds a Trace.
type comparison struct {
	*Tracer
	trace               *Trace
	masked, maskedDecoy func(string) string
	// differing are the lines that depend on a secret.
	differing []string
}

func (c *comparison) file(documents, decoys []string) {
	var objects, others []manifest.Object
	for _, document := range except(documents, decoys) {
		parsed, err := manifest.Parse(document, "")
		if err != nil {
			c.text(Fields{}, "", document, strings.Join(decoys, "\n")) // a later parse error may quote it
		}
		objects = append(objects, parsed...)
	}
	for _, document := range except(decoys, documents) {
		parsed, _ := manifest.Parse(document, "") // its object then has no counterpart
		others = append(others, parsed...)
	}
	byRef := map[core.Ref]map[string]any{}
	for _, other := range slices.Backward(others) {
		byRef[other.Ref()] = other.Object
	}
	for i, o := range objects {
		counterpart, found := byRef[o.Ref()]
		if !found && len(others) == len(objects) && others[i].GetKind() == o.GetKind() {
			counterpart = others[i].Object
		}
		c.object(o, counterpart)
	}
}

// except returns the texts that are not among the others. Each of the others cancels only one text.
func except(texts, others []string) (rest []string) {
	count := map[string]int{}
	for _, other := range others {
		count[other]++
	}
	for _, text := range texts {
		count[text]--
		if count[text] < 0 {
			rest = append(rest, text)
		}
	}
	return rest
}

func (c *comparison) object(o manifest.Object, counterpart map[string]any) {
	if o.Ref().GroupKind() == core.KindSecret {
		// A Secret's data is never shown, so its fields are not recorded. Its values are, since a pod's message may
		// repeat them.
		data, others := manifest.Map(o.Object, "data"), manifest.Map(counterpart, "data")
		for key, value := range data {
			c.text(Fields{}, "", decoded(value), decoded(others[key]))
			data[key] = ""
		}
	}
	c.value(c.trace.fields(idOf(o.Ref())), "", o.Object, counterpart)
}

// decoded decodes base64, and returns "" if the result is not text.
func decoded(data any) string {
	encoded, _ := data.(string)
	plain, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !utf8.Valid(plain) {
		return ""
	}
	return string(plain)
}

func (c *comparison) value(fields Fields, path string, value, decoy any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		others, _ := decoy.(map[string]any)
		for key, child := range value {
			other, both := others[key]
			if !both && !c.known.covers(key) {
				c.trace.Keys = append(c.trace.Keys, key)
			}
			c.value(fields, pathOf(path, key), child, other)
		}
	case []any:
		others, _ := decoy.([]any)
		for i, item := range value {
			var other any
			if len(others) != len(value) &&
				slices.ContainsFunc(others, func(o any) bool { return reflect.DeepEqual(o, item) }) {
				other = item
			} else if i < len(others) {
				other = others[i]
			}
			c.value(fields, path+anyIndex, item, other)
		}
	default:
		if text := fmt.Sprint(value); value != decoy && (!slices.Contains(identity, path) || !c.known.covers(text)) {
			c.text(fields, path, text, fmt.Sprint(decoy))
		}
	}
}

// text records the lines that differ. If a line differs only by known encodings of the secrets, the rest of it is
// shown.
func (c *comparison) text(fields Fields, path, text, decoy string) {
	lines, others := linesOf(text), linesOf(decoy)
	var differing []string
	if len(lines) != len(others) {
		differing, others = except(lines, others), except(others, lines)
	} else {
		for i, line := range lines {
			if line != others[i] {
				differing = append(differing, line)
			}
		}
		others = except(others, lines)
	}
	c.differing = append(c.differing, differing...)
	recognised := map[string]bool{}
	for _, other := range others {
		recognised[c.maskedDecoy(other)] = true
	}
	for _, line := range differing {
		switch shown := c.masked(line); {
		case line == "":
		case shown != line && recognised[shown]:
			fields.set(path, line, shown)
		default:
			fields.set(path, line, redact.Mask)
			c.notePieces(line)
		}
	}
}

func (c *comparison) notePieces(line string) {
	for _, piece := range slices.Concat([]string{line}, strings.Fields(line), wordsOf(line)) {
		if (piece == line || len(piece) >= shortestPiece) && !c.known.covers(piece) {
			c.trace.Pieces = append(c.trace.Pieces, piece)
		}
	}
}

func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}
