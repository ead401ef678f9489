package release

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is a Kubernetes resource, typed or not.
type Object interface {
	metav1.Object
	runtime.Object
}

// Dialect is a kind of resource that can mean "install this". It only
// translates: it does no I/O and holds no release logic. Whatever a kind needs
// the engine to do differently is data in the Intent.
type Dialect interface {
	// Kind is the resource's kind. It must have a status subresource.
	Kind() schema.GroupVersionKind
	// New returns an empty resource.
	New() Object
	// Intent translates a resource. With an error, the Intent must still be
	// enough to report on the release and to uninstall it. The engine is woken
	// only by changes that alter the result.
	Intent(resource Object) (Intent, error)
	// WriteStatus puts a report into the resource's status.
	WriteStatus(resource Object, report Report)
	// ReadStatus returns what the resource's status says.
	ReadStatus(resource Object) Report
}

// NewIntent fills in what every dialect reads in the same way: the owner and its steering.
func NewIntent(kind schema.GroupKind, resource Object) (Intent, error) {
	steering, err := ParseSteering(resource.GetAnnotations())
	intent := Intent{
		Owner:      OwnerOf(kind, resource),
		UID:        resource.GetUID(),
		Generation: resource.GetGeneration(),
		Steering:   steering,
	}
	if deleted := resource.GetDeletionTimestamp(); deleted != nil {
		intent.Deleted = deleted.Time
	}
	return intent, err
}

// OwnerOf names a resource of the given kind.
func OwnerOf(kind schema.GroupKind, resource metav1.Object) Owner {
	return Owner{Group: kind.Group, Kind: kind.Kind, Namespace: resource.GetNamespace(), Name: resource.GetName()}
}
