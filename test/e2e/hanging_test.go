package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// hangingWebhook holds every write of a ConfigMap whose name begins with "guarded", until the test lets go.
type hangingWebhook struct {
	held    atomic.Int64
	letGo   chan struct{}
	address string
	ca      string
}

func newHangingWebhook(h *harness.H) *hangingWebhook {
	w := &hangingWebhook{letGo: make(chan struct{})}
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then is the caller's leaving noticed
		w.held.Add(1)
		defer w.held.Add(-1)
		select {
		case <-r.Context().Done():
		case <-w.letGo:
		}
	}))
	h.T.Cleanup(server.Close)
	h.T.Cleanup(server.CloseClientConnections)
	w.address = server.URL
	w.ca = base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return w
}

func (w *hangingWebhook) register(h *harness.H, timeoutSeconds int) {
	h.Apply(fmt.Sprintf(`
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingWebhookConfiguration
		metadata: {name: %[1]s}
		webhooks:
		- name: hangs.example.com
		  admissionReviewVersions: [v1]
		  sideEffects: None
		  timeoutSeconds: %[2]d
		  clientConfig: {url: %[3]q, caBundle: %[4]s}
		  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
		  matchConditions: [{name: guarded, expression: "object.metadata.name.startsWith('guarded')"}]
		  rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}]`,
		h.Namespace, timeoutSeconds, w.address, w.ca))
	h.Eventually("the webhook to be called", func() bool {
		_, err := h.Try("kubectl", "create", "configmap", "guarded", "--dry-run=server", "--request-timeout=3s")
		return err != nil && (timeoutSeconds > 3 || strings.Contains(err.Error(), "hangs.example.com"))
	})
}

func TestAHangingWebhookHoldsUpNoOtherRelease(t *testing.T) {
	const hanging = 5
	h := harness.New(t, harness.Private("--workers=2"))
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("settings", "{{ .Values.colour }}")))
	h.Publish("guarded", "1.0.0", harness.Templates("{{ range until 20 }}\n---\n"+harness.ConfigMap("{{ $.Release.Name }}-{{ . }}", "x")+"\n{{ end }}"))
	bystander := h.Release("shop", "values: {colour: red}")
	bystander.AwaitReady(1)

	webhook := newHangingWebhook(h)
	webhook.register(h, 30)
	h.Eventually("the probe to leave", func() bool { return webhook.held.Load() == 0 })
	var guarded []*harness.Release
	for i := range hanging {
		guarded = append(guarded, h.Release(fmt.Sprint("guarded-", i), "source: {helm: {chart: guarded}}"))
	}
	h.Eventually("more hanging requests than workers", func() bool { return webhook.held.Load() == hanging })
	h.Delete("ConfigMap", "settings")
	h.AwaitField("ConfigMap", "settings", "data.value", "red")
	bystander.Patch("values: {colour: blue}")
	bystander.AwaitReady(2)
	for _, r := range guarded {
		wantEqual(t, "what is said while the first request still hangs", strings.Contains(r.Condition("Ready").Message, "webhook"), false)
	}

	close(webhook.letGo)
	h.Delete("ValidatingWebhookConfiguration", h.Namespace)
	for _, r := range guarded {
		r.AwaitReady(1)
	}
}

func TestAHangingWebhookIsNamedAfterOneTimeout(t *testing.T) {
	h := harness.New(t)
	h.Publish("guarded", "1.0.0", harness.Templates("{{ range until 20 }}\n---\n"+harness.ConfigMap("guarded-{{ . }}", "x")+"\n{{ end }}"))
	newHangingWebhook(h).register(h, 1)
	mark := h.Mark()
	r := h.Release("guarded", "")
	r.AwaitReason("ApplyFailed", "ConfigMap/guarded-", `failed calling webhook "hangs.example.com"`)
	tried := map[string]bool{}
	for _, request := range h.Requests(mark).To("configmaps") {
		if request.DryRun {
			tried[request.Name] = true
		}
	}
	wantEqual(t, "objects that were waited for", len(tried), 1)
	h.Delete("ValidatingWebhookConfiguration", h.Namespace)
	r.AwaitReady(1)
}
