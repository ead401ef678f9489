package render

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const maxMessage = 4096

var (
	// helmError is the form that Helm gives to syntax errors, and to fail and required.
	helmError = regexp.MustCompile(`(?s)^(?:parse|execution) error (?:at|in) \((.*?)\): (.*)`)
	// templateFrame is one call in the chain that led to any other error.
	templateFrame = regexp.MustCompile(`(?:template: )?(\S+:\d+:\d+):?\s+executing "[^"]*" at <((?s:.*?))>:\s+`)
	yamlLine      = regexp.MustCompile(`yaml: line (\d+): (.*)`)
	typeMismatch  = regexp.MustCompile(`^type mismatch on (\S+):`)
)

// templateError puts the file and line first, and keeps of a chain of includes only the ends.
func templateError(err error) error {
	text := err.Error()
	if m := helmError.FindStringSubmatch(text); m != nil {
		return fmt.Errorf("%s: %s", m[1], strings.TrimSpace(m[2]))
	}
	frames := templateFrame.FindAllStringSubmatchIndex(text, -1)
	if len(frames) == 0 {
		return err
	}
	first, last := frames[0], frames[len(frames)-1]
	where := text[first[2]:first[3]]
	if inner := text[last[2]:last[3]]; inner != where {
		where += ": in " + inner
	}
	cause := text[last[1]:]
	if _, rest, ok := strings.Cut(cause, "rendering template has a nested reference name: "); ok {
		name, _, _ := strings.Cut(rest, ": ")
		return fmt.Errorf("%s: %q includes itself beyond Helm's nesting limit", where, name)
	}
	return fmt.Errorf("%s: at <%s>: %s", where, text[last[4]:last[5]], cause)
}

// valuesError rewords the one error of Helm's coalescing, which prints the value.
func valuesError(err error) error {
	if m := typeMismatch.FindStringSubmatch(err.Error()); m != nil {
		return fmt.Errorf("the values of the subchart %s must be a map", m[1])
	}
	return err
}

// yamlError describes err, which is about doc, a document in the text of file.
// Of is what to add to the line number, if the text is not the file's own.
func yamlError(file, text, doc, of string, err error) error {
	before, _, _ := strings.Cut(text, doc)
	first := strings.Count(before, "\n") + 1
	if m := yamlLine.FindStringSubmatch(err.Error()); m != nil {
		line, _ := strconv.Atoi(m[1])
		return fmt.Errorf("%s: invalid YAML at line %d%s: %s", file, first+line-1, of, m[2])
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("%s: invalid document from line %d%s: %w", file, first, of, err)
}

// oneLine makes text fit a status message. It cuts only between words, so
// that a secret which is left can still be found and redacted.
func oneLine(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	text = strings.Join(lines, " ")
	if len(text) > maxMessage {
		text = text[:strings.LastIndexByte(text[:maxMessage], ' ')+1] + "…"
	}
	return text
}
