package actions

import (
	"cmp"
	"context"
	"slices"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/execute/apply"
	"windvane.dev/windvane/internal/kube/manifest"
	"windvane.dev/windvane/internal/store/history"
)

var fates = map[apply.Removal]core.Fate{apply.Gone: core.Gone, apply.Terminating: core.Terminating,
	apply.Kept: core.Kept}

// RemoveObjects performs [core.RemoveObjects].
func RemoveObjects(ctx context.Context, t *Target, op core.RemoveObjects) ([]core.Fate, error) {
	removed, failures := make([]core.Fate, len(op.Items)), make([]error, len(op.Items))
	err := t.Writer.InOrder(op.Items, func(i int) error {
		if removal, err := t.Writer.Prune(ctx, &op.Items[i], false); err != nil {
			failures[i] = err
		} else {
			removed[i] = fates[removal]
		}
		return nil
	})
	return removed, cmp.Or(err, cmp.Or(failures...))
}

// FindKeys performs [core.FindKeys].
func FindKeys(ctx context.Context, t *Target, op core.FindKeys) (keys []core.Key, err error) {
	var next *manifest.Revision
	if !t.Writer.Ledger.Uninstalling() {
		if next, err = t.loadRollout(ctx); err != nil {
			return nil, err
		}
	}
	_, err = t.Writer.RetainSecrets(ctx, pointers(op.Leaving), pointers(op.Hooks), next)
	for _, item := range slices.Concat(op.Leaving, op.Hooks) {
		if item.WithData {
			keys = append(keys, item.Key)
		}
	}
	return keys, err
}

// DeleteObject performs [core.DeleteObject]. A Job that is no hook must also still be the one that has failed.
func DeleteObject(ctx context.Context, t *Target, op core.DeleteObject) error {
	live, err := t.Writer.Client.Get(ctx, op.Item.Ref)
	if live != nil && t.Writer.Owns(live) && (op.Item.Role == core.RoleHook || live.GetUID() == op.Item.UID) {
		_, err = t.Writer.Delete(ctx, live)
	}
	return err
}

// RemoveFinalizers takes our finalizer off the objects. It tries all, and returns the first failure.
func RemoveFinalizers(ctx context.Context, w *apply.Writer, items []core.Item) (failure error) {
	for i := range items {
		failure = cmp.Or(failure, w.RemoveFinalizer(ctx, &items[i]))
	}
	return failure
}

// Detach takes the owner's reference off a release. It goes by the records too, since the ledger may be the next
// owner's by now.
func Detach(ctx context.Context, w *apply.Writer, store *history.Store, inventory []*core.Item) error {
	if err := store.List(ctx); err != nil {
		return err
	}
	records := &Records{Store: store, Ledger: &core.Ledger{}, Client: w.Client, Namespace: w.Spec.Release.Namespace}
	recorded, err := ReadForeignObjects(ctx, &Target{Writer: w, Records: records}, core.ReadForeignObjects{})
	if err != nil {
		return err
	}
	done := map[core.Key]bool{}
	for _, item := range append(pointers(recorded), inventory...) {
		if !done[item.Key] && w.Spec.CanBeOwnerIn(item.Namespace) {
			if err := w.RemoveOwnerReference(ctx, item.Ref); err != nil {
				return err
			}
		}
		done[item.Key] = true
	}
	return store.Detach(ctx, w.Spec.Metadata.UID)
}
