//go:build corpus && linux

package node

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

const refusal = "a size may be at most 10"

// As in many charts, each render makes a new certificate, which only a new pod serves.
const guardTemplate = `
{{- $ca := genCA "guard" 1 }}
{{- $cert := genSignedCert "guard" nil (list (printf "guard.%%s.svc" .Release.Namespace)) 1 $ca }}
apiVersion: v1
kind: Secret
metadata: {name: guard}
data: {tls.crt: {{ b64enc $cert.Cert }}, tls.key: {{ b64enc $cert.Key }}}
---
apiVersion: v1
kind: Service
metadata: {name: guard}
spec: {selector: {app: guard}, ports: [{port: 443, targetPort: 8443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: guard}
spec:
  selector: {matchLabels: {app: guard}}
  template:
    metadata: {labels: {app: guard}, annotations: {certificate: {{ sha256sum $cert.Cert | quote }}}}
    spec:
      containers:
        - name: main
          image: %[2]s
          command: [guard]
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}
          volumeMounts: [{name: tls, mountPath: /tls}]
      volumes: [{name: tls, secret: {secretName: guard}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: guard.%[1]s
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace }} }}
    rules: [{apiGroups: ["", %[1]s], apiVersions: [v1], resources: [configmaps, widgets], operations: [CREATE, UPDATE, DELETE]}]
    clientConfig:
      caBundle: {{ b64enc $ca.Cert }}
      service: {name: guard, namespace: {{ .Release.Namespace }}}
`

// In Helm's order the ConfigMap comes before the webhook and its pod, and the Widget after them.
func TestAChartsWebhookGuardsItsOwnResources(t *testing.T) {
	h := newTest(t)
	h.Publish("shop", "1.0.0", harness.Values("size: 1"),
		harness.Files{"crds/widget.yaml": h.CRD("Widget"), "templates/guard.yaml": fmt.Sprintf(guardTemplate, h.Group, toolbox)},
		harness.Templates(
			harness.ConfigMap("settings", "{{ .Values.size }}"),
			h.Custom("Widget", "first", "{size: {{ .Values.size }} }")))
	widget := "Widget." + h.Group
	awaitSize := func(size string) {
		t.Helper()
		h.AwaitField("ConfigMap", "settings", "data.value", size)
		h.AwaitField(widget, "first", "spec.size", size)
	}
	r := h.Release("shop", "")
	r.AwaitReady(1)
	if err := h.TryApply(h.Custom("Widget", "large", "{size: 11}")); err == nil || !strings.Contains(err.Error(), refusal) {
		t.Fatalf("the webhook is not in force: %v", err)
	}

	r.Patch("values: {size: 2}")
	r.AwaitReady(2)
	awaitSize("2")

	// A dry run is no verdict here, since the revision brings the webhook that is to judge it.
	r.Patch("values: {size: 11}")
	r.AwaitReason("Refused", "Widget/first", refusal)
	h.WantField(widget, "first", "spec.size", "2")
	r.Patch("values: {size: 3}")
	r.AwaitReady(4)
	awaitSize("3")

	breakWebhook := func() {
		t.Helper()
		r.Annotate(v1.AnnotationSuspend, "to break several things")
		r.AwaitCondition(v1.ConditionSuspended, metav1.ConditionTrue)
		h.Eventually("only the new pod to serve", func() bool { return len(h.List("Pod", "app=guard")) == 1 })
		h.Patch("ConfigMap", "settings", "data: {value: edited}", "kubectl-edit")
		h.Patch(widget, "first", "spec: {size: 9}", "kubectl-edit")
		h.Delete("Deployment", "guard")
		h.Eventually("the webhook's pod to go", func() bool { return len(h.List("Pod", "app=guard")) == 0 })
	}

	// Healing needs the webhook, which needs healing first.
	breakWebhook()
	r.Unannotate(v1.AnnotationSuspend)
	awaitSize("3")
	r.AwaitReady(4)

	// So does an upgrade.
	breakWebhook()
	r.Patch("values: {size: 4}")
	r.Unannotate(v1.AnnotationSuspend)
	awaitSize("4")
	r.AwaitReady(5)

	r.Delete()
	r.AwaitGone()
	h.AwaitGone("ValidatingWebhookConfiguration", h.Group)
	h.AwaitGone("Deployment", "guard")
	h.AwaitGone("ConfigMap", "settings")
	h.AwaitGone(widget, "first")
}
