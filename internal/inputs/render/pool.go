package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"windvane.dev/windvane/internal/core/limits"
)

const (
	// slowAfter is how long a render runs before it moves to the slow lane.
	slowAfter = time.Second
	// extraSlow is how many more renders the slow lane holds than the quick one.
	extraSlow = 2
	// largeSource is the size above which a source's renders count against the budget of memory, and loadFactor how
	// many times its size each is expected to take.
	largeSource = 8 << 20
	loadFactor  = 4
)

var (
	errClosed    = errors.New("the render pool is closed")
	errTimedOut  = errors.New("the render's time is up")
	errChildDied = errors.New("the child had died while idle")
)

// Options limits a Pool. A zero field means its default.
type Options struct {
	// Size is the number of child processes that are kept for reuse: by default 2, or 1 on one processor. Slow renders
	// get up to Size+2 more.
	Size int
	// Limits apply to each render. The time spent waiting for a child does not count towards the timeout.
	Limits limits.Set
}

func (o Options) timeout() time.Duration { return time.Duration(o.Limits.Of(limits.RenderTimeout).Max) }

// Pool renders in child processes. It is safe for concurrent use.
type Pool struct {
	options  Options
	lanes    *lanes
	children *children
	history  *renderHistory
	charts   sharedCharts

	// Each render holds inUse for reading, so that Close can wait for them.
	inUse sync.RWMutex
	open  context.Context
	shut  context.CancelFunc
}

// NewPool makes a Pool. It starts no process before the first render.
func NewPool(o Options) *Pool {
	o.Size = cmp.Or(o.Size, min(runtime.GOMAXPROCS(0), 2))
	memory := o.Limits.Of(limits.RenderMemory).Max
	p := &Pool{
		options:  o,
		lanes:    newLanes(o.Size, o.Size+extraSlow, memory/2),
		children: &children{warm: o.Size, memory: memory, idleAfter: 30 * time.Second, handoff: make(chan *child)},
		history:  newRenderHistory(o.timeout()),
		charts:   newSharedCharts(),
	}
	p.open, p.shut = context.WithCancel(context.Background())
	return p
}

// Close fails the renders in progress, and returns when all children are gone.
func (p *Pool) Close() {
	p.shut()
	p.inUse.Lock()
	defer p.inUse.Unlock()
	p.children.close()
}

// Render renders in. If ctx ends first, it kills the child and returns ctx's error.
//
// An error that the input caused is one line, and wraps a *core.Problem. If in.Lookup failed, it wraps that error
// first. Unless in.Secrets is set, it may quote values.
//
// An input that exceeded a limit gets the same error, without a new try, for
// three times the timeout.
func (p *Pool) Render(ctx context.Context, in Input) (*Output, error) {
	p.inUse.RLock()
	defer p.inUse.RUnlock()
	if in.Artifact == nil || in.Artifact.Content == "" {
		return nil, errors.New("render needs an artifact with a content digest")
	}
	slow, err := p.history.lastFailure(&in)
	if err != nil {
		return nil, err
	} else if mayRenderHere(ctx, &in) {
		return p.renderHere(ctx, &in)
	}
	for ctx.Err() == nil && p.open.Err() == nil {
		out, err := p.attempt(ctx, &in, slow)
		switch {
		case errors.Is(err, errEvicted):
			slow = true
		case !errors.Is(err, errChildDied) && !errors.Is(err, errClosed):
			return out, err
		}
	}
	return nil, cmp.Or(ctx.Err(), errClosed)
}

func (p *Pool) attempt(caller context.Context, in *Input, slow bool) (*Output, error) {
	ctx, cancel := context.WithCancelCause(caller)
	defer cancel(nil)
	defer context.AfterFunc(p.open, func() { cancel(errClosed) })()

	var memory int64
	if size := in.Artifact.Size; size > largeSource {
		memory = loadFactor * size
	}
	t := p.lanes.enter(in.Artifact.Content, memory, slow, cancel)
	defer p.lanes.leave(t)
	select {
	case <-t.admitted:
	case <-ctx.Done():
		return nil, cmp.Or(caller.Err(), context.Cause(ctx))
	}
	c, used, err := p.children.take()
	if err != nil {
		return nil, fmt.Errorf("start a render process: %w", err)
	}

	began := time.Now()
	defer time.AfterFunc(p.history.quickLaneTime(in), func() { p.lanes.demote(t) }).Stop()
	defer time.AfterFunc(p.options.timeout(), func() { cancel(errTimedOut) }).Stop()
	x := &exchange{in: in, limits: p.options.Limits, known: p.charts.last(in.Artifact.Content)}
	if err := x.run(ctx, c); err != nil {
		p.children.end(c)
		// If only the second render, with decoys, exceeded a limit, the result of the first is still used.
		if cause := context.Cause(ctx); !x.last.Interim || (cause != nil && !errors.Is(cause, errTimedOut)) {
			return nil, cmp.Or(caller.Err(), p.explain(x, c, used, cause, err))
		}
	} else if x.last.Deprioritized {
		p.children.end(c)
	} else {
		p.children.keep(c)
	}
	p.history.finished(in, time.Since(began))
	if used {
		p.children.took(x.busy)
	}
	if x.last.Output == nil {
		return nil, &failure{message: x.last.Error, cause: x.lookupErr}
	}
	p.charts.share(in.Artifact.Content, x.last.Output, x.known)
	return x.last.Output, nil
}
