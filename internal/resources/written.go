package resources

import (
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"windvane.dev/windvane/internal/release"
)

// Written is a resource as a controller's last write left it, so that no pass acts on an older view.
type Written struct{ last release.Object }

// Note takes the response to a write, and returns it.
func (w *Written) Note(written release.Object) release.Object {
	w.last = written
	return written
}

// Or returns what was written until the cache has caught up, and then what that has.
func (w *Written) Or(cached release.Object) release.Object {
	if w.last != nil {
		if order, err := resourceversion.CompareResourceVersion(w.last.GetResourceVersion(), cached.GetResourceVersion()); err == nil && order > 0 {
			return w.last
		}
		w.last = nil
	}
	return cached
}
