package release

// Patch is one change to rendered objects. Its JSON form decides upgrades, so it
// is a stored format: a new field must be left out when it is empty.
type Patch struct {
	// Patch and Target are as in Kustomize.
	Patch  string    `json:"patch"`
	Target *Selector `json:"target,omitempty"`
}

// Selector picks objects, as a Kustomize target does.
type Selector struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Name               string `json:"name,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}
