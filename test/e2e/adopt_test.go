package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestUnownedObjectsAreAdoptedOnlyWhenAllowed(t *testing.T) {
	h := harness.New(t)
	objects := []string{harness.ConfigMap("settings", "a") + "  old: x\n", harness.Deployment("web", "sandbox/ok")}
	for _, object := range objects {
		h.Apply(object)
	}
	h.AwaitField("Deployment", "web", "status.readyReplicas", "1")
	identity := func() string { return healUID(h, "ConfigMap", "settings") + healUID(h, "Deployment", "web") }
	before, pods := identity(), h.Track("Pod")
	h.Publish("shop", "1.0.0", harness.Templates(objects...))
	mark := h.Mark()
	r := h.Release("shop", "")
	r.AwaitReason("OwnershipConflict", "ConfigMap/settings", "Deployment/web", "belongs to no release", "adopt: Unowned")
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))

	r.Patch("adopt: Unowned")
	r.AwaitReady(1)
	wantEqual(t, "UIDs", identity(), before)
	wantEqual(t, "pods", len(pods.Created()), 1)

	// The earlier manager applied the same value, which must not keep the key alive.
	h.Publish("shop", "2.0.0", harness.Templates(harness.ConfigMap("settings", "a"), objects[1]))
	r.AwaitReady(2)
	h.WantField("ConfigMap", "settings", "data", `{"value":"a"}`)
	healNoDrift(h, r)
}

func TestContestedObjectMovesOnlyOnPurpose(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Values("moved: true"), harness.Templates(
		harness.ConfigMap("{{ .Release.Name }}", "a"), harness.ConfigMap("stays", "{{ .Release.Name }}"),
		"{{ if .Values.moved }}\n"+harness.ConfigMap("moved", "{{ .Release.Name }}")+"{{ end }}"))
	first := h.Release("first", "source: {helm: {chart: shop}}")
	first.AwaitReady(1)
	maps := h.Track("ConfigMap")
	second := h.Release("second", "{source: {helm: {chart: shop}}, adopt: Unowned}")
	second.AwaitReason("OwnershipConflict", "ConfigMap/moved: belongs to", "first", "adopt: Always")

	second.Patch("adopt: Always")
	second.AwaitReady(1)
	first.AwaitCondition(v1.ConditionDrifted, metav1.ConditionTrue, "ConfigMap/moved: belongs to", "second")
	first.Delete()
	first.AwaitGone()
	h.AwaitGone("ConfigMap", "first")

	// The same, where the loser upgrades to a chart without the object.
	h.Publish("heir", "1.0.0", harness.Templates(harness.ConfigMap("moved", "heir")))
	h.Release("heir", "adopt: Always").AwaitReady(1)
	second.Patch("values: {moved: false}")
	second.AwaitReady(2)
	second.AwaitCondition(v1.ConditionDrifted, metav1.ConditionFalse)
	wantEqual(t, "values of the moved object", maps.Values("moved", "data.value"), []string{"first", "second", "heir"})
	wantEqual(t, "values of the other", maps.Values("stays", "data.value"), []string{"first", "second"})
	wantEqual(t, "lives", len(maps.UIDs("moved"))+len(maps.UIDs("stays")), 2)
	h.WantField("ConfigMap", "moved", "data.value", "heir")
}

func TestHelmReleaseOfAnotherChartIsNotTakenOver(t *testing.T) {
	h := harness.New(t)
	h.Helm("install", "shop", h.Files(harness.Chart("other", "1.0.0", harness.Templates(harness.ConfigMap("settings", "a")))))
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("settings", "b")))
	mark := h.Mark()
	r := h.Release("shop", "")
	r.AwaitReason("OwnershipConflict", "is of the chart other")
	r.Delete()
	r.AwaitGone()
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))
}
