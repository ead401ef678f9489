package driver

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/execute/actions"
	"windvane.dev/windvane/internal/execute/plan"
	"windvane.dev/windvane/internal/inputs/render"
	"windvane.dev/windvane/internal/store/ledger"
)

// Request is what one reconcile is about.
type Request struct {
	Spec     *core.Spec
	Resource core.Resource
	// Object is the resource, and Kind its kind. Both are zero if the release is not declared by a resource.
	Object core.Object
	Kind   schema.GroupVersionKind
	// Dialects has the kinds that declare releases.
	Dialects map[schema.GroupKind]core.Dialect
	// Functions has the code of the spec's post-renderers.
	Functions render.Functions
	// Notify, which may be nil, gets the release's events. They are masked.
	Notify func(core.Event)
	// Guard is nil outside the preview of a change whose author may not see secrets.
	Guard *Guard
}

// Run is one reconcile of one release.
type Run struct {
	request Request
	release *Release
	config  *Config
	log     *slog.Logger

	state core.State
	seen  core.Snapshot
	// spec is the one in force for the current operation.
	spec *core.Spec
	// ledger is the stored form of the state's.
	ledger *ledger.Entry
	// target is nil until the state is connected.
	target *actions.Target
	inputs inputs
	// requeue is set by operations that must poll.
	requeue core.Requeue
	// outcome is that of the current operation.
	outcome *core.Outcome
	// explainDenial, if it is set, has the first say on an error about missing rights.
	explainDenial func(error) *core.Problem
}

// NewRun prepares a reconcile.
func (r *Release) NewRun(request Request) *Run {
	config := &r.driver.config
	return &Run{
		request: request, release: r, config: config, log: config.Log.With("release", r.owner.String()),
		spec: request.Spec, state: core.State{Memory: &r.memory},
		seen: core.Snapshot{Resource: request.Resource, Dialects: request.Dialects},
	}
}

// Reconcile does all that can be done without waiting. It returns an error only if the context has ended, or with
// [ledger.ErrStale] if another writer has changed the ledger. All other problems are in the [Run.Report].
func (r *Run) Reconcile(ctx context.Context) (core.Conclusion, error) {
	r.log.Debug("Reconcile began")
	if watch := cmp.Or(r.release.links.target, r.release.links.home); watch != nil {
		resume := watch.HoldWakes()
		defer resume()
	}
	spec := r.request.Spec
	if !spec.Metadata.Deleted.IsZero() {
		r.config.Sources.Forget(spec.Owner)
	}
	_, err := r.runUntil(ctx, func(core.Operation) bool { return false })
	if spec.Metadata.Deleted.IsZero() {
		r.release.driver.Peers.reportOutcome(r)
	}
	if r.state.Conclusion.DropRender {
		r.release.renderer.drop()
	}
	return r.state.Conclusion, err
}

// runUntil is the loop. It returns the first operation at which stop says so, without performing it, or else nil.
func (r *Run) runUntil(ctx context.Context, stop func(core.Operation) bool) (core.Operation, error) {
	for {
		r.observe(ctx)
		decision := core.Decide(r.request.Spec, &r.state, &r.seen, time.Now())
		r.seen.Outcome, r.spec = nil, decision.Spec
		r.prepareTarget()
		r.publish(decision)
		if decision.Operation == nil || stop(decision.Operation) {
			return decision.Operation, nil
		}
		if err := r.execute(ctx, decision); err != nil {
			return nil, err
		}
	}
}

// observe refreshes the snapshot. It makes no request.
func (r *Run) observe(ctx context.Context) {
	seen, links, peers := &r.seen, &r.release.links, r.release.driver.Peers
	seen.LedgerStored = r.ledger != nil && r.ledger.Claimed()
	seen.Remote, seen.Mask = links.remote != nil, r.mask()
	seen.Versions = core.Versions{
		References: r.release.references.version(links.home), Client: links.actor, HealthyObjects: r.countHealthy,
	}
	deleted := !r.spec.Metadata.Deleted.IsZero()
	seen.Claimants, seen.Versions.ClaimantCount = peers.claimants(ctx, r.spec, deleted, r.request.Dialects)
	_, seen.Question = peers.fleet.requests(r.spec.Owner)
	if links.target != nil {
		seen.Versions.APIs = links.target.Connection().APIs()
	}
	if r.target != nil && r.state.Ledger != nil {
		seen.Records = r.target.Records.Entries()
	}
}

func (r *Run) countHealthy() (n int) {
	for _, item := range r.state.Ledger.LiveItems() {
		if summary := r.release.links.target.Seen(item.Key); summary.UID != "" && summary.Health.OK() {
			n++
		}
	}
	return n
}

// execute performs an operation, and leaves its outcome in the snapshot.
func (r *Run) execute(ctx context.Context, decision core.Decision) error {
	outcome := &core.Outcome{}
	r.outcome = outcome
	if r.target != nil {
		r.target.Outcome = outcome
	}
	err := r.saveLedger(ctx, decision.Save)
	outcome.SaveFailed = err != nil
	if err == nil {
		outcome.Answer, err = perform(ctx, r, decision.Operation)
	}
	if errors.Is(err, ledger.ErrStale) || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	if err != nil {
		outcome.Problem = r.Explain(ctx, err)
		outcome.Impossible = actions.IsUnusable(err) || plan.IsMissingNamespace(err) ||
			apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	}
	if r.target != nil {
		outcome.RecordChanges, r.target.Records.Changes = r.target.Records.Changes, nil
	}
	r.seen.Outcome = outcome
	return nil
}

// saveLedger is the only place where a change to a release's ledger is stored.
func (r *Run) saveLedger(ctx context.Context, how core.Save) error {
	switch {
	case how == core.NoSave || r.state.Ledger == nil:
		return nil
	case how == core.SaveLater:
		r.ledger.Keep()
		return nil
	}
	return r.ledger.Save(ctx, how == core.SaveAndVerify)
}

// SaveDelayed writes the ledger now, if that was put off.
func (r *Run) SaveDelayed(ctx context.Context) error {
	if r.ledger == nil {
		return nil
	}
	return r.ledger.Flush(ctx)
}

// publish passes on what has happened since the previous decision.
func (r *Run) publish(decision core.Decision) {
	if decision.Began {
		// Its children must not see their new specs while it still seems to be at the commit before.
		peers := r.release.driver.Peers
		peers.wake(peers.fleet.report(r))
		newest := r.state.Ledger.Newest()
		r.log.Info("Revision began", "action", string(newest.Action), "revision", newest.Number,
			"chart", newest.Chart.String(), "cause", newest.Cause)
	}
	for _, timing := range decision.Timings {
		r.timed(string(timing.Phase), timing.Took)
	}
	for _, event := range decision.Events {
		r.Notify(event)
	}
}

func (r *Run) timed(step string, took time.Duration) {
	r.log.Debug("Step done", "step", step, "took", took)
	r.config.Timed(step, took)
}

// Notify masks an event, logs it, and passes it on.
func (r *Run) Notify(event core.Event) {
	event.Message = r.Mask(event.Message)
	log := r.log.Info
	if event.Warning {
		log = r.log.Warn
	}
	log(event.Reason, "message", event.Message)
	if r.request.Notify != nil {
		r.request.Notify(event)
	}
}
