package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestWhatClientSideHelmAcceptsIsInstalled(t *testing.T) {
	h := harness.New(t)
	h.Apply(driftCRD(h, "Widget", "{size: {type: integer}, name: {type: string}}"))
	h.Publish("shop", "1.0.0", harness.Values("image: one"), harness.Templates(h.Custom("Widget", "w", "{size: 1, name: null}"), `
		apiVersion: apps/v1
		kind: Deployment
		metadata: {name: web, labels: {}, annotations: null, creationTimestamp: null}
		spec:
		  selector: {matchLabels: {app: web}}
		  template:
		    metadata: {labels: {app: web}, annotations: {}}
		    spec:
		      affinity: null
		      imagePullSecrets: [{name: registry}, {name: registry}]
		      hostAliases: [{ip: 192.0.2.1, hostnames: [a]}, {ip: 192.0.2.1, hostnames: [b]}]
		      volumes: [{name: cache, emptyDir: {}}]
		      containers:
		        - name: main
		          image: {{ .Values.image }}
		          resources: null
		          env: [{name: DEBUG, value: "false"}, {name: MODE, value: $(DEBUG)}, {name: DEBUG, value: "true"}]
		          ports: [{containerPort: 80, name: http}, {containerPort: 80, protocol: TCP, name: metrics}, {containerPort: 80, protocol: UDP}]
		          readinessProbe: {httpGet: {port: http}}
		        - name: side
		          image: sandbox/ok
		          env: [{name: DEBUG, value: side}]
		status: {replicas: 5}`,
		"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{name: a, port: 1, targetPort: http}, {name: b, port: 2, targetPort: metrics}]}}",
		strings.Replace(harness.Deployment("bare", "sandbox/ok"), "      labels:\n", "      annotations:\n      labels:\n", 1)))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	check := func() {
		t.Helper()
		for path, want := range map[string]string{
			"imagePullSecrets[*].name":        "registry",
			"hostAliases[*].hostnames[*]":     "a b",
			"volumes[0].emptyDir":             "{}",
			"containers[0].env[*].value":      "true false",
			"containers[0].ports[*].protocol": "TCP TCP UDP",
			"containers[0].ports[*].name":     "http metrics",
			"containers[1].env[*].value":      "side",
		} {
			h.WantField("Deployment", "web", "spec.template.spec."+path, want)
		}
		h.WantField("Widget."+h.Group, "w", "spec", `{"size":1}`)
		h.WantField("Deployment", "web", "spec.template.spec.containers[0].readinessProbe.httpGet.port", "80")
		h.WantField("Service", "web", "spec.ports[*].targetPort", "80 metrics")
	}
	check()
	h.Kubectl("rollout", "restart", "deployment/web", "deployment/bare")
	healNoDrift(h, r)
	r.Patch("values: {image: two}")
	r.AwaitReady(2)
	h.Kubectl("set", "image", "deployment/web", "main=edited")
	h.AwaitField("Deployment", "web", healImage, "two")
	check()
}

func TestUnknownFieldsAreRefusedOrDropped(t *testing.T) {
	h := harness.New(t)
	h.Apply(driftCRD(h, "Widget", "{size: {type: integer}}"))
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("first", "a"), h.Custom("Widget", "w", "{size: 1, shape: round}"),
		harness.Deployment("web", "sandbox/ok")+"          fsGroup: 1\n  colour: red\n"))
	mark := h.Mark()
	r := h.Release("shop", "")
	r.AwaitReason("Refused", "Deployment/web", "spec.colour", "spec.template.spec.containers[0].fsGroup", "Widget/w", "spec.shape", "unknownFields: Warn")
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))

	r.Patch("unknownFields: Warn")
	r.AwaitReady(1)
	r.AwaitEvent(v1.EventUnknownFields, "Deployment/web", "spec.colour", "containers[0].fsGroup")
	r.AwaitEvent(v1.EventUnknownFields, "Widget/w", "spec.shape")
	h.Kubectl("rollout", "restart", "deployment/web")
	healNoDrift(h, r)
	h.Delete("Deployment", "web")
	h.AwaitObject("Deployment", "web")
}

func TestObjectRenderedTwiceIsRefused(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Files{
		"templates/reader.yaml": harness.ConfigMap(`{{ trunc 8 "settings-reader" }}`, "a"),
		"templates/writer.yaml": harness.ConfigMap(`{{ trunc 8 "settings-writer" }}`, "b"),
	})
	mark := h.Mark()
	r := h.Release("shop", "")
	r.AwaitCondition(v1.ConditionReady, metav1.ConditionFalse, "settings", "templates/reader.yaml", "templates/writer.yaml")
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))
}
