package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/driver"
	"windvane.dev/windvane/internal/inputs/render"
	"windvane.dev/windvane/internal/kube/shard"
	"windvane.dev/windvane/internal/store/ledger"
)

// Run installs or upgrades a release if its inputs have changed, heals it if it has drifted, and waits until it is
// ready. Unless it is, the error is an [*Error], or that of the context or the API server. The next Run resumes a
// rollout that was interrupted.
//
// Calls for one release take turns, also in several processes that have one [Options.LedgerNamespace]. Progress, which
// may be nil, gets each new result. It must return soon, and must not call the engine.
func (e *Engine) Run(ctx context.Context, s Spec, progress func(Result)) (Result, error) {
	return e.finish(ctx, s, nil, progress)
}

// Uninstall removes a release by the deletion policy of its Spec, which needs no Chart. By default it keeps data, such
// as claims, volumes and CRDs. It succeeds if the release does not exist, and refuses one that [Engine.Run] has not
// installed or taken over.
func (e *Engine) Uninstall(ctx context.Context, s Spec, progress func(Result)) (Result, error) {
	return e.finish(ctx, s, new(metav1.Now()), progress)
}

// call is one Run or Uninstall.
type call struct {
	engine    *Engine
	spec      *core.Spec
	functions render.Functions
	progress  func(Result)
	// shown is the last result that progress has had.
	shown  Result
	events []Event
	// failure is nil while the last result is a success.
	failure error
}

func (e *Engine) finish(ctx context.Context, s Spec, deleted *metav1.Time, progress func(Result)) (Result, error) {
	c := &call{engine: e, functions: s.functions(), progress: progress}
	err := e.use(ctx, func(ctx context.Context) (err error) {
		if c.spec, err = e.translateForCall(ctx, s, deleted); err != nil {
			return err
		}
		return e.runner.Driver.Ledgers.Hold(ctx, c.lock(), c.run)
	})
	switch {
	case errors.Is(err, ledger.ErrStale):
		err = core.Problemf(core.ReasonConflict,
			"another process has taken the release, such as an operator; nothing more was changed")
	case err != nil && ctx.Err() != nil && c.shown.Message != "":
		err = fmt.Errorf("%w: %s", err, c.shown.Message)
	}
	err = exported(err)
	if failure, ok := errors.AsType[*Error](err); ok && c.shown.Message != failure.Message {
		c.shown.State, c.shown.Reason, c.shown.Message = Failing, failure.Reason, failure.Message
	}
	return c.shown, err
}

func (c *call) lock() ledger.Lock {
	host, _ := os.Hostname() // It only adds to a message.
	return ledger.Lock{
		Claim: c.spec.Claim(), Holder: fmt.Sprintf("process %d on %s", os.Getpid(), host), Period: shard.DefaultPeriod,
		Waiting: func(holder, _ string) {
			c.show(Result{State: Progressing, Reason: string(core.ReasonProgressing), Message: "waiting for " + holder})
		},
	}
}

func (c *call) run(ctx context.Context) error {
	e, spec := c.engine, c.spec
	if err := e.reloadAndCheck(ctx, spec, true); err != nil {
		return err
	}
	if !spec.Metadata.Deleted.IsZero() && !e.hasLedger(spec) {
		if head, err := e.readHead(ctx, spec); err != nil {
			return err
		} else if head.Revision != 0 && !head.Uninstalled {
			return core.Problemf(core.ReasonConflict, "the Helm release %s was not installed by this program; "+
				"take it over with Run first, or use helm uninstall", spec.Release)
		}
	}
	defer e.runner.Driver.Peers.Remove(spec.Owner)
	request := driver.Request{
		Spec: spec, Functions: c.functions,
		// Without this, a release that is orphaned would keep its owner references.
		Resource: core.Resource{HasFinalizer: true},
		Notify:   func(event core.Event) { c.events = append(c.events, eventOf(event)) },
	}
	if err := e.runner.Finish(ctx, driver.Job{Request: request}, c.note); err != nil {
		return err
	}
	return c.failure
}

// note judges the outcome of one reconcile.
func (c *call) note(report core.Result, conclusion core.Conclusion) {
	result := resultOf(report, slices.Clone(c.events))
	c.failure = core.Problemf(report.Reason, "%s", report.Message)
	switch {
	case conclusion.Abandoned:
		result.State, result.Message = Stalled, c.events[len(c.events)-1].Message
		c.failure = core.Problemf(report.Reason, "%s", result.Message)
	case conclusion.Released && !c.spec.Metadata.Deleted.IsZero():
		result, c.failure = Result{State: Uninstalled, Kept: result.Kept, Events: result.Events}, nil
	case report.State != core.StateReady:
	case report.SourceFails():
		// What runs is ready, but may not be what the source has now.
		c.failure = core.Problemf(report.Checks.Source.Reason, "%s", report.Message)
	case report.Checks.Source == nil:
		return // The source has yet to be read, so this is about the previous inputs.
	default:
		c.failure = nil
	}
	c.show(result)
}

func (c *call) show(result Result) {
	last := c.shown
	c.shown = result
	changed := result.State != last.State || result.Message != last.Message || len(result.Events) != len(last.Events)
	if changed && c.progress != nil {
		c.progress(result)
	}
}
