// Package driver runs the loop that reconciles a release: it observes, asks [core.Decide] for the next operation,
// saves the ledger if that must come first, performs the operation, and goes round again.
//
// The controller, previews and the public Go package all use this one loop.
package driver

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/execute/actions"
	"windvane.dev/windvane/internal/execute/health"
	"windvane.dev/windvane/internal/inputs/remotes"
	"windvane.dev/windvane/internal/inputs/render"
	"windvane.dev/windvane/internal/inputs/source"
	"windvane.dev/windvane/internal/kube/cluster"
	"windvane.dev/windvane/internal/kube/shard"
	"windvane.dev/windvane/internal/store/history"
	"windvane.dev/windvane/internal/store/ledger"
)

const recordCacheBytes = 8 << 20

// Config is what a driver works with.
type Config struct {
	// Home is the cluster that holds the resources and the ledgers. It is nil for a driver that only renders.
	Home     *cluster.Connection
	Remotes  *remotes.Pool
	Renderer *render.Pool
	// Sources must wake the releases that follow them.
	Sources *source.Manager
	// Resources may be nil if releases are not declared by resources.
	Resources Resources
	// NamedLedgers, unless it is empty, is the namespace of the ledgers. It is then named on Helm's records, for others
	// who would not know where to look.
	NamedLedgers string
	// Timed, which may be nil, hears how long each step of a rollout took.
	Timed  func(step string, took time.Duration)
	Limits limits.Set
	Log    *slog.Logger
}

// Driver holds what all releases of a process share.
type Driver struct {
	// Ledgers is nil until [Driver.LoadLedgers] has returned.
	Ledgers *ledger.Store
	Peers   *Peers

	config  Config
	records *history.Cache
	// life ends when the driver is closed. Renders outlive their reconcile, but not it.
	life    context.Context
	cancel  context.CancelFunc
	renders sync.WaitGroup
}

// New returns a driver, which must be closed.
func New(config Config) *Driver {
	if config.Resources == nil {
		config.Resources = noResources{}
	}
	if config.Timed == nil {
		config.Timed = func(string, time.Duration) {}
	}
	d := &Driver{config: config, Peers: &Peers{resources: config.Resources, fleet: newFleet()},
		records: history.NewCache(recordCacheBytes)}
	d.life, d.cancel = context.WithCancel(context.Background())
	return d
}

// LoadLedgers reads a shard's ledgers. Call it before the first reconcile, once no other process works on the shard.
func (d *Driver) LoadLedgers(ctx context.Context, namespace string, of shard.Shard) (err error) {
	d.Ledgers, err = ledger.Load(ctx, d.config.Home.Client().Core.Secrets(namespace), of)
	return err
}

// Close ends the renders in progress.
func (d *Driver) Close() {
	d.cancel()
	d.renders.Wait()
}

// CleanUp is the reconcile of a resource that is gone.
func (d *Driver) CleanUp(ctx context.Context, owner core.Owner) error {
	release := d.Open(owner, func() {})
	defer release.Close()
	r := release.NewRun(Request{Spec: &core.Spec{Owner: owner}, Resource: core.Resource{Gone: true}})
	_, err := r.runUntil(ctx, func(core.Operation) bool { return false })
	return cmp.Or(err, r.Failure())
}

// Release is what a driver keeps in memory about one release: watches, caches and back-offs. Losing it changes no
// outcome. Only one goroutine at a time may use it.
type Release struct {
	driver  *Driver
	ledgers *ledger.Store
	owner   core.Owner
	wake    func()
	// others is nil outside the preview of a change to several releases.
	others Others

	memory     core.Memory
	links      links
	references references
	inputs     inputsCache
	decryptor  decryptor
	renderer   renderer
	secrets    recentSecrets
	health     health.Cache
	actions    actions.Memory
	outputs    outputsCache
}

// Open begins to keep a release in memory. Wake is called, from any goroutine, when it needs another reconcile.
func (d *Driver) Open(owner core.Owner, wake func()) *Release {
	release := &Release{driver: d, ledgers: d.Ledgers, owner: owner, wake: wake}
	release.memory.ResumedAt, release.renderer.wait = time.Now(), renderWait
	if d.config.Home != nil {
		release.links.home = d.config.Home.Subscribe(wake)
		if owner.IsProgram() { // It lasts for one call, and has the name of its release.
			release.links.home.OnlyRelease(owner.Name)
		}
	}
	return release
}

// Close stops the release's watches, fetches and render.
func (r *Release) Close() {
	r.renderer.drop()
	r.driver.config.Sources.Forget(r.owner)
	r.links.leaveTarget()
	if r.links.home != nil {
		r.links.home.Close()
	}
}

// Reset is Close for a release that may be reconciled again.
func (r *Release) Reset() {
	r.Close()
	r.links.home = r.driver.config.Home.Subscribe(r.wake)
}
