package e2e

import (
	"testing"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestAValueThatTheChartDropsGoesThoughAControllerAddedToIt(t *testing.T) {
	h := harness.New(t)
	chart := func(pod, container string) harness.Files {
		return harness.Templates("{apiVersion: v1, kind: PodTemplate, metadata: {name: web}, " +
			"template: {spec: {" + pod + "containers: [{" + container + "name: main, image: app}]}}}")
	}
	h.Publish("shop", "1.0.0", chart("nodeSelector: {pool: old}, tolerations: [], ", "args: [--debug], "))
	r := h.Release("shop", "source: {helm: {version: 1.0.0}}")
	r.AwaitReady(1)
	h.Patch("PodTemplate", "web", "[{op: add, path: /template/spec/nodeSelector/zone, value: a}, "+
		"{op: add, path: /template/spec/containers/0/args/-, value: --tuned}, "+
		"{op: add, path: /template/spec/containers/0/command, value: [wrap]}, "+
		"{op: add, path: /template/spec/tolerations, value: [{key: spot}]}]", "tuner")
	healNoDrift(h, r)

	h.Publish("shop", "2.0.0", chart("", ""))
	r.Patch("{approval: Manual, source: {helm: {version: 2.0.0}}}")
	r.AwaitReason("AwaitingApproval")
	preview, _ := h.Try("windvane", "diff", "shop", "--system-namespace", h.Operator.SystemNamespace) // changes make it exit with 1
	h.Contains(preview, "nodeSelector", "--debug")
	r.Patch("approval: null")
	r.AwaitReady(2)
	h.WantField("PodTemplate", "web", "template.spec.nodeSelector", "")
	h.WantField("PodTemplate", "web", "template.spec.containers[0].args", "")
	// The chart had no part in these.
	h.WantField("PodTemplate", "web", "template.spec.containers[0].command[*]", "wrap")
	h.WantField("PodTemplate", "web", "template.spec.tolerations[*].key", "spot")
	healNoDrift(h, r)
}

func TestATakeoverTellsWhatTheChartDroppedFromWhatAControllerAdded(t *testing.T) {
	h := harness.New(t)
	chart := func(selector string) harness.Files {
		return harness.Templates("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: " + selector + ", ports: [{port: 80}]}}")
	}
	h.Helm("install", "shop", h.Publish("shop", "1.0.0", chart("{app: web, tier: front}")).URL)
	h.Patch("Service", "web", "spec: {selector: {hash: abc}}", "rollouts-controller")
	h.Publish("shop", "2.0.0", chart("{app: web}"))
	h.Release("shop", "").AwaitReady(2)
	h.WantField("Service", "web", "spec.selector", `{"app":"web","hash":"abc"}`)
}

func TestRightsAddedInsideAListAreHealed(t *testing.T) {
	h := harness.New(t)
	rollout := "Rollout." + h.Group
	h.Apply(h.CRD("Rollout"))
	h.Publish("shop", "1.0.0", harness.Templates(h.Custom("Rollout", "web", "{containers: [{name: main, securityContext: {runAsUser: 1}}]}")))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	h.Patch(rollout, "web", "[{op: add, path: /spec/containers/0/image, value: app}]", "controller")
	healNoDrift(h, r)
	h.Patch(rollout, "web", "[{op: add, path: /spec/containers/0/securityContext/privileged, value: true}]", "controller")
	r.AwaitEvent(v1.EventDriftHealed, "privileged")
	h.WantField(rollout, "web", "spec.containers[0].securityContext", `{"runAsUser":1}`)
}
