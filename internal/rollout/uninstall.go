package rollout

import (
	"cmp"
	"context"
	"slices"
	"time"

	"windvane.dev/windvane/internal/release"
)

// BeginUninstall replaces the rollout by an uninstall, if it is not one yet. Its
// hooks are those of the live revision: one that was never applied has none to run.
func (r *Run) BeginUninstall(ctx context.Context) error {
	if r.Ledger.Uninstalling() {
		return nil
	}
	inherited, err := r.ForeignObjects(ctx)
	if err != nil {
		return err
	}
	r.inherit(inherited)
	r.Ledger.Rollout = &release.Rollout{Action: release.Uninstall, Revision: r.Ledger.Live, ID: newID(), Since: time.Now()}
	r.Ledger.Plan, r.Ledger.Kept = nil, nil
	return r.Ledger.Save(ctx)
}

// erase ends an uninstall: it removes what hooks and crds folders made, and then the history.
func (r *Run) erase(ctx context.Context) error {
	rest := slices.Clone(r.Ledger.Inventory)
	slices.Reverse(rest)
	going, err := r.remove(ctx, rest)
	for _, item := range going {
		r.Ledger.Drop(item)
	}
	if err != nil {
		return err
	}
	return r.History.Purge(ctx)
}

// Leave lets go of a release that stays in the cluster, in a state that the helm CLI can work with.
func (r *Run) Leave(ctx context.Context) error {
	var failure error
	for _, item := range r.Ledger.Inventory {
		if item.Held {
			failure = cmp.Or(failure, r.LetGo(ctx, item))
		}
	}
	return cmp.Or(failure, r.Unlock(ctx, "Left unfinished when its resource was deleted"))
}
