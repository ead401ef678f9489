package chartapi

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestAnOutputThatDependsOnASecretIsWithheld(t *testing.T) {
	h := harness.New(t)
	h.Secret("db", map[string][]byte{"pin": []byte("q7")})
	h.Publish("shop", "1.0.0", harness.Templates(`
		apiVersion: v1
		kind: ConfigMap
		metadata: {name: settings}
		data:
		  colour: green
		  pin: {{ (lookup "v1" "Secret" .Release.Namespace "db").data.pin | b64dec | upper }}`))
	a := serve(h, "Shop", `
		outputs:
		  colour: objects[0].data.colour
		  pin: objects[0].data.pin.size()`)
	a.put("main", "{}")
	h.AwaitField("Shop", "main", "status.outputs.colour", "green")
	h.WantField("Shop", "main", "status.outputs.pin", "")
	h.Contains(h.Field("Shop", "main", `status.conditions[?(@.type=="OutputsReady")].message`), "outputs.pin: its result holds a secret")
}
