package render

import (
	"cmp"
	"context"
	"runtime/debug"
	"time"

	"github.com/fxamacker/cbor/v2"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
)

type lastWorkKey struct{}

// AsLastWork marks a context as that of a command which renders one release and then exits. A chart is then rendered
// in the command's own process, since starting a child takes longer than most renders. A render that exceeds a limit
// gets the usual error, but only the exit stops it.
func AsLastWork(ctx context.Context) context.Context {
	return context.WithValue(ctx, lastWorkKey{}, true)
}

// mayRenderHere leaves to a child whatever runs Kustomize, which must be kept from programs and from the network, and
// whatever takes turns with the parent.
func mayRenderHere(ctx context.Context, in *Input) bool {
	return ctx.Value(lastWorkKey{}) != nil && in.Artifact.Format == core.FormatHelm && len(in.Patches) == 0 &&
		in.Lookup == nil && in.Secrets == nil
}

// renderHere renders in this process, under the limits of a child. The stack counts as memory.
func (p *Pool) renderHere(ctx context.Context, in *Input) (*Output, error) {
	// The request is encoded as for a child, so that templates get the same types.
	frame, err := cbor.Marshal(newRequest(in, p.options.Limits, ""))
	if err != nil {
		return nil, err
	}
	timeout, memory := p.options.Limits.Of(limits.RenderTimeout), p.options.Limits.Of(limits.RenderMemory)
	monitor := &watchdog{memory: memoryInUse() + memory.Max, headroom: maxHeadroom}
	debug.SetMemoryLimit(monitor.memory - memory.Max/4)
	monitor.paceCollector()
	// No parent explains a refused allocation here, so the kernel's limit leaves the watchdog more room.
	confine(2 * memory.Max)

	done := make(chan reply, 1)
	go func() {
		done <- handle(frame, newSourceCache(sourceBudget), func(question reply) ([]byte, error) {
			if question.NeedArchive {
				return in.Artifact.Archive, nil
			}
			return nil, nil // A lookup finds nothing.
		})
	}()
	subject := func() string {
		template, _ := lastProgress.Load().(string)
		return cmp.Or(template, "rendering")
	}
	for tick, timeUp := time.Tick(watchEvery), time.After(p.options.timeout()); ; {
		select {
		case last := <-done:
			if last.Output == nil {
				return nil, &failure{message: last.Error}
			}
			return last.Output, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-timeUp:
			return nil, p.exceeded(in, subject()+" did not end within "+timeout.String())
		case <-tick:
			if monitor.isExceeded() {
				return nil, p.exceeded(in, subject()+" exceeded "+memory.String())
			}
		}
	}
}
