package plan

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/redact"
	"windvane.dev/windvane/internal/execute/apply"
	"windvane.dev/windvane/internal/kube/fields"
	"windvane.dev/windvane/internal/kube/manifest"
)

// NoDryRun is the note on changes that the API server has not confirmed.
const NoDryRun = "some objects were compared without a dry run, because you lack the permission to read or to patch them"

// Forecast works out what a revision would do to each object, by dry runs of the writes that it would make.
type Forecast struct {
	Preflight
	// Before is the revision that is in place, and SecondRender a second render of the new one. Either may be nil.
	Before, SecondRender *manifest.Revision
	Mask                 Mask
	// OnlyOwn shows nothing of a live object that is not in the revision Before, since the Mask does not know which
	// secrets are in it.
	OnlyOwn bool

	// hidden is set if there was such an object.
	hidden bool
	// skippedDryRun is set if the caller lacked the permission for a read or a dry run.
	skippedDryRun bool
}

// AddChanges adds the objects, the hooks and the refusals.
func (f *Forecast) AddChanges(ctx context.Context, c *Changes) error {
	requests := f.crdRequests()
	for _, o := range f.Revision.Objects {
		requests = append(requests, f.request(o, core.RoleObject))
	}
	if err := f.addWrites(ctx, c, requests); err != nil {
		return err
	}
	if err := f.AddRemovals(ctx, c); err != nil {
		return err
	}
	f.AddHooks(c, f.Revision)
	err := f.Check(ctx)
	for _, refusal := range f.refusals {
		if text := f.show(refusal); !slices.Contains(c.Refusals, text) {
			c.Refusals = append(c.Refusals, text)
		}
	}
	for _, doubt := range f.doubts {
		c.Notes = append(c.Notes, "with placeholders for its secrets, it is refused: "+f.show(doubt))
	}
	if f.skippedDryRun {
		c.Notes = append(c.Notes, NoDryRun)
	}
	if len(f.refusals) > 0 || apply.IsRBACDenied(err) {
		return nil
	}
	return err
}

// show masks a refusal.
func (f *Forecast) show(refusal *core.Problem) string {
	if f.hidden && refusal.Reason != core.ReasonConflict {
		return "the API server refuses an object; its message is not shown, since it may quote another's object"
	}
	return f.Mask.Text(refusal.Message)
}

// AddHooks adds the hooks of a revision that the action would run.
func (f *Forecast) AddHooks(c *Changes, revision *manifest.Revision) {
	for _, phase := range core.Phases(f.Action, f.Writer.Spec.Policy) {
		for _, hook := range revision.HooksIn(f.Action, phase, f.Writer.Spec.Policy.Test) {
			if hook.Describe().IsDue(f.Writer.Ledger.Ledger, f.Action, phase) {
				c.Hooks = append(c.Hooks, Hook{f.Mask.Ref(hook.Ref()), string(core.EventOf(f.Action, phase))})
			}
		}
	}
}

// reading is what the cluster says of one write.
type reading struct {
	// live is nil if the object does not exist, or if that read was denied.
	live   *unstructured.Unstructured
	denied bool
	// preview and failure are the outcome of the dry run over it.
	preview apply.Preview
	failure error
}

func (f *Forecast) read(ctx context.Context, req apply.Request) (r reading, err error) {
	r.live, err = f.Writer.Client.Get(ctx, req.Object.Ref())
	if r.denied = apply.IsRBACDenied(err); r.denied {
		return r, nil
	} else if r.live == nil {
		return r, err
	}
	req.Live, req.MayEstimate = r.live, true
	if r.preview, r.failure = f.Writer.Preview(ctx, req); errors.Is(r.failure, context.Canceled) {
		return r, r.failure
	}
	return r, nil
}

// addWrites adds the changes to objects. It reads them in batches, so that not all are in memory at once.
func (f *Forecast) addWrites(ctx context.Context, c *Changes, requests []apply.Request) error {
	for batch := range slices.Chunk(requests, 64) {
		readings := make([]reading, len(batch))
		err := f.Writer.InParallel(len(batch), func(i int) (err error) {
			readings[i], err = f.read(ctx, batch[i])
			return err
		})
		if err != nil {
			return err
		}
		for i, req := range batch {
			f.add(c, req, readings[i])
		}
	}
	return nil
}

// add adds the change to one object, if there is any.
func (f *Forecast) add(c *Changes, req apply.Request, r reading) {
	o, ref := req.Object, req.Object.Ref()
	f.skippedDryRun = f.skippedDryRun || r.denied || r.preview.Estimated || apply.IsRBACDenied(r.failure)
	if r.failure == nil && r.preview.Live != nil && !r.preview.Estimated {
		f.noteDryRun(req, dryRun{existed: true})
	}
	var change Change
	switch old, had := f.Before.Object(ref.Key); {
	case r.denied && had:
		change = f.Mask.Describe(ref, old.Object, o.Object, fields.Diff(old.Object, o.Object), f.regenerated(o))
	case r.live == nil:
		change = f.Mask.Describe(ref, nil, o.Object, nil, f.regenerated(o))
	default:
		change = f.describeUpdate(req, r)
		if f.OnlyOwn && (!had || !f.Writer.Owns(r.live)) && ref.GroupKind() != core.KindCRD {
			f.hideLive(&change, req)
		}
	}
	if len(change.Fields) > 0 {
		c.Objects = append(c.Objects, change)
	}
}

