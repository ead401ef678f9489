package release

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Marks go on the top-level metadata of each object and hook as it is applied,
// and never into the stored manifest. A change to them makes no revision.
type Marks struct {
	Labels      map[string]string
	Annotations map[string]string
	// OnCRDs puts the labels on the files of crds folders too.
	OnCRDs bool

	// Reference goes on Helm's records and on each object that can have it: one
	// that the chart does not keep, in the owner's namespace if the owner has one.
	// It replaces a controller reference that the chart declares.
	Reference *metav1.OwnerReference
	// Unreferenced are the annotations of the objects that cannot have it.
	Unreferenced map[string]string
}

// Succession says how a Helm release that exists already is met.
type Succession struct {
	// ByObjects confirms a record by its objects alone, for tools that let the
	// chart version, the values and the hooks in it go stale.
	ByObjects bool
	// Strict refuses to upgrade a release that is not confirmed, until it is forced.
	Strict bool
	// Leftovers are taken out of a manifest that someone else stored.
	Leftovers Leftovers

	// Claimed says that the resource's status shows it to have had the release, so
	// that deleting it uninstalls even if there never was a ledger.
	Claimed bool
	// Failed says that the resource's present spec has been tried and given up.
	// What runs is then left as it is, until the inputs change or someone syncs.
	Failed *Problem
	// Annotation is the key of one of Marks.Annotations. If a live object has
	// another value for it, the release is someone else's.
	Annotation string

	// Missing refuses the first install: the release is known to exist, without Helm's records.
	Missing *Problem
	// Elsewhere are searched before the first install, which a find refuses.
	Elsewhere []Search
}

// Leftovers are the marks that other tools wrote into their stored manifests.
type Leftovers struct {
	Labels, Annotations []string
	// OwnerGroups are the API groups of owner references.
	OwnerGroups []string
}

// Search looks for the Secrets or ConfigMaps in which another tool keeps a release.
// One that is not allowed finds nothing.
type Search struct {
	Kind, Namespace, Selector string
	Found                     *Problem
}
