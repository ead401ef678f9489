package e2e

import (
	"fmt"
	"strings"
	"testing"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// apisWithBeta is a CRD that also has v1beta1.
func apisWithBeta(h *harness.H, kind string, served bool) string {
	return h.CRD(kind) + fmt.Sprintf("    - {name: v1beta1, served: %t, storage: false, "+
		"schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}\n", served)
}

func TestRemovedAPIsBlockNothing(t *testing.T) {
	h := harness.New(t)
	widget := "Widget." + h.Group
	h.Apply(apisWithBeta(h, "Widget", true))
	h.Apply(h.CRD("Gadget"))
	h.Publish("shop", "1.0.0", harness.Templates(h.Custom("Gadget", "{{ .Release.Name }}", "{}"),
		strings.Replace(h.Custom("Widget", "{{ .Release.Name }}", "{size: 1, old: x}"), "/v1", "/v1beta1", 1)))
	const pinned = "source: {helm: {chart: shop, version: %s}}"
	upgraded, removed := h.Release("upgraded", fmt.Sprintf(pinned, "1.0.0")), h.Release("removed", fmt.Sprintf(pinned, "1.0.0"))
	upgraded.AwaitReady(1)
	removed.AwaitReady(1)
	uid := healUID(h, widget, "upgraded")

	h.Apply(h.CRD("Widget"))
	h.Delete("CustomResourceDefinition", h.CRDName("Gadget"))
	h.AwaitGone("CustomResourceDefinition", h.CRDName("Gadget"))
	h.Eventually("v1beta1 to go", func() bool {
		_, err := h.Cluster.Discovery.ServerResourcesForGroupVersion(h.Group + "/v1beta1")
		return err != nil
	})
	h.Publish("shop", "2.0.0", harness.Templates(h.Custom("Widget", "{{ .Release.Name }}", "{size: 2}")))
	upgraded.Patch(fmt.Sprintf(pinned, "2.0.0"))
	upgraded.AwaitReady(2)
	h.WantField(widget, "upgraded", "metadata.uid", uid)
	h.WantField(widget, "upgraded", "spec", `{"size":2}`)
	healIdle(h, upgraded)

	removed.Delete()
	removed.AwaitEvent(v1.EventUninstalled)
	removed.AwaitGone()
	h.AwaitGone(widget, "removed")
}

func TestOnlyAnAPIThatTheChartAsksAboutCausesAnUpgrade(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("settings", "{{ .Values.v }}"), `
		{{- $old := lookup "v1" "Secret" .Release.Namespace "password" }}
		apiVersion: v1
		kind: Secret
		metadata: {name: password}
		data:
		  value: {{ if $old }}{{ $old.data.value }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}`,
		`{{ if .Capabilities.APIVersions.Has "`+h.Group+`/v1/Monitor" }}`+"\n"+h.Custom("Monitor", "shop", "{}")+"{{ end }}"))
	secrets := h.Track("Secret")
	r := h.Release("shop", "values: {v: a}")
	r.AwaitReady(1)
	r.Patch("values: {v: b}")
	r.AwaitReady(2)

	// Another release's install shows that the operator knows the unrelated kind.
	h.Apply(h.CRD("Unrelated"))
	h.Publish("witness", "1.0.0", harness.Templates(h.Custom("Unrelated", "u", "{}")))
	h.Release("witness", "").AwaitReady(1)
	healIdle(h, r)
	r.AwaitReady(2)

	h.Apply(h.CRD("Monitor"))
	r.AwaitReady(3)
	h.AwaitObject("Monitor."+h.Group, "shop")
	healIdle(h, r)
	wantEqual(t, "history", r.History().String(), "1 superseded, 2 superseded, 3 deployed")
	wantEqual(t, "passwords", len(secrets.Values("password", "data.value")), 1)
}

func TestCRDChangeThatStrandsObjectsIsRefused(t *testing.T) {
	h := harness.New(t)
	const size, colour, unused = "size: {type: integer}", "colour: {type: string}", "unused: {type: string}"
	crd := func(properties ...string) string {
		return driftCRD(h, "Widget", "{"+strings.Join(properties, ", ")+"}")
	}
	version := 0
	publish := func(crd string) {
		version++
		h.Publish("shop", fmt.Sprintf("%d.0.0", version), harness.Files{"crds/widget.yaml": crd}, harness.Templates(harness.ConfigMap("settings", "{{ .Chart.Version }}")))
	}
	publish(crd(size, colour, unused))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	h.Apply(h.Custom("Widget", "theirs", "{size: 1, colour: red}"))

	mark := h.Mark()
	for _, row := range []struct{ crd, told string }{
		{crd(size, unused), "theirs (/spec/colour)"},
		{crd("size: {type: string}", colour), "theirs (/spec/size)"},
		{strings.Replace(crd(size, colour), "served: true", "served: false", 1), "theirs (no version would be served)"},
		{strings.Replace(crd(size, colour), "name: v1\n", "name: v2\n", 1), "storedVersions"},
	} {
		publish(row.crd)
		r.Sync()
		r.AwaitReason("Refused", h.CRDName("Widget"), row.told)
	}
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))
	wantNoWrites(t, h.In("").Writes(mark).Where(func(q harness.Request) bool { return q.Name == h.CRDName("Widget") }))

	publish(crd(size, colour, "added: {type: string}"))
	r.AwaitReady(2)
	h.WantField("Widget."+h.Group, "theirs", "spec", `{"colour":"red","size":1}`)
	h.WantField("CustomResourceDefinition", h.CRDName("Widget"), "spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.added.type", "string")
}
