package drift

import (
	"cmp"
	"context"
	"slices"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/execute/apply"
	"windvane.dev/windvane/internal/execute/plan"
	"windvane.dev/windvane/internal/kube/fields"
	"windvane.dev/windvane/internal/kube/manifest"
)

// Diff lists what undoing all drift of a revision's objects would change. It writes nothing.
func Diff(ctx context.Context, w *apply.Writer, revision *manifest.Revision, mask plan.Mask,
) ([]plan.Change, error) {
	return diff(ctx, w, revision, mask, core.Drift{Mode: core.DriftHeal, RemoveAdditions: true})
}

// Healing is the part of [Diff] that the release's own settings undo.
func Healing(ctx context.Context, w *apply.Writer, revision *manifest.Revision, mask plan.Mask,
) ([]plan.Change, error) {
	return diff(ctx, w, revision, mask, w.Spec.Monitoring.Drift)
}

func diff(ctx context.Context, w *apply.Writer, revision *manifest.Revision, mask plan.Mask, undo core.Drift,
) ([]plan.Change, error) {
	w = w.ForRevision(revision)
	if undo.Mode != core.DriftHeal {
		return []plan.Change{}, nil
	}
	inventory, drifted := w.Ledger.Index(), make([]*difference, len(revision.Objects))
	err := w.InParallel(len(drifted), func(i int) error {
		o := revision.Objects[i]
		item := cmp.Or(inventory.Item(o.Ref().Key, core.RoleObject), &core.Item{Ref: o.Ref()})
		d, err := compare(ctx, w, apply.Request{Object: o, Item: item, MayEstimate: true}, true)
		if err != nil {
			return err
		} else if !undo.RemoveAdditions {
			d.added = nil
		}
		finishedJob := item.Result != nil || (d.deleted && item.RunsOnce() && item.UID == "") // It is never restored.
		if !finishedJob && (d.deleted || len(d.changed)+len(d.added) > 0) {
			drifted[i] = d
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	changes := []plan.Change{}
	for i, o := range revision.Objects {
		switch d := drifted[i]; {
		case d == nil:
		case d.deleted:
			changes = append(changes, mask.Describe(o.Ref(), nil, o.Object, nil, nil))
		default:
			after := d.after.DeepCopy().Object
			for _, pointer := range d.added {
				fields.Set(after, pointer, nil)
			}
			pointers := slices.Concat(d.changed, d.added)
			changes = append(changes, mask.Describe(o.Ref(), d.request.Live.Object, after, pointers, nil))
		}
	}
	return changes, nil
}
