package render

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"windvane.dev/windvane/internal/release"
)

// failure is a render that its input made fail.
type failure struct {
	message string
	// cause is the error of a lookup, or nil.
	cause error
}

func (f *failure) Error() string { return f.message }

func (f *failure) Unwrap() []error {
	problem := &release.Problem{Reason: release.ReasonRenderFailed, Message: f.message}
	if f.cause == nil {
		return []error{problem}
	}
	return []error{f.cause, problem}
}

// The Go runtime and the race detector each have their words for a refused allocation.
var memoryRefused = regexp.MustCompile(outOfMemory + `|cannot allocate memory|failed to allocate`)

// explain says why an exchange broke off with err. The child has ended. Cause
// is why the pool killed it, or nil if it died by itself.
func (p *Pool) explain(x *exchange, c *child, used bool, cause, err error) error {
	template, words := c.trail.read()
	subject := cmp.Or(template, "rendering")
	var exceeded string
	switch {
	case errors.Is(cause, errTimedOut) && x.lookupErr != nil:
		// The cluster is at fault, so this is not held against the input.
		return &failure{cause: x.lookupErr, message: fmt.Sprintf("%s: the lookup of %s %s/%s did not end within the time limit of %s",
			subject, x.lookup.Kind, x.lookup.Namespace, x.lookup.Name, p.options.Timeout)}
	case errors.Is(cause, errTimedOut):
		exceeded = "did not end within the time limit of " + p.options.Timeout.String()
	case cause != nil:
		return cause
	case strings.Contains(words, "stack overflow"):
		exceeded = "recursed beyond the stack limit of " + formatBytes(stackLimit(p.options.Memory))
	case memoryRefused.MatchString(words):
		exceeded = "exceeded the memory limit of " + formatBytes(p.options.Memory)
	case used && template == "":
		return errStale
	default:
		first, _, _ := strings.Cut(strings.TrimSpace(words), "\n")
		return &failure{message: fmt.Sprintf("%s: the render process ended (%s): %s", subject, c.cmd.ProcessState, cmp.Or(first, err.Error()))}
	}
	f := &failure{message: subject + " " + exceeded}
	p.record.exceeded(x.in, f)
	return f
}

func formatBytes(n int64) string { return resource.NewQuantity(n, resource.BinarySI).String() }
