package commands

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

const pinField = `metadata.annotations.windvane\.dev/rollback-to`

func TestARefusedRollbackLeavesNoPin(t *testing.T) {
	// The shared operator's ledgers can be read beforehand. A private one's are elsewhere, so it has to be asked.
	for refusal, options := range map[string][]harness.Option{
		"did not write or confirm":                 nil,
		"refuses the rollback, and no pin is left": {harness.Private()},
	} {
		t.Run(refusal, func(t *testing.T) {
			h := harness.New(t, options...)
			h.Publish("shop", "1.0.0", harness.Values("{v: a, image: sandbox/ok}"), harness.Templates(
				harness.ConfigMap("settings", "{{ .Values.v }}"), harness.Deployment("web", "{{ .Values.image }}")))
			h.Helm("install", "shop", "shop", "--repo", h.Repo.URL, "--set", "v=old")
			h.Helm("upgrade", "shop", "shop", "--repo", h.Repo.URL, "--reset-values")
			r := h.Release("shop", "")
			r.AwaitReady(2)

			wantFailure(h, refusal, "rollback", "shop", "1", "--wait=false")
			h.WantField("Release", "shop", pinField, "")
			wantFailure(h, "there is no such record", "rollback", "shop", "9")
			h.WantField("Release", "shop", pinField, "")

			r.Patch("values: {image: sandbox/crash}")
			r.AwaitReason("Unhealthy")
			r.Patch("values: {image: sandbox/ok, v: b}")
			r.AwaitReady(4)
			for revision, want := range map[string]bool{"2": false, "3": true} {
				out, err := h.Command(t.Context(), "windvane", "rollback", "shop", revision, "--wait=false").CombinedOutput()
				if warned := strings.Contains(string(out), "never was healthy"); err != nil || warned != want {
					t.Errorf("revision %s: %v\n%s", revision, err, out)
				}
				h.WantField("Release", "shop", pinField, revision)
			}
		})
	}
}
