package fluxv2

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestARangeOfSourceControllersGoesDownOnlyWhenAsked(t *testing.T) {
	h := harness.New(t, harness.Private())
	restart(h, "flux-v2")
	name := h.Namespace + "-shop"
	r := helmRelease(h, "shop", "chart: {spec: {version: 1.x}}")
	offer(h, name, shop, "1.5.0")
	r.AwaitReady(1)
	offer(h, name, shop, "1.0.0")
	r.AwaitReason("ArtifactFailed", "has gone down from 1.5.0 to 1.0.0")
	r.Reconcile()
	wantHistory(h, "shop", "1 deployed")
	h.Flux("reconcile", "helmrelease", "shop", "--force")
	r.AwaitReason("UpgradeSucceeded", "shop@1.0.0")
}
