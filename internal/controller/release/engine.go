// Package release is the engine: the one reconciler that installs, upgrades,
// heals, rolls back and uninstalls releases, whatever kind declares them.
//
// A pass observes, asks the pure decision what to do, does what can be done
// without waiting, and reports. All that it must remember is in the ledger.
package release

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"windvane.dev/windvane/internal/cluster"
	"windvane.dev/windvane/internal/event"
	"windvane.dev/windvane/internal/history"
	"windvane.dev/windvane/internal/ledger"
	"windvane.dev/windvane/internal/limits"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/render"
	"windvane.dev/windvane/internal/resources"
	"windvane.dev/windvane/internal/shard"
	"windvane.dev/windvane/internal/source"
)

const (
	recordCacheBytes = 8 << 20
	// passLimit ends a pass whose requests crawl. The next one goes on where it was.
	passLimit = 5 * time.Minute
)

// Work that is under way goes before new work, so releases finish one after
// another and not all at the end, and healing never queues behind a mass upgrade.
const (
	priorityNew = iota
	priorityUnderWay
)

// Config is what the engine works with.
type Config struct {
	Resources *resources.Cache
	// Home is the operator's own cluster.
	Home    *cluster.Connection
	Remotes *cluster.Remotes
	// Namespace holds the ledgers.
	Namespace string
	// Shard has the resources that get passes. Of the others, only what depends on what is known.
	Shard    shard.Shard
	Renderer *render.Pool
	Events   *event.Bus
	// Sources must wake the engine for the served kinds.
	Sources *source.Manager
	// Approvals may be nil.
	Approvals Approvals
	Limits    limits.Set
	Workers   int
	Log       *slog.Logger
}

// Engine reconciles the resources of all dialects.
type Engine struct {
	Config

	queue   priorityqueue.PriorityQueue[release.Owner]
	graph   graph
	readers *resources.Readers
	ledgers *ledger.Store
	records *history.Cache
	metrics *metrics
	lanes   lanes
	running sync.WaitGroup
	started atomic.Bool
	// life ends when the engine stops. Renders outlive their pass, but not it.
	life context.Context

	mu       sync.Mutex
	sessions map[release.Owner]*session
	kinds    map[schema.GroupKind]*served
	watching bool
	// unseen are the resources that were there at the start, and have had no pass yet.
	unseen map[release.Owner]bool
}

// New returns an engine that does nothing until it is started.
func New(config Config) *Engine {
	e := &Engine{
		Config:   config,
		kinds:    map[schema.GroupKind]*served{},
		records:  history.NewCache(recordCacheBytes),
		sessions: map[release.Owner]*session{},
		unseen:   map[release.Owner]bool{},
		queue: priorityqueue.New("release", func(o *priorityqueue.Opts[release.Owner]) {
			o.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[release.Owner](20*time.Millisecond, 30*time.Second)
		}),
	}
	e.metrics, e.readers = newMetrics(e), resources.NewReaders(config.Resources, e.Wake)
	return e
}

// Wake asks for a pass over a release.
func (e *Engine) Wake(owner release.Owner) { e.enqueue(owner, priorityNew, 0) }

func (e *Engine) enqueue(owner release.Owner, priority int, after time.Duration) {
	if e.Shard.Has(owner) {
		e.queue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority, After: after}, owner)
	}
}

// Waiting counts the releases that wait for a worker.
func (e *Engine) Waiting() int { return e.queue.Len() + e.lanes.waiting() }

// Started says whether the engine is at work.
func (e *Engine) Started() bool { return e.started.Load() }

// Start works until the context ends. Only one process should do so for a resource at a time.
func (e *Engine) Start(ctx context.Context) error {
	defer e.stop()
	e.life = ctx
	var err error
	if e.ledgers, err = ledger.Load(ctx, e.Home.Client().Core.Secrets(e.Namespace), e.Shard); err == nil {
		err = e.watchKinds(ctx)
	}
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	for range e.Workers {
		e.running.Go(func() { e.work(ctx) })
	}
	e.started.Store(true)
	e.Log.Info("Engine started", "workers", e.Workers)
	<-ctx.Done()
	return nil
}

func (e *Engine) stop() {
	e.queue.ShutDown()
	e.running.Wait()
	for _, s := range e.sessions {
		s.close()
	}
}

// work hands out passes. The queue gives a release to one worker at a time.
// The loop is the engine's own because of the lanes, which a controller-runtime controller has no room for.
func (e *Engine) work(ctx context.Context) {
	for {
		owner, shutdown := e.queue.Get()
		if shutdown || ctx.Err() != nil {
			return
		}
		run := func() {
			defer e.queue.Done(owner)
			defer e.seen(owner)
			if err := e.reconcile(ctx, owner); err != nil && ctx.Err() == nil {
				e.Log.Debug("Pass will be repeated", "release", owner.String(), "error", err)
				e.queue.AddRateLimited(owner)
			} else {
				e.queue.Forget(owner)
			}
		}
		if lane := e.graph.lane(owner); lane != "" {
			e.running.Go(func() { e.lanes.run(lane, e.Workers, run) })
		} else {
			run()
		}
	}
}

// reconcile makes one pass. An error is one that the release's status cannot tell.
func (e *Engine) reconcile(ctx context.Context, owner release.Owner) (err error) {
	ctx, cancel := context.WithTimeout(ctx, passLimit)
	defer cancel()
	p, err := e.newPass(ctx, owner)
	if err != nil || p == nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			p.log.Error("Pass panicked", "cause", p.redact(fmt.Sprint(cause)), "stack", string(debug.Stack()))
			err = errors.Join(errors.New("the pass panicked"), p.publishPanic(ctx))
		}
	}()
	if err := p.reconcile(ctx); err != nil {
		p.overtaken = p.overtaken || errors.Is(err, ledger.ErrStale)
		return err
	}
	if at := p.alarm.At; !at.IsZero() {
		e.enqueue(owner, priorityUnderWay, time.Until(at))
	}
	return nil
}
