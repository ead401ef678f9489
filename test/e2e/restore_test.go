package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/harness"
)

func TestEtcdIsRestoredUnderARunningOperator(t *testing.T) {
	h := harness.New(t, harness.PrivateCluster())
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("{{ .Release.Name }}", "{{ .Values.colour }}")))
	release := func(name string) *harness.Release {
		r := h.Release(name, "{source: {helm: {chart: shop}}, values: {colour: red}}")
		r.AwaitReady(1)
		return r
	}
	changed, deleted := release("changed"), release("deleted")
	snapshot, err := h.Cluster.Snapshot()
	h.Must(err)

	// So many writes that versions do not catch up by themselves.
	filler := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "filler"}}
	h.Create(filler)
	for i := range 500 {
		filler.Data = map[string]string{"count": fmt.Sprint(i)}
		h.Must(h.Client.Update(t.Context(), filler))
	}
	changed.Patch("values: {colour: undone}")
	changed.AwaitReady(2)
	release("added")
	deleted.Delete()
	deleted.AwaitGone()

	h.Must(h.Cluster.Restore(t.Context(), snapshot))
	wantEqual(t, "the filler is gone", h.Get("ConfigMap", "filler") == nil, true)
	colours := h.Track("ConfigMap")
	for _, r := range []*harness.Release{changed, deleted} {
		r.Sync()
		r.AwaitReady(1)
		h.Delete("ConfigMap", r.Name)
		h.AwaitField("ConfigMap", r.Name, "data.value", "red")
		r.Patch("values: {colour: blue}")
		r.AwaitReady(2)
		r.AwaitHistory("1 superseded, 2 deployed")
		h.Patch("ConfigMap", r.Name, "data: {value: edited}", "kubectl-edit")
		h.AwaitField("ConfigMap", r.Name, "data.value", "blue")
		wantEqual(t, "colours", colours.Values(r.Name, "data.value"), []string{"red", "blue", "edited", "blue"})
	}
	wantEqual(t, "objects of the release that the restore removed", len(colours.UIDs("added")), 0)
}
