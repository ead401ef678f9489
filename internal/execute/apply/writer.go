// Package apply writes and deletes single objects for a release. It never overwrites or deletes an object that
// belongs to someone else, and it repairs manifests that client-side Helm accepts but server-side apply rejects.
//
// [Writer] is the entry point. Behind it, a write sends one object and repairs it (put.go, send.go), an update
// decides who owns the fields of an object that exists (update.go), and a pruner decides what is kept (retention.go).
package apply

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/kube/cluster"
	"windvane.dev/windvane/internal/kube/manifest"
	"windvane.dev/windvane/internal/store/ledger"
)

// Writer writes and deletes the objects of one release during one reconcile. It may write several at once.
type Writer struct {
	Client *cluster.Client
	Spec   *core.Spec
	Ledger *ledger.Entry
	// FindInHistory is nil if the release's history is not available.
	FindInHistory HistoryLookup
	// Others is nil outside the preview of a change to several releases.
	Others Others

	// scaleTargets are the targets of the revision's own autoscalers, which may not have been created yet.
	scaleTargets []core.Key
}

// Others says what the other releases of a previewed change do in the writer's cluster.
type Others interface {
	// Declares says whether one of them has the object after the change, and Drops whether one lets go of it.
	Declares(core.Key) bool
	Drops(core.Key) bool
	// Defines says whether one of them has the CRD of a kind.
	Defines(schema.GroupKind) bool
}

// HistoryLookup looks an object up in the release's history. It returns the newest version that Windvane recorded and
// that match accepts; a nil match accepts any. If there is none, it returns the version in the deployed revision,
// whichever tool made that revision, or else the zero Object.
type HistoryLookup func(ctx context.Context, key core.Key, match func(manifest.Object) bool) (manifest.Object, error)

// ForRevision returns a writer for the objects of one revision.
func (w Writer) ForRevision(revision *manifest.Revision) *Writer {
	w.scaleTargets = nil
	for _, o := range revision.Objects {
		if o.GroupVersionKind().GroupKind() == autoscalerKind.GroupKind() {
			w.scaleTargets = append(w.scaleTargets, scaleTarget(o.Unstructured))
		}
	}
	return &w
}

// wrap puts a prefix and the object's name before an error, and gives the error a reason. It returns nil for nil.
func (w *Writer) wrap(prefix string, key core.Key, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s%s: %w", prefix, key.In(w.Spec.Release.Namespace), explain(err))
}

// Request is one object to write.
type Request struct {
	Object manifest.Object
	// Item is the object's entry in the inventory. A write updates it, unless it is a dry run.
	Item   *core.Item
	DryRun bool
	// Seen is the watch's summary of the object. If it shows no change since the last apply, no read is needed.
	Seen cluster.Summary
	// Live is the object, if the caller has just read it. Absent is set if that read found no object.
	Live   *unstructured.Unstructured
	Absent bool
	// Annotations are added to the object, with the release's own.
	Annotations map[string]string
	// Healing is set when the write corrects drift. Such a write never adopts or recreates an object.
	Healing bool
	// MayEstimate is for a dry run that is shown to someone. What it cannot show of an update is worked out here, and
	// so is all of it if RBAC denies the dry run.
	MayEstimate bool

	// comparing is set for the dry run that stands for a takeover.
	comparing bool
}

// IsApplied reports whether this manifest was already applied, and the object has not changed since.
func (req Request) IsApplied() bool {
	return Unchanged(req.Item, req.Seen) && req.Item.Digest == req.Object.Digest()
}

// succeedsPredecessors reports whether the write takes the fields of [core.Predecessor.Managers].
func (req Request) succeedsPredecessors() bool { return !req.Healing && !req.comparing }

// healsLegacy reports whether the request heals an object whose item has no Defaults. The version of Windvane
// that applied it merged duplicates without rewriting them, and dropped nulls. Neither counts as drift.
func (req Request) healsLegacy() bool { return req.Healing && req.Item.Defaults == "" }

// Result is what a write did, or what a dry run would do.
type Result struct {
	Object *unstructured.Unstructured
	// Unknown lists the fields that were dropped because the cluster does not know them.
	Unknown []string

	created, recreated, estimated bool
	// untouched is set if nothing was written. See [Writer.LeavesAlone].
	untouched bool
	// keptLiveValues is set if a field was left at the value that another manager gave it.
	keptLiveValues bool
	duplicates     []duplicate
}

// Existed reports, from the outcome of a dry run, whether the object is in the cluster.
func Existed(result *Result, err error) bool {
	if err != nil {
		_, immutable := errors.AsType[ImmutableError](err)
		return immutable
	}
	// An object that would be created comes back with the resourceVersion that was sent, or with none.
	version := result.Object.GetResourceVersion()
	return result.recreated || (version != "" && version != createOnly)
}

// Unchanged reports whether the watch shows no change to the object since the last apply.
func Unchanged(item *core.Item, seen cluster.Summary) bool {
	return item.Fingerprint != "" && item.Fingerprint == seen.Fingerprint && !seen.Deleting
}
