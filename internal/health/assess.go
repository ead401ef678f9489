// Package health says whether a release's objects are well, and why not.
package health

import (
	"cmp"
	"slices"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/internal/cluster"
	"windvane.dev/windvane/internal/manifest"
	"windvane.dev/windvane/internal/release"
)

// statusKinds lists, for the built-in groups, the kinds whose status says
// anything about health. A CRD's does, but the rollout awaits that in discovery,
// which spares every watch the schemas.
var statusKinds = map[string][]string{
	"":                             {"Pod", "PersistentVolumeClaim", "ReplicationController"},
	"apps":                         {"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"},
	"batch":                        {"Job"},
	"admissionregistration.k8s.io": nil,
	"apiextensions.k8s.io":         nil,
	"apiregistration.k8s.io":       nil,
	"autoscaling":                  nil,
	"coordination.k8s.io":          nil,
	"networking.k8s.io":            nil,
	"policy":                       nil,
	"rbac.authorization.k8s.io":    nil,
	"scheduling.k8s.io":            nil,
	"storage.k8s.io":               nil,
}

// Judge implements [cluster.Judge] with kstatus.
type Judge struct{}

// NeedsStatus is false for kinds that are healthy once they exist.
func (Judge) NeedsStatus(kind schema.GroupKind) bool {
	kinds, builtIn := statusKinds[kind.Group]
	return !builtIn || slices.Contains(kinds, kind.Kind)
}

// Assess follows kstatus, except that a Job must finish and that a Pod can fail.
func (Judge) Assess(object *unstructured.Unstructured) cluster.Health {
	kind := object.GroupVersionKind().GroupKind()
	switch phase := manifest.Text(object.Object, "status", "phase"); {
	case kind == release.KindJob:
		return assessJob(object)
	case kind == release.KindPod && phase == "Succeeded":
		return cluster.Health{State: cluster.Succeeded}
	case kind == release.KindPod && phase == "Failed":
		return cluster.Health{State: cluster.Failed, Message: "failed"}
	case kind.Group == "apps":
		if observed, _, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration"); observed < object.GetGeneration() {
			return cluster.Health{State: cluster.Unobserved, Message: "its controller has not seen it yet"}
		}
	}
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return cluster.Health{State: cluster.Progressing, Message: "its status cannot be read: " + err.Error()}
	case result.Status == status.CurrentStatus:
		return cluster.Health{}
	case result.Status == status.FailedStatus && kind != release.KindPod: // a crashing Pod may yet recover
		return cluster.Health{State: cluster.Failed, Message: result.Message}
	}
	return cluster.Health{State: cluster.Progressing, Message: cmp.Or(result.Message, "not ready")}
}

func assessJob(job *unstructured.Unstructured) cluster.Health {
	if failed := condition(job, "Failed"); failed["status"] == "True" {
		return cluster.Health{State: cluster.Failed, Message: manifest.Text(failed, "reason")}
	}
	if condition(job, "Complete")["status"] == "True" {
		return cluster.Health{State: cluster.Succeeded}
	}
	if manifest.Map(job.Object, "spec")["suspend"] == true {
		return cluster.Health{}
	}
	return cluster.Health{State: cluster.Progressing, Message: "not finished"}
}

// condition returns one of an object's conditions, or nil.
func condition(object *unstructured.Unstructured, kind string) map[string]any {
	for _, c := range manifest.Maps(object.Object, "status", "conditions") {
		if c["type"] == kind {
			return c
		}
	}
	return nil
}
