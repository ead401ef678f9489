package render

import (
	"bytes"
	"os"
	"strings"
	"sync/atomic"
)

// A child that is killed or crashes cannot report what it was doing. So it writes the name of each template, patch and
// build to its standard error before it runs it.

const (
	progressMark = "\x00"
	maxStderr    = 4096
)

// lastProgress takes the place of standard error in a process that is no child.
var lastProgress atomic.Value

func reportProgress(template string) {
	if canServe.Load() {
		lastProgress.Store(template)
		return
	}
	_, _ = os.Stderr.WriteString(progressMark + template + "\n")
}

// stderrTail is the parent's end of a child's standard error. It keeps the last progress line and the start of what
// followed it.
type stderrTail struct{ kept []byte }

func (t *stderrTail) Write(p []byte) (int, error) {
	rest := p
	if i := bytes.LastIndex(p, []byte(progressMark)); i >= 0 {
		t.kept, rest = t.kept[:0], p[i:]
	}
	t.kept = append(t.kept, rest[:min(len(rest), maxStderr-len(t.kept))]...)
	return len(p), nil
}

// read returns the template that was running, if any, and what the child printed after it.
func (t *stderrTail) read() (template, stderr string) {
	text, marked := strings.CutPrefix(string(t.kept), progressMark)
	if !marked {
		return "", text
	}
	template, stderr, _ = strings.Cut(text, "\n")
	return template, stderr
}
