package drift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/apply"
	"windvane.dev/windvane/internal/cluster"
	"windvane.dev/windvane/internal/fields"
	"windvane.dev/windvane/internal/manifest"
	"windvane.dev/windvane/internal/release"
)

// mostFields bounds the fields that a message names.
const mostFields = 5

// bookkeeping moves with any write.
var bookkeeping = []string{"/status", "/metadata/managedFields", "/metadata/resourceVersion", "/metadata/generation", "/metadata/finalizers"}

// difference is how a live object stands to its manifest. It names fields, never values.
type difference struct {
	request apply.Request
	print   string

	deleted   bool
	changed   []string
	changedBy []string
	added     []string
	addedBy   []string
	additions *fieldpath.Set
	// disowned is set when the record of what we own was wiped.
	disowned bool
}

func (d *difference) differs() bool { return d.deleted || len(d.changed) > 0 }

// look reads an object and finds what an apply would change.
func look(ctx context.Context, w *apply.Writer, object manifest.Object, item *release.Item, exists bool) (*difference, error) {
	name := item.In(w.Intent.Release.Namespace)
	d := &difference{request: apply.Request{Object: object, Item: item, Healing: true}, print: missing}
	ignored, err := manifest.Ignored(w.Intent.Drift.Ignore, object)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var live *unstructured.Unstructured
	if exists {
		if live, err = w.Client.Get(ctx, item.Ref); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if live != nil {
		d.print = cluster.Fingerprint(live)
	}
	switch {
	case slices.Contains(ignored, "") || exempt(object.Unstructured) || (live != nil && exempt(live)):
		return d, nil
	case live == nil:
		d.deleted, d.request.Absent = true, true
		return d, nil
	}
	if err := w.MayWrite(d.request, live); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	d.request.Live = live
	after, err := d.compare(ctx, w)
	if err != nil {
		return nil, err
	}
	d.changed = slices.DeleteFunc(d.changed, func(p string) bool { return fields.Within(p, ignored...) || fields.Within(p, bookkeeping...) })
	before := fields.Owners(live)
	d.changedBy = changers(before, fields.Owners(after), d.changed)
	d.disowned = before.Ours().Empty()
	d.findAdditions(after, ignored)
	return d, nil
}

func exempt(object *unstructured.Unstructured) bool {
	return strings.EqualFold(object.GetAnnotations()[v1.AnnotationDrift], "Ignore")
}

// compare sets what has changed, and returns the object as an apply would leave it.
func (d *difference) compare(ctx context.Context, w *apply.Writer) (*unstructured.Unstructured, error) {
	live := d.request.Live
	d.changed = fields.Missing(w.Marked(d.request).Object, live.Object)
	if len(d.changed) == 0 && cluster.SameOwnership(d.request.Item.Print, d.print) {
		return live, nil // we own all that we did, and it shows what we set
	}
	trial := d.request
	trial.DryRun = true
	result, err := w.Put(ctx, trial)
	_, immutable := errors.AsType[apply.ImmutableError](err)
	switch {
	case errors.Is(err, apply.ErrInTheWay) || immutable:
		if len(d.changed) == 0 {
			d.changed = []string{"/spec"}
		}
		return live, nil
	case cluster.IsNotServed(err):
		d.changed = nil // the manifest is in a version that is gone, so nothing can be compared
		return live, nil
	case err != nil:
		return nil, err
	}
	d.changed = fields.Diff(result.Comparable(live).Object, result.Object.Object)
	return result.Object, nil
}

// changers names the managers that an apply would take fields from, or else those near the changed fields.
func changers(before, after *fields.Ownership, changed []string) []string {
	var near, losing []string
	for _, owner := range before.Others(changed...) {
		near = append(near, owner.Manager)
		at := slices.IndexFunc(after.Owners, func(o fields.Owner) bool {
			return o.Manager == owner.Manager && o.Operation == owner.Operation && o.Subresource == owner.Subresource
		})
		if at < 0 || !owner.Fields.Difference(after.Owners[at].Fields).Empty() {
			losing = append(losing, owner.Manager)
		}
	}
	if len(losing) > 0 {
		near = losing
	}
	slices.Sort(near)
	return slices.Compact(near)
}

// describe tells of the changes, the additions, or both. It is empty if there are none.
func (d *difference) describe(name string, changes, additions bool) string {
	var parts []string
	if changes && d.deleted {
		parts = append(parts, "deleted")
	}
	if changes && len(d.changed) > 0 {
		parts = append(parts, release.List(d.changed, ", ", mostFields)+" changed"+by(d.changedBy))
	}
	if additions && len(d.added) > 0 {
		parts = append(parts, release.List(d.added, ", ", mostFields)+" added"+by(d.addedBy))
	}
	if len(parts) == 0 {
		return ""
	}
	return name + ": " + strings.Join(parts, "; ")
}

// by is empty where nobody is on record, as after the removal of a field.
func by(managers []string) string {
	if len(managers) == 0 {
		return ""
	}
	return " by " + release.List(managers, ", ", 3)
}

// heal applies the stored object. Additions go by being made ours first.
func (d *difference) heal(ctx context.Context, w *apply.Writer, removeAdditions bool) error {
	req := d.request
	if removeAdditions {
		owners := fields.Owners(req.Live)
		owners.Take(func(o fields.Owner) *fieldpath.Set { return o.Fields.Intersection(d.additions) })
		var err error
		if req.Live, err = w.Reassign(ctx, req.Live, owners); err != nil {
			return fmt.Errorf("%s: %w", req.Item.In(w.Intent.Release.Namespace), err)
		}
	}
	_, err := w.Put(ctx, req)
	return err
}
