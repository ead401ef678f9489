package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestAVersionTypedAsANumberIsNamed(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("settings", "{{ .Values.image.tag }}")))
	valuesSecret(h, "image", map[string]string{"values.yaml": "image:\n  tag: 1.10\n"})
	r := h.Release("shop", "valuesFrom: [{kind: Secret, name: image}]")
	r.AwaitReady(1)
	h.WantField("ConfigMap", "settings", "data.value", "1.1") // as with the helm CLI
	r.AwaitEvent("AmbiguousInput", "Secret image", "line 2", "the value is a number", "put it in quotes")

	err := r.TryPatch("source: {helm: {version: 1.10}}")
	if err == nil {
		t.Fatal("a number was taken for the chart's version")
	}
	h.Contains(err.Error(), "spec.source.helm.version", "must be of type string")
}
