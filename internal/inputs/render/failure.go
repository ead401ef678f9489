package render

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
)

// failure is the error of a render that failed because of its input.
type failure struct {
	message string
	// cause is the error of a lookup, or nil.
	cause error
}

func (f *failure) Error() string { return f.message }

func (f *failure) Unwrap() []error {
	problem := &core.Problem{Reason: core.ReasonRenderFailed, Message: f.message}
	if f.cause == nil {
		return []error{problem}
	}
	return []error{f.cause, problem}
}

// memoryRefused matches what the Go runtime and the race detector print when an allocation fails.
var memoryRefused = regexp.MustCompile(`out of memory|cannot allocate memory|failed to allocate`)

// explain returns the error for an exchange that broke off with err. The child has exited. Cause is why the pool killed
// it, or nil if it died by itself.
func (p *Pool) explain(x *exchange, c *child, used bool, cause, err error) error {
	template, stderr := c.stderr.read()
	subject := cmp.Or(template, "rendering")
	timeout, memory := p.options.Limits.Of(limits.RenderTimeout), p.options.Limits.Of(limits.RenderMemory)
	var exceeded string
	switch {
	case errors.Is(cause, errTimedOut) && x.lookupErr != nil:
		// The cluster was slow, so this is not remembered as a failure of the input.
		return &failure{cause: x.lookupErr, message: fmt.Sprintf("%s: the lookup of %s %s/%s did not end within %s",
			subject, x.lookup.Kind, x.lookup.Namespace, x.lookup.Name, timeout)}
	case errors.Is(cause, errTimedOut):
		exceeded = "did not end within " + timeout.String()
	case cause != nil:
		return cause
	case strings.Contains(stderr, "stack overflow"):
		exceeded = "recursed beyond its stack, which is an eighth of " + memory.String()
	case c.cmd.ProcessState.ExitCode() == exitOutOfMemory || memoryRefused.MatchString(stderr):
		exceeded = "exceeded " + memory.String()
	case used && template == "":
		return errChildDied
	default:
		first, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
		return &failure{message: fmt.Sprintf("%s: the render process ended (%s): %s",
			subject, c.cmd.ProcessState, cmp.Or(first, err.Error()))}
	}
	return p.exceeded(x.in, subject+" "+exceeded)
}

// exceeded returns the error of an input that exceeded a limit, and remembers it.
func (p *Pool) exceeded(in *Input, message string) error {
	f := &failure{message: message}
	p.history.exceeded(in, f)
	return f
}