// hideLive leaves only what the manifest has in a change. The result of a dry run has live values too.
func (f *Forecast) hideLive(change *Change, req apply.Request) {
	f.hidden = true
	after := f.Writer.Marked(req).Object
	for i, field := range change.Fields {
		if field.Old != nil {
			change.Fields[i].Old = redact.Mask
		}
		change.Fields[i].New = f.Mask.Field(req.Object.Ref(), after, field.Path)
	}
}

// describeUpdate describes a write over a live object.
func (f *Forecast) describeUpdate(req apply.Request, r reading) Change {
	o, ref, live, preview, err := req.Object, req.Object.Ref(), r.live, r.preview, r.failure
	if _, immutable := errors.AsType[apply.ImmutableError](err); immutable {
		_ = f.classify(o, err) // If an estimate has found this, the dry runs of Check will not.
	}
	after := f.Writer.Marked(req)
	changed := fields.Missing(after.Object, live.Object)
	if err == nil && preview.Live != nil && !preview.Recreated {
		live, after, changed = preview.Live, preview.After, preview.Changed
	}
	// A dry run does not remove a field that an earlier manager still owns, and a failed one shows nothing.
	// The removed fields are then found by comparing the manifests.
	if old, had := f.Before.Object(ref.Key); had && (err != nil || preview.Recreated || req.Item.Digest == "") {
		after = after.DeepCopy()
		for _, pointer := range fields.Diff(old.Object, o.Object) {
			_, stays := fields.Get(o.Object, pointer)
			_, exists := fields.Get(live.Object, pointer)
			if exists && !stays && !fields.Within(pointer, changed...) {
				changed = append(changed, pointer)
				fields.Set(after.Object, pointer, nil)
			}
		}
		slices.Sort(changed)
	}
	change := f.Mask.Describe(ref, live.Object, after.Object, changed, f.regenerated(o))
	if preview.Recreated {
		// A recreated StatefulSet adopts the old one's pods, unless its selector changes.
		keepsPods := ref.GroupKind() == core.KindStatefulSet &&
			!slices.ContainsFunc(changed, func(p string) bool { return fields.Within(p, "/spec/selector") })
		change.Verb, change.Restarts = Recreate, change.Restarts || (hasPods(ref) && !keepsPods)
	}
	return change
}

// regenerated returns the pointers at which the second render of an object differs.
func (f *Forecast) regenerated(o manifest.Object) []string {
	same := func(other manifest.Object) bool { return other.Unstructured == o.Unstructured }
	if f.SecondRender == nil || !slices.ContainsFunc(f.Revision.Objects, same) {
		return nil
	}
	if again, stable := f.SecondRender.Object(o.Ref().Key); stable {
		return fields.Diff(o.Object, again.Object)
	}
	return []string{"/metadata/name"}
}

// AddRemovals adds the release's objects that the revision lacks. If the revision is nil, it adds them all.
func (f *Forecast) AddRemovals(ctx context.Context, c *Changes) error {
	items := slices.Clone(f.Writer.Ledger.Inventory)
	for i := range f.Inherited {
		if item := &f.Inherited[i]; f.Writer.Ledger.Item(item.Key, item.Role) == nil {
			items = append(items, item)
		}
	}
	var leaving []*core.Item
	done := map[core.Key]bool{}
	for _, item := range items {
		if item.Role == core.RoleObject && !done[item.Key] && !f.Revision.Has(item.Key) {
			done[item.Key] = true
			leaving = append(leaving, new(*item)) // a copy, because RetainSecrets marks it
		}
	}
	if _, err := f.Writer.RetainSecrets(ctx, leaving, nil, f.Revision); err != nil && !apply.IsRBACDenied(err) {
		return err
	}
	for _, item := range leaving {
		change := Change{Ref: f.Mask.Ref(item.Ref), Verb: Delete, Unmasked: item.Key}
		switch removal, err := f.Writer.Prune(ctx, item, true); {
		case err != nil && !apply.IsRBACDenied(err) && removal == apply.Gone:
			return err
		case err == nil && removal == apply.Gone:
			continue
		case f.Writer.Others != nil && f.Writer.Others.Declares(item.Key):
			change.Verb = Move
		case removal == apply.Kept:
			change.Verb = Keep
		}
		c.Objects = append(c.Objects, change)
	}
	return nil
}
