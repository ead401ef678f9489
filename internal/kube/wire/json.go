package wire

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// objectDecoder reads a single object with one call of Unmarshal. The dynamic client's decoder first scans it for its
// kind, twice, and so takes 2.5 times as long. That one is still needed for lists and for statuses.
type objectDecoder struct{ runtime.Serializer }

func (s objectDecoder) Decode(
	data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	target, single := into.(*unstructured.Unstructured)
	if into == nil {
		target, single = &unstructured.Unstructured{}, true
	}
	var object unstructured.Unstructured
	if single && json.Unmarshal(data, &object.Object) == nil {
		if kind := object.GroupVersionKind(); kind.Kind != "" && kind.Version != "" && kind.Kind != "Status" {
			*target = object
			return target, &kind, nil
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}
