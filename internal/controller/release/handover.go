package release

import (
	"context"
	"errors"

	"windvane.dev/windvane/internal/apply"
	"windvane.dev/windvane/internal/history"
	"windvane.dev/windvane/internal/ledger"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/rollout"
)

// handOver is the pass over a resource whose release has gone to another. It removes nothing.
func (p *pass) handOver(ctx context.Context) error {
	var err error
	p.ledgers.Doubt(p.intent.Owner) // the heir may be another shard's, and have it by now
	if p.ledger, err = p.ledgers.Owned(ctx, p.intent.Owner); err != nil {
		return err
	}
	if err := p.detach(ctx); err != nil {
		p.outcome.Failure = release.AsProblem(err, release.ReasonApplyFailed)
		return errors.Join(p.publish(ctx, p.compose()), p.outcome.Failure)
	}
	if own := p.ledger; own != nil {
		if problem, err := p.openUnderBackoff(ctx); err != nil {
			return err
		} else if problem != nil || p.run.Leave(ctx) != nil {
			p.unhold(ctx)
		}
		if err := own.Delete(ctx); err != nil {
			return err
		}
	}
	p.ledger, p.run = nil, nil
	p.rest()
	p.Sources.Forget(p.intent.Owner)
	if err := p.setFinalizer(ctx, false); err != nil || !p.intent.Deleted.IsZero() {
		return err
	}
	p.outcome.Failure = release.Problemf(release.ReasonHandedOver, "the release was handed to %s; this resource can be deleted", p.intent.Steering.HandedTo)
	return p.publish(ctx, p.compose())
}

// detach takes the resource's owner references off its release, which would otherwise be
// deleted with it. It goes by the records too, since the ledger may be the heir's by now.
func (p *pass) detach(ctx context.Context) error {
	if p.intent.Marks.Reference == nil || !p.held() {
		return nil
	}
	intent, client := *p.intent, p.Home.Client()
	if p.ledger != nil {
		intent.Release = p.ledger.Release
	}
	run := rollout.Run{
		Writer:  &apply.Writer{Client: client, Intent: &intent, Ledger: &ledger.Entry{Ledger: &release.Ledger{}}},
		History: history.Open(client, p.records, intent.Release),
	}
	if err := run.History.List(ctx); err != nil {
		return err
	}
	items, err := run.ForeignObjects(ctx)
	if err != nil {
		return err
	}
	if p.ledger != nil {
		for _, item := range p.ledger.Inventory {
			items = append(items, *item)
		}
	}
	done := map[release.Key]bool{}
	for _, item := range items {
		if !done[item.Key] && intent.MayOwn(item.Namespace) {
			if err := run.Detach(ctx, item.Ref); err != nil {
				return err
			}
		}
		done[item.Key] = true
	}
	return run.History.Detach(ctx, intent.UID)
}
