package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestAnOptionalReferenceThatBlinksChangesNothing(t *testing.T) {
	h := harness.New(t, harness.Private())
	h.Publish("shop", "1.0.0", shop()...)
	write := func() { valuesConfigMap(h, "overrides", map[string]string{"values.yaml": "colour: red"}) }
	write()
	r := h.Release("shop", "valuesFrom: [{kind: ConfigMap, name: overrides, optional: true}, {kind: Secret, name: never, optional: true}]")
	r.AwaitReady(1)

	h.Delete("ConfigMap", "overrides")
	r.AwaitReason("ValuesFailed", "ConfigMap overrides was in use and is gone")
	h.Delete("Deployment", "web")
	h.AwaitObject("Deployment", "web")
	write()
	r.AwaitReady(1)

	h.Operator.Kill()
	h.Delete("ConfigMap", "overrides")
	h.Operator.Start()
	r.AwaitReason("ValuesFailed", "ConfigMap overrides was in use and is gone")
	r.Sync()
	r.AwaitReady(2)
	h.WantField("ConfigMap", "settings", "data.value", "blue")

	// One that was not in use holds nothing up.
	r.Patch("values: {colour: green}")
	r.AwaitReady(3)
}

func TestABareReleaseDropsNoValuesOfAHelmRelease(t *testing.T) {
	for name, consent := range map[string]func(*harness.Release){
		"adopt": func(r *harness.Release) { r.Patch("adopt: Unowned") },
		"force": (*harness.Release).Force,
	} {
		t.Run(name, func(t *testing.T) {
			h := harness.New(t)
			h.Publish("shop", "1.0.0", shop()...)
			h.Helm("install", "shop", h.Files(harness.Chart("shop", "1.0.0", shop()...)), "--set", "colour=red,db.host=prod,db.port=1")
			mark := h.Mark()
			r := h.Release("shop", "values: {db: {port: 2}}")
			r.AwaitReason("Refused", "values that would be lost: colour, db.host;")
			wantNoWrites(t, h.Writes(mark).Except("releases", "events"))
			consent(r)
			r.AwaitReady(2)
			h.WantField("ConfigMap", "settings", "data.value", "blue")
		})
	}
}

func TestADuplicateGainsNothingFromLostLedgers(t *testing.T) {
	h := harness.New(t, harness.Private())
	h.Publish("shop", "1.0.0", shop()...)
	const common = "releaseName: shop, source: {helm: {chart: shop}}"
	prod := h.Release("prod", "{values: {colour: red}, "+common+"}")
	prod.AwaitReady(1)
	copied := h.Release("copy", "{values: {colour: green}, "+common+"}")
	copied.AwaitReason("OwnershipConflict")

	// The rightful one is last to act: once by its status, and once with none.
	for _, statusLost := range []bool{false, true} {
		h.Operator.Kill()
		h.In(h.Operator.SystemNamespace).Kubectl("delete", "secrets", "-l", "windvane.dev/ledger")
		prod.Patch("suspend: true")
		if statusLost {
			h.Patch("Release", "prod/status", "status: null", "restore")
			h.Patch("Release", "copy/status", "status: null", "restore")
		}
		h.Operator.Start()
		copied.Sync()
		copied.AwaitReason("OwnershipConflict", "/prod")
		prod.Patch("suspend: false")
		prod.AwaitReady(1)
		h.WantField("ConfigMap", "settings", "data.value", "red")
	}
}
