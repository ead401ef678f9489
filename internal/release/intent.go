package release

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Owner is the resource that declares a release. It has no UID, so a resource
// that is restored from a backup still owns what it owned.
type Owner struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// GroupKind returns the owner's kind.
func (o Owner) GroupKind() schema.GroupKind { return schema.GroupKind{Group: o.Group, Kind: o.Kind} }

func (o Owner) String() string {
	if o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// Identity names a Helm release within a cluster.
type Identity struct {
	Name             string `json:"name"`
	Namespace        string `json:"namespace"`
	StorageNamespace string `json:"storageNamespace"`
}

func (id Identity) String() string { return id.Namespace + "/" + id.Name }

// Intent is all that the engine knows of a resource. Defaults are already filled in.
type Intent struct {
	Owner      Owner
	UID        types.UID
	Generation int64
	// Deleted is when the owner was deleted; zero while it lives.
	Deleted time.Time
	// Finalizer holds the owner until its release is uninstalled.
	Finalizer string

	Release Identity
	Access  Access
	Source  Source
	Values  Values
	Patches []Patch
	Health  []HealthRule
	Drift   Drift
	// Marks go on the top-level metadata of each object as it is applied, and
	// never into the stored manifest.
	Marks     Marks
	DependsOn []Dependency
	Policy    Policy
	Steering  Steering
}

// Access says which cluster a release goes to, and as whom.
type Access struct {
	// ServiceAccount is in the owner's namespace. Empty means the operator's own rights.
	ServiceAccount string
	// KubeConfig selects a remote cluster. ServiceAccount then only reads the references.
	KubeConfig *SecretKey
}

// SecretKey is one key of a Secret in the owner's namespace.
type SecretKey struct {
	Name string
	// Key may be empty, for the usual keys.
	Key string
}

// Values are the user's values. They are merged over the source's values files
// in the order From, Inline, Unset.
type Values struct {
	From []ValuesRef
	// Inline is a JSON or YAML document.
	Inline []byte
	// Unset lists paths, spelled as for helm --set, whose defaults are removed.
	Unset []string
}

// ValuesRef takes values from one key of a Secret or ConfigMap in the owner's namespace.
type ValuesRef struct {
	Kind string
	Name string
	Key  string
	// Path is where the value goes, spelled as for helm --set. Without it the
	// key holds a values document.
	Path string
	// AsYAML parses the value that goes to Path. Otherwise it is a verbatim string.
	AsYAML   bool
	Optional bool
}

// Patch changes rendered objects, as a Kustomize patch does.
type Patch struct {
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

// Marks are labels and annotations that a dialect puts on every object.
type Marks struct {
	Labels      map[string]string
	Annotations map[string]string
}

// Dependency is an object that must be ready before a new revision begins.
type Dependency struct {
	Owner
	Version string
}
