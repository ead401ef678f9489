package engine

import (
	"context"
	"slices"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/driver"
	"windvane.dev/windvane/internal/store/ledger"
)

// reloadAndCheck begins each call, since other processes may have worked since the last one. Locked says that the
// call has the release's lock.
func (e *Engine) reloadAndCheck(ctx context.Context, spec *core.Spec, locked bool) (err error) {
	// Whether DeleteAll keeps a CRD is decided from the ledgers that are in memory.
	if ledgers := e.runner.Driver.Ledgers; locked && spec.Policy.Deletion != core.DeleteAll {
		err = ledgers.Expire(ctx, spec.Release)
	} else {
		err = ledgers.ReloadAll(ctx)
	}
	if err != nil {
		return err
	}
	return e.checkClaims(ctx, spec, false)
}

func (e *Engine) hasLedger(spec *core.Spec) bool {
	return e.runner.Driver.Ledgers.Has(core.ClusterID{}, spec.Release)
}

// checkClaims returns a conflict if the release has a ledger of someone else's, such as an operator's. The driver
// sees only the ledgers in its own namespace. HadRelease says that a status shows the release to have been ours.
func (e *Engine) checkClaims(ctx context.Context, spec *core.Spec, hadRelease bool) error {
	home := e.runner.Home()
	found, complete, err := ledger.Holders(ctx, home.Client().Core, spec.Release)
	if err != nil {
		return err
	}
	holders, err := driver.ProvenHolders(ctx, home.Client(), spec.Release, found[spec.Release], core.Evidence{
		Trusted: []string{e.options.LedgerNamespace}, Established: hadRelease || e.hasLedger(spec),
	})
	if err != nil {
		return err
	}
	// A resource that has lost to another stays and waits, which the driver sees to. A call ends at once.
	others := slices.DeleteFunc(slices.Clone(holders), func(h core.Holder) bool {
		return h.Secret.Namespace == e.options.LedgerNamespace && (h.Owner == spec.Owner || !spec.Owner.IsProgram())
	})
	if err := driver.CheckHolders(ctx, home.Client(), spec, others); err != nil {
		return err
	}
	if complete || len(holders) > 0 || hadRelease || e.hasLedger(spec) || spec.Policy.Adopt == core.AdoptAlways {
		return nil
	}
	head, err := e.readHead(ctx, spec)
	if head.ByWindvane {
		return core.Problemf(core.ReasonConflict, "the Helm release %s was installed by a Windvane operator or "+
			"program, which may still have it; allow this program to list Secrets in all namespaces so that it can "+
			"find out%s", spec.Release, spec.Wording.OrFix(core.CodeObjectOwned))
	}
	return err
}

func (e *Engine) readHead(ctx context.Context, spec *core.Spec) (driver.Head, error) {
	client, err := e.runner.Home().As(spec.Owner.Namespace, spec.Access.ServiceAccount)
	if err != nil {
		return driver.Head{}, err
	}
	return driver.ReadHead(ctx, client, spec.Release)
}
