package apply

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/driver"
	"windvane.dev/windvane/internal/store/ledger"
)

// renderTimeout is longer than the operator's, because the user can interrupt the command.
const renderTimeout = time.Minute

// concurrentWork is how many releases are fetched, rendered and applied at a time. Each renews a lock meanwhile, so
// with no limit those requests alone would keep the API server busy, and the locks would expire.
const concurrentWork = 32

// Options say what to do with the files.
type Options struct {
	// Delete uninstalls the releases.
	Delete bool
	// Retry tries again what has failed and was given up, as a sync does.
	Retry bool
	// Approved has the ids of the plans that may go ahead.
	Approved []string
	// SystemNamespace holds the ledgers. It may be empty.
	SystemNamespace string
	Limits          limits.Set
	// Progress gets the status of all releases after each change, in the order of the files, and the index of the
	// one that has changed. It must not keep the slice. Calls do not overlap.
	Progress func(all []Status, changed int)
}

// batch is one run of a command.
type batch struct {
	files   *Files
	options Options
	driver  *driver.Standalone
	memory  *memory
	// ledgers has the store for each namespace that has a Release.
	ledgers map[string]*ledger.Store
	tasks   map[*release]*task
	// working has an element for each task that counts against concurrentWork.
	working chan struct{}

	mu       sync.Mutex
	statuses []Status
}

// Run takes each release to its end, as soon as those that must go first have reached theirs, and returns how each has
// ended. If the context ends, the releases that are under way fail with its cause. With an error, none has begun.
func Run(ctx context.Context, config *rest.Config, f *Files, o Options) (_ []Status, err error) {
	o.Limits[limits.RenderTimeout] = cmp.Or(o.Limits[limits.RenderTimeout], int64(renderTimeout))
	b := &batch{files: f, options: o, tasks: map[*release]*task{}, working: make(chan struct{}, concurrentWork)}
	b.memory = &memory{approved: o.Approved, resources: map[core.Owner]core.Object{}}
	b.driver, err = driver.NewStandalone(ctx, config, driver.Options{Resources: b.memory, Limits: o.Limits})
	if err != nil {
		return nil, err
	}
	defer b.driver.Close()
	b.memory.wake = b.driver.Wake
	found, err := readDeclared(ctx, config, f)
	if err != nil {
		return nil, err
	}
	if b.ledgers, err = openLedgers(ctx, b.driver.Home().Client(), f, o.SystemNamespace); err != nil {
		return nil, err
	}
	if err := b.check(ctx, found); err != nil {
		return nil, err
	}
	for _, r := range f.releases {
		b.prepare(r)
	}
	var running sync.WaitGroup
	for _, r := range f.releases {
		running.Go(func() { b.tasks[r].runInTurn(ctx) })
	}
	running.Wait()
	return b.statuses, nil
}

// prepare completes a release's spec, and declares it, so that no other release deletes what is moving to it.
func (b *batch) prepare(r *release) {
	spec := &r.spec
	spec.Wording.Fixes = map[core.Code]string{
		core.CodeRetriesExhausted: "try again with --retry",
		core.CodeValuesGone:       "go on without it with --retry",
	}
	if b.options.Retry {
		spec.Controls.Sync = time.Now().UTC().Format(time.RFC3339Nano)
	}
	if b.options.Delete {
		// With no status and perhaps no ledger, the file is the word that the release is this Release's.
		// checkDeletion does not look into a remote cluster, so there the file must name the chart.
		spec.Takeover.Claimed = spec.Source.Helm != nil || spec.Access.KubeConfig == nil
		spec.Metadata.Deleted = time.Now()
	}
	b.memory.resources[spec.Owner] = r.resource
	b.tasks[r] = &task{release: r, batch: b, index: len(b.statuses), ended: make(chan struct{})}
	b.statuses = append(b.statuses, Status{Owner: spec.Owner, State: StateWaiting})
	b.driver.Driver.Peers.Declare(spec)
}

// before lists the tasks that must have succeeded before a release begins.
func (b *batch) before(r *release) (tasks []*task) {
	for _, other := range b.files.releases {
		first, second := other, r
		if b.options.Delete {
			first, second = second, first
		}
		if slices.Contains(second.needs, first) {
			tasks = append(tasks, b.tasks[other])
		}
	}
	return tasks
}

func (b *batch) status(index int) Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.statuses[index]
}

func (b *batch) update(index int, change func(*Status)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.statuses[index])
	b.options.Progress(b.statuses, index)
}
