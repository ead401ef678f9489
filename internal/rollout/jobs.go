package rollout

import (
	"context"
	"errors"
	"slices"

	"windvane.dev/windvane/internal/cluster"
	"windvane.dev/windvane/internal/health"
	"windvane.dev/windvane/internal/release"
)

// CheckHealth judges the live revision's objects.
func (r *Run) CheckHealth(ctx context.Context) (health.Verdict, error) {
	if err := r.Settle(ctx); err != nil {
		return health.Verdict{}, err
	}
	return r.Health.Check(ctx, r.Ledger.LiveItems(), r.Ledger.Rollout.Since)
}

// Settle notes the results of the revision's Jobs, and lets go of each held
// object whose result is stored. So a Job that deletes itself is never taken
// for one that was deleted, and never runs again.
func (r *Run) Settle(ctx context.Context) error {
	for _, item := range r.Ledger.LiveItems() {
		if item.GroupKind() != release.KindJob || item.Outcome != nil {
			continue
		}
		f, err := r.Health.Examine(ctx, item, r.Ledger.Rollout.Since, false)
		if err != nil {
			return err
		}
		if item.Outcome = r.outcome(ctx, f); item.Outcome == nil && item.Held && !f.Exists {
			// Deleted before its end. Healing makes it anew, held again.
			if err := r.LetGo(ctx, item); err != nil {
				return err
			}
			item.Held = true
		}
	}
	return r.letGoOfFinished(ctx)
}

func (r *Run) outcome(ctx context.Context, f health.Finding) *release.Outcome {
	switch f.State {
	case cluster.Succeeded:
		return &release.Outcome{}
	case cluster.Failed:
		return &release.Outcome{Failure: r.Observer.Explain(ctx, errors.New("failed: "+f.Cause), nil).Message}
	}
	return nil
}

func (r *Run) letGoOfFinished(ctx context.Context) error {
	for _, item := range r.Ledger.Inventory {
		if item.Held && item.Outcome != nil {
			if err := r.Ledger.Save(ctx); err != nil {
				return err
			}
			if err := r.LetGo(ctx, item); err != nil {
				return err
			}
		}
	}
	return nil
}

// RetryJobs has the live revision's failed Jobs made anew.
func (r *Run) RetryJobs(ctx context.Context) error {
	rollout := r.Ledger.Rollout
	if rollout == nil || rollout.Finished() || rollout.Revision != r.Ledger.Live {
		return nil
	}
	cleared, err := r.clearFailedJobs(ctx)
	if cleared {
		rollout.Done = slices.DeleteFunc(rollout.Done, func(p release.Phase) bool { return p == release.PhaseApply })
	}
	return err
}

// clearFailedJobs deletes them, since applying a failed Job again would not run it again.
func (r *Run) clearFailedJobs(ctx context.Context) (cleared bool, err error) {
	for _, item := range r.Ledger.LiveItems() {
		if item.Outcome == nil || item.Outcome.Failure == "" {
			continue
		}
		live, err := r.Client.Get(ctx, item.Ref)
		if err == nil && live != nil && live.GetUID() == item.UID && r.Owns(live) {
			_, err = r.Discard(ctx, live)
		}
		if err != nil {
			return cleared, err
		}
		item.Outcome, item.Digest, item.Held, cleared = nil, "", false, true
	}
	return cleared, nil
}
