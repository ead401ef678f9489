//go:build corpus

package corpus

import (
	"slices"
	"time"

	helm "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// leaveAlone restarts every workload and lets the release idle for a minute. The operator must take
// none of it for drift, and write nothing but status. It returns the number of workloads.
func (tr *trial) leaveAlone(r *harness.Release, record *helm.Release) (restarted int) {
	h := tr.h
	objects := h.Parse(record.Manifest)
	since := h.Mark()
	for _, object := range objects {
		if slices.Contains([]string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"}, kindOf(object)) {
			h.In(tr.namespaceOf(object)).Kubectl("rollout", "restart", object.GetKind()+"/"+object.GetName())
			restarted++
		}
	}
	<-time.After(time.Minute)
	r.AwaitReady(1)

	writes := h.Cluster.Requests(h.T, h.Operator.User, since).Except("releases/status", "events").Where(func(request harness.Request) bool {
		// Objects outside the namespace are known by name, which no other chart in this cluster uses.
		named := func(object *unstructured.Unstructured) bool {
			return object.GetName() == request.Name && (request.Namespace == "" || request.Namespace == object.GetNamespace())
		}
		return request.IsWrite() && (request.Namespace == h.Namespace || tr.isLedger(request.Name) || slices.ContainsFunc(objects, named))
	})
	if len(writes) > 0 {
		h.T.Errorf("restarting and idling caused writes:\n%s", writes)
	}
	events := r.Events()
	if drift := append(events.With(v1.EventDriftDetected), events.With(v1.EventDriftHealed)...); len(drift) > 0 {
		h.T.Errorf("restarting and idling looked like drift:\n%s", drift)
	}
	return restarted
}
