package apply

import (
	"windvane.dev/windvane/internal/cluster"
	"windvane.dev/windvane/internal/release"
)

// Within refuses an object, or a lookup, that a confined release must not reach.
// A kind that is not served passes, since nothing can be done with it.
func Within(intent *release.Intent, apis *cluster.APIs, key release.Key) error {
	namespaced, known := apis.Namespaced(key.GroupKind())
	switch own := intent.Release.Namespace; {
	case !intent.Access.Confined:
	case known && !namespaced && !intent.Access.ClusterObjects:
		return release.Problemf(release.ReasonRefused, "is in no namespace, and this release is confined to the namespace %s; "+
			"turn it off in the values, or ask for allowClusterObjects", own)
	case (namespaced || !known) && key.Namespace != "" && key.Namespace != own:
		return release.Problemf(release.ReasonRefused, "is in the namespace %s, and this release is confined to %s", key.Namespace, own)
	}
	return nil
}

func (w *Writer) within(key release.Key) error { return Within(w.Intent, w.Client.APIs(), key) }
