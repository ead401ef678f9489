package actions

import (
	"cmp"
	"context"
	"fmt"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/execute/apply"
	"windvane.dev/windvane/internal/execute/drift"
	"windvane.dev/windvane/internal/execute/plan"
	"windvane.dev/windvane/internal/kube/cluster"
	"windvane.dev/windvane/internal/kube/manifest"
)

// Recheck performs [core.Recheck].
func Recheck(ctx context.Context, t *Target, _ core.Recheck) error {
	revision, err := t.loadRollout(ctx)
	if err != nil {
		return err
	}
	preflight := plan.Preflight{
		Writer: t.Writer.ForRevision(revision), Watch: t.Watch, Revision: revision,
		Action: t.Writer.Ledger.Rollout.Action, AfterHooks: true,
	}
	return t.freeQuotaForObject(ctx, preflight.Check(ctx))
}

// ApplyObjects performs [core.ApplyObjects]. It stops at the first object that fails, since later ones may depend on
// it. It passes over one that waits for a CRD or a webhook, since a later one may be what it waits for.
func ApplyObjects(ctx context.Context, t *Target, op core.ApplyObjects) error {
	revision, err := t.loadRollout(ctx)
	if err != nil {
		return err
	}
	writer := t.Writer.ForRevision(revision)
	t.watchInventory(ctx)
	t.Outcome.Items = op.Items
	unknown, deferred := make([][]string, len(op.Items)), make([]error, len(op.Items))
	err = writer.InOrder(op.Items, func(i int) (err error) {
		item := &op.Items[i]
		unknown[i], err = t.applyObject(ctx, writer, revision.Objects[op.From+i], item)
		switch _, defined := revision.Defined[item.GroupKind()]; {
		case err == nil:
		case cluster.IsNotServed(err) && defined:
			// awaitServed names its CRD, unless that has come in the meantime.
			deferred[i] = core.Waitf("%s: waits for its CRD", t.name(item.Key))
		case cluster.IsNotServed(err), failedWebhook(err, ""):
			deferred[i] = err
		default:
			return err
		}
		return nil
	})
	for i, fields := range unknown {
		if len(fields) > 0 {
			t.Notify(core.Event{Warning: true, Reason: v1.EventUnknownFields, Message: fmt.Sprintf(
				"%s: dropped %s, which the cluster does not know", t.name(op.Items[i].Key), core.List(fields, ", ", 10))})
		}
	}
	t.deferred = cmp.Or(t.deferred, cmp.Or(deferred...))
	if err != nil {
		return t.freeQuotaForObject(ctx, err)
	} else if op.From+len(op.Items) < op.End {
		return nil
	}
	failure := t.deferred
	if failure != nil && failedOwnWebhook(revision, failure) {
		failure = t.awaitOwnWebhook(ctx, op.Items, failure)
	}
	return cmp.Or(t.awaitServed(ctx, revision.Objects[:op.End]), failure)
}

// applyObject returns the fields that it has dropped because the cluster does not know them.
func (t *Target) applyObject(
	ctx context.Context, writer *apply.Writer, o manifest.Object, item *core.Item,
) (unknown []string, _ error) {
	request := apply.Request{Object: o, Item: item, Seen: t.Watch.Seen(item.Key)}
	switch {
	case writer.Ledger.Rollout.Action == core.Takeover:
		return nil, writer.TakeOver(ctx, request)
	case item.Result != nil, request.IsApplied():
		return nil, nil
	}
	result, err := writer.Apply(ctx, request)
	if err != nil {
		return nil, err
	}
	return result.Unknown, nil
}

// UpdateMarks performs [core.UpdateMarks].
func UpdateMarks(ctx context.Context, t *Target, op core.UpdateMarks) error {
	t.Outcome.Items = op.Items
	err := t.Writer.InParallel(len(op.Items), func(i int) error { return t.Writer.UpdateMarks(ctx, &op.Items[i]) })
	if err != nil {
		return err
	}
	return t.Records.Store.UpdateOwner(ctx, t.Writer.Spec.Takeover.ForeignMarks)
}

// Heal performs [core.Heal].
func Heal(ctx context.Context, t *Target, op core.Heal) (core.Healed, error) {
	healer := drift.Healer{
		Writer: t.Writer, Watch: t.Watch, Cache: &t.Memory.drift, Requeue: t.Requeue, Notify: t.Notify,
		Explain: t.Explain,
		Load: func(ctx context.Context) (*manifest.Revision, error) {
			return t.Records.Load(ctx, t.Writer.Ledger.Live)
		},
	}
	t.Outcome.Items = op.Items
	found := drift.Condition(healer.Check(ctx, op.Items))
	return core.Healed{Drift: found, Wrote: healer.Healed}, healer.Stale
}
