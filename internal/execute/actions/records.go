package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/inputs/secrecy"
	"windvane.dev/windvane/internal/kube/cluster"
	"windvane.dev/windvane/internal/kube/manifest"
	"windvane.dev/windvane/internal/store/history"
)

// ErrForeign means that a record is not as we wrote it.
var ErrForeign = errors.New("it is not as Windvane wrote it, so it is neither applied nor run")

// IsUnusable says whether an error is about a record that is missing, damaged or edited.
func IsUnusable(err error) bool {
	return errors.Is(err, history.ErrMissing) || errors.Is(err, history.ErrDamaged) || errors.Is(err, ErrForeign)
}

// Records reads the manifests in Helm's records, and checks them against the ledger.
type Records struct {
	Store     *history.Store
	Ledger    *core.Ledger
	Client    *cluster.Client
	Namespace string
	// Dialects has the kinds that declare releases.
	Dialects map[schema.GroupKind]core.Dialect

	// Parsed has the records that were parsed, by number. Whatever is shown may quote any of them.
	Parsed map[int]secrecy.Record
	// Changes lists the records that were rewritten by us, or found to be edited, since it was last emptied.
	Changes []core.RecordChange

	loaded map[int]*manifest.Revision
	// finding lets objects that are written in parallel call Find.
	finding sync.Mutex
}

// Entries lists the records, oldest first.
func (r *Records) Entries() (entries []core.RecordEntry) {
	for _, e := range r.Store.Entries() {
		entries = append(entries, core.RecordEntry{Revision: e.Revision, Status: core.RecordStatus(e.Status),
			ResourceVersion: e.ResourceVersion})
	}
	return entries
}

// Trusted reads a record that may be applied.
func (r *Records) Trusted(ctx context.Context, number int) (*history.Record, error) {
	record, err := r.Store.Get(ctx, number)
	if err != nil {
		return nil, err
	}
	known := r.Ledger.Revision(number)
	if known != nil && known.Digest == record.Digest() {
		return record, nil
	} else if known != nil {
		r.Changes = append(r.Changes, core.RecordChange{Revision: number, From: known.ResourceVersion})
	}
	return nil, fmt.Errorf("revision %d: %w", number, ErrForeign)
}

// Load returns the objects of a revision that may be applied.
func (r *Records) Load(ctx context.Context, number int) (*manifest.Revision, error) {
	if revision := r.loaded[number]; revision != nil {
		return revision, nil
	}
	record, err := r.Trusted(ctx, number)
	if err != nil {
		return nil, err
	}
	revision, err := r.Parse(record)
	if err == nil {
		revision.Strip(r.Ledger.Revision(number).ForeignMarks)
		r.remember(number, revision)
	}
	return revision, err
}

func (r *Records) remember(number int, revision *manifest.Revision) {
	if r.loaded == nil {
		r.loaded = map[int]*manifest.Revision{}
	}
	r.loaded[number] = revision
}

// Parse returns the objects of any record.
func (r *Records) Parse(record *history.Record) (*manifest.Revision, error) {
	text := manifest.Rendered{Manifest: record.Manifest, Hooks: record.Hooks}
	revision, err := manifest.Read(text, r.Namespace, r.Client.APIs())
	if r.Parsed == nil {
		r.Parsed = map[int]secrecy.Record{}
	}
	r.Parsed[record.Revision] = record.Secrecy(revision)
	if err == nil {
		r.NoteSecretFields(revision, record.Trace)
	}
	return revision, err
}

// NoteSecretFields tells the objects that other releases are made from which of their fields depend on a secret.
func (r *Records) NoteSecretFields(revision *manifest.Revision, trace *secrecy.Trace) {
	for i, o := range revision.Objects {
		kind := o.GroupVersionKind().GroupKind()
		if kind == core.KindConfigMap || kind == core.KindReleaseSet || r.Dialects[kind] != nil {
			revision.Objects[i].SecretFields = trace.Pointers(o)
		}
	}
}

// Read returns any record, and its objects unless they cannot be parsed. Those are for comparing only.
func (r *Records) Read(ctx context.Context, number int) (*history.Record, *manifest.Revision, error) {
	record, err := r.Store.Get(ctx, number)
	if err != nil {
		return nil, nil, err
	}
	revision, _ := r.Parse(record) // Its error may quote a Secret.
	return record, revision, nil
}

// objectsOf returns the objects of any record. One that is damaged or cannot be parsed has none.
func (r *Records) objectsOf(ctx context.Context, number int) (*manifest.Revision, error) {
	_, revision, err := r.Read(ctx, number)
	if errors.Is(err, history.ErrDamaged) {
		err = nil
	}
	return cmp.Or(revision, &manifest.Revision{}), err
}

// Find implements [apply.HistoryLookup]. It passes over records that are gone or not ours.
func (r *Records) Find(ctx context.Context, key core.Key, match func(manifest.Object) bool) (manifest.Object, error) {
	r.finding.Lock()
	defer r.finding.Unlock()
	if match != nil {
		for _, known := range slices.Backward(r.Ledger.Revisions) {
			revision, err := r.Load(ctx, known.Number)
			if IsUnusable(err) {
				continue
			}
			if object, has := revision.Object(key); err != nil || (has && match(object)) {
				return object, err
			}
		}
	}
	deployed, err := r.deployed(ctx)
	object, _ := deployed.Find(key)
	return object, err
}

// deployed returns the objects of the deployed revision, whoever made it, or nil.
// During a rollback that is the revision which is coming back.
func (r *Records) deployed(ctx context.Context) (*manifest.Revision, error) {
	if rollout := r.Ledger.Rollout; rollout != nil && rollout.Action == core.Rollback && !rollout.Finished() {
		return r.Load(ctx, rollout.Revision)
	}
	for _, entry := range slices.Backward(r.Store.Entries()) {
		if entry.Status == common.StatusDeployed {
			return r.objectsOf(ctx, entry.Revision)
		}
	}
	return nil, nil
}

// update changes a record, and notes its new resourceVersion.
func (r *Records) update(ctx context.Context, number int, change func(*history.Record)) error {
	before := r.Store.Entry(number).ResourceVersion
	if err := r.Store.Update(ctx, number, change); err != nil {
		return err
	}
	r.Changes = append(r.Changes,
		core.RecordChange{Revision: number, From: before, To: r.Store.Entry(number).ResourceVersion})
	return nil
}
