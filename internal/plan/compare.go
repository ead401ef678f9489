package plan

import (
	"slices"

	"windvane.dev/windvane/internal/fields"
	"windvane.dev/windvane/internal/manifest"
	"windvane.dev/windvane/internal/release"
)

// Confirms says whether a stored revision is what two fresh renders say it
// should be, apart from the fields in which those two differ.
func Confirms(stored, first, second *manifest.Revision) bool {
	return confirms(stored.Objects, first.Objects, second.Objects) &&
		confirms(hookObjects(stored), hookObjects(first), hookObjects(second))
}

func hookObjects(r *manifest.Revision) []manifest.Object {
	objects := make([]manifest.Object, len(r.Hooks))
	for i, h := range r.Hooks {
		objects[i] = h.Object
	}
	return objects
}

// confirms pairs objects by content and not by name, which may be random, or by
// position, which differs between versions of Helm.
func confirms(stored, first, second []manifest.Object) bool {
	if len(stored) != len(first) || len(first) != len(second) {
		return false
	}
	unpaired := slices.Clone(stored)
	for i, want := range first {
		unstable := fields.Diff(want.Object, second[i].Object)
		at := slices.IndexFunc(unpaired, func(candidate manifest.Object) bool {
			return candidate.GetKind() == want.GetKind() &&
				(candidate.GetName() == want.GetName() || slices.Contains(unstable, "/metadata/name")) &&
				!slices.ContainsFunc(fields.Diff(want.Object, candidate.Object), func(pointer string) bool {
					return !fields.Within(pointer, unstable...)
				})
		})
		if at < 0 {
			return false
		}
		unpaired = slices.Delete(unpaired, at, at+1)
	}
	return true
}

// SameObjects says whether a stored revision has the set of objects that fresh
// renders have. An object with a random name counts only by its kind.
func SameObjects(stored, first, second *manifest.Revision) bool {
	count := map[release.Key]int{}
	for _, o := range stored.Objects {
		count[release.Key{Group: o.Ref().Group, Kind: o.GetKind()}]++
	}
	for _, o := range first.Objects {
		count[release.Key{Group: o.Ref().Group, Kind: o.GetKind()}]--
		_, stable := second.Object(o.Ref().Key)
		if _, had := stored.Object(o.Ref().Key); stable && !had {
			return false
		}
	}
	for _, n := range count {
		if n != 0 {
			return false
		}
	}
	return true
}
