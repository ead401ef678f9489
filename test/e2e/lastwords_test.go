package e2e

import (
	"fmt"
	"testing"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestAPodsLastWordsShowNoSecretThatItIsGiven(t *testing.T) {
	const (
		password = "simulated exit" // the sandbox's containers say so as they end
		pod      = "{restartPolicy: %s, containers: [{name: main, image: sandbox/exit-3, envFrom: [{secretRef: {name: login}}]}]}"
		masked   = "exit code 3: [redacted] with code 3"
	)
	h := harness.New(t)
	valuesSecret(h, "login", map[string]string{"password": password, "user": "main"})
	h.Publish("shop", "1.0.0", harness.Templates(
		"{apiVersion: v1, kind: Pod, metadata: {name: shop}, spec: "+fmt.Sprintf(pod, "Always")+"}"))
	h.Publish("hooked", "1.0.0", harness.Templates(
		"{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}, "+
			"spec: {backoffLimit: 0, template: {spec: "+fmt.Sprintf(pod, "Never")+"}}}"))
	shop, hooked := h.Release("shop", "{}"), h.Release("hooked", "{}")
	shop.AwaitReason("Unhealthy", "container main", masked)
	hooked.AwaitReason("HookFailed", "container main", masked)
	hooked.AwaitEvent(v1.EventSyncFailed, masked)
	shown := printed(h, "status", "shop") + printed(h, "status", "hooked") + printed(h, "history", "hooked")
	wantNoneOf(h, shown+shop.Events().String()+hooked.Events().String(), password)
}
