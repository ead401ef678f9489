package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	helm "helm.sh/helm/v4/pkg/release/v1"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/limits"
)

// Revision is all the objects of one revision, each in its namespace.
type Revision struct {
	// CRDs come from the chart's crds folders. A record does not keep them.
	CRDs    []Object
	Objects []Object
	Hooks   []Hook
	// Defined are the kinds that the CRDs among all of those define.
	Defined Definitions

	// positions indexes Objects. It is nil until one is looked up.
	positions atomic.Pointer[map[core.Key]int]
}

// Rendered is a revision as text.
type Rendered struct {
	CRDs     []core.File
	Manifest string
	Hooks    []*helm.Hook
}

// Read parses a revision.
func Read(text Rendered, namespace string, served Scopes) (*Revision, error) {
	r := &Revision{}
	var err error
	if r.Objects, err = Parse(text.Manifest, "the manifest"); err != nil {
		return nil, err
	}
	slices.SortStableFunc(r.Objects, func(a, b Object) int { return cmp.Compare(a.Wave, b.Wave) })
	salt := saltOf(text.Manifest)
	for i := range r.Objects {
		r.Objects[i].salt = salt
	}
	for _, file := range text.CRDs {
		objects, err := Parse(string(file.Data), file.Name)
		if err != nil {
			return nil, err
		}
		r.CRDs = append(r.CRDs, objects...)
	}
	var hookObjects []Object
	for _, hook := range text.Hooks {
		objects, err := Parse(hook.Manifest, hook.Path)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			r.Hooks = append(r.Hooks, Hook{o, hook})
		}
		hookObjects = append(hookObjects, objects...)
	}
	r.Defined = Defined(r.CRDs, hookObjects, r.Objects)
	for _, objects := range [][]Object{r.CRDs, r.Objects, hookObjects} {
		Place(objects, namespace, served, r.Defined)
	}
	numberLostPorts(slices.Concat(r.Objects, hookObjects))
	// Subcharts may ship the same CRD. As in Helm, the first one counts.
	seen := map[core.Key]bool{}
	r.CRDs = slices.DeleteFunc(r.CRDs, func(o Object) bool {
		again := seen[o.Ref().Key]
		seen[o.Ref().Key] = true
		return again
	})
	return r, nil
}

// Within refuses a revision with too many objects, or with one that is nested too deeply.
func (r *Revision) Within(l limits.Set) error {
	all := slices.Concat(r.CRDs, r.Objects, r.HookObjects())
	if err := l.Check(limits.Objects, int64(len(all))); err != nil {
		return invalid("the rendered output", err)
	}
	for _, o := range all {
		if err := l.CheckNesting(o.Object); err != nil {
			return invalid(o.Source, fmt.Errorf("%s/%s: %w", o.GetKind(), o.GetName(), err))
		}
	}
	return nil
}

// HookObjects returns the objects of the hooks.
func (r *Revision) HookObjects() []Object {
	objects := make([]Object, len(r.Hooks))
	for i, h := range r.Hooks {
		objects[i] = h.Object
	}
	return objects
}

// Strip removes the labels, annotations and owner references of other tools from the objects and hooks.
func (r *Revision) Strip(foreignMarks core.ForeignMarks) {
	for _, o := range slices.Concat(r.Objects, r.HookObjects()) {
		metadata := Map(o.Object, "metadata")
		for field, keys := range map[string][]string{"labels": foreignMarks.Labels,
			"annotations": foreignMarks.Annotations} {
			entries := Map(metadata, field)
			for _, key := range keys {
				delete(entries, key)
				if len(entries) == 0 {
					delete(metadata, field)
				}
			}
		}
		if len(foreignMarks.OwnerGroups) == 0 {
			continue
		}
		if owners := core.Owners(o.GetOwnerReferences(), nil, foreignMarks); len(owners) > 0 {
			o.SetOwnerReferences(owners)
		} else {
			delete(metadata, "ownerReferences")
		}
	}
}

// HooksFor returns the hooks of one event, in the order in which Helm runs them.
func (r *Revision) HooksFor(event core.HookEvent) []Hook {
	var hooks []Hook
	for _, h := range r.Hooks {
		if slices.Contains(h.Helm.Events, helm.HookEvent(event)) {
			hooks = append(hooks, h)
		}
	}
	slices.SortStableFunc(hooks, func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.Helm.Weight, b.Helm.Weight), cmp.Compare(a.Helm.Name, b.Helm.Name))
	})
	return hooks
}

// Object returns the object with the given key, if the revision has it. A nil revision has none.
func (r *Revision) Object(key core.Key) (Object, bool) {
	if r == nil {
		return Object{}, false
	}
	positions := r.positions.Load()
	if positions == nil {
		positions = &map[core.Key]int{}
		for i, o := range slices.Backward(r.Objects) {
			(*positions)[o.Ref().Key] = i
		}
		r.positions.Store(positions)
	}
	if i, found := (*positions)[key]; found {
		return r.Objects[i], true
	}
	return Object{}, false
}

// Rename is the only way to change the name of one of the revision's objects.
func (r *Revision) Rename(o Object, name string) {
	o.SetName(name)
	r.positions.Store(nil)
}

// Has reports whether the revision has an object, a CRD or a hook with the key. A nil revision has none.
func (r *Revision) Has(key core.Key) bool {
	is := func(o Object) bool { return o.Ref().Key == key }
	_, found := r.Find(key)
	return found || (r != nil && slices.ContainsFunc(r.CRDs, is))
}

// HooksIn returns the hooks that run in a phase of an action, in order.
func (r *Revision) HooksIn(action core.Action, phase core.Phase, tests core.Test) []Hook {
	return slices.DeleteFunc(r.HooksFor(core.EventOf(action, phase)), func(h Hook) bool {
		name := h.Helm.Name
		excluded := slices.Contains(tests.Except, name) || (len(tests.Only) > 0 && !slices.Contains(tests.Only, name))
		return phase == core.PhaseTest && excluded
	})
}

// Find returns an object of the templates, whether or not it is a hook. A nil revision has none.
func (r *Revision) Find(key core.Key) (Object, bool) {
	if o, found := r.Object(key); found || r == nil {
		return o, found
	}
	hook, found := r.Hook(key)
	return hook.Object, found
}

// Hook returns the hook with the given key, if the revision has it.
func (r *Revision) Hook(key core.Key) (Hook, bool) {
	for _, h := range r.Hooks {
		if h.Ref().Key == key {
			return h, true
		}
	}
	return Hook{}, false
}

// Keys returns the set of the objects that are not hooks.
func (r *Revision) Keys() map[core.Key]bool {
	keys := make(map[core.Key]bool, len(r.Objects))
	for _, o := range r.Objects {
		keys[o.Ref().Key] = true
	}
	return keys
}

// IsChart says whether templates made the objects.
func (r *Revision) IsChart() bool {
	return slices.ContainsFunc(r.Objects, func(o Object) bool { return strings.Contains(o.Source, "/templates/") })
}

// HasVolumes reports whether any object or hook is a PersistentVolume or a claim, or has volumeClaimTemplates.
func (r *Revision) HasVolumes() bool {
	return slices.ContainsFunc(slices.Concat(r.Objects, r.HookObjects()), func(o Object) bool {
		kind := o.Ref().GroupKind()
		return kind == core.KindClaim || kind == core.KindVolume ||
			len(Maps(o.Object, "spec", "volumeClaimTemplates")) > 0
	})
}
