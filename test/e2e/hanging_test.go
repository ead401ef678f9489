package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"windvane.dev/windvane/test/harness"
)

// atOnce is how many of a release's objects are sent in parallel.
const atOnce = 8

// slowWebhook holds each write of a ConfigMap whose name begins with "guarded", and then gives no valid answer.
type slowWebhook struct {
	held, calls atomic.Int64
	letGo       chan struct{}
}

// newSlowWebhook returns once the webhook is called. The settings are more fields of its configuration.
func newSlowWebhook(h *harness.H, delay time.Duration, settings string) *slowWebhook {
	w := &slowWebhook{letGo: make(chan struct{})}
	config := h.ServeWebhook(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // only then is the caller's leaving noticed
		if w.calls.Add(1); strings.Contains(string(body), "guarded-probe") {
			return
		}
		w.held.Add(1)
		defer w.held.Add(-1)
		select {
		case <-r.Context().Done():
		case <-w.letGo:
		case <-time.After(delay):
		}
	})
	h.Apply(fmt.Sprintf(`
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingWebhookConfiguration
		metadata: {name: %[1]s}
		webhooks:
		- name: hangs.example.com
		  admissionReviewVersions: [v1]
		  sideEffects: None
		  %[2]s
		  clientConfig: %[3]s
		  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
		  matchConditions: [{name: guarded, expression: "object.metadata.name.startsWith('guarded')"}]
		  rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}]`,
		h.Namespace, settings, config))
	h.Eventually("the webhook to be called", func() bool {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: "guarded-probe"}}
		_ = h.Client.Create(h.T.Context(), probe, client.DryRunAll) // only the call counts
		return w.calls.Load() > 0
	})
	return w
}

func TestAHangingWebhookHoldsUpNoOtherRelease(t *testing.T) {
	const hanging = 5
	h := harness.New(t, harness.Private("--workers=2"))
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("settings", "{{ .Values.colour }}")))
	h.Publish("guarded", "1.0.0", harness.Templates("{{ range until 20 }}\n---\n"+harness.ConfigMap("{{ $.Release.Name }}-{{ . }}", "x")+"\n{{ end }}"))
	bystander := h.Release("shop", "values: {colour: red}")
	bystander.AwaitReady(1)

	webhook := newSlowWebhook(h, time.Hour, "timeoutSeconds: 30")
	var guarded []*harness.Release
	for i := range hanging {
		guarded = append(guarded, h.Release(fmt.Sprint("guarded-", i), "source: {helm: {chart: guarded}}"))
	}
	h.Eventually("more hanging requests than workers", func() bool { return webhook.held.Load() == hanging*atOnce })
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
	newSlowWebhook(h, time.Hour, "timeoutSeconds: 1")
	mark := h.Mark()
	r := h.Release("guarded", "")
	r.AwaitReason("ApplyFailed", "ConfigMap/guarded-", `failed calling webhook "hangs.example.com"`)
	tried := map[string]bool{}
	for _, request := range h.Requests(mark).To("configmaps") {
		if request.DryRun {
			tried[request.Name] = true
		}
	}
	wantEqual(t, "objects that were waited for", len(tried), atOnce)
	h.Delete("ValidatingWebhookConfiguration", h.Namespace)
	r.AwaitReady(1)
}

func TestHealingGoesBeforeAMassUpgradeOfRemoteReleases(t *testing.T) {
	const fleet = 16
	h := harness.New(t, harness.Private("--workers=1"))
	remote := h.Remote()
	h.KubeConfigSecret("eu", remote)
	publish := func(version string) {
		h.Publish("guarded", version, harness.Templates(harness.ConfigMap("{{ .Release.Name }}", version)))
	}
	publish("1.0.0")
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("settings", "red")))
	releases := []*harness.Release{h.Release("shop", remoteSpec)}
	for i := range fleet {
		releases = append(releases, h.Release(fmt.Sprint("guarded-", i), "source: {helm: {chart: guarded}}\n"+remoteSpec))
	}
	for _, r := range releases {
		r.AwaitReady(1)
	}

	webhook := newSlowWebhook(remote, 100*time.Millisecond, "failurePolicy: Ignore")
	changes, probes := remote.Track("ConfigMap"), webhook.calls.Load()
	publish("2.0.0")
	h.Eventually("the upgrade to be under way", func() bool { return webhook.calls.Load() >= probes+4 })
	remote.Delete("ConfigMap", "settings")
	remote.AwaitObject("ConfigMap", "settings")
	settings, before := changes.Changes("settings"), 0
	deleted, healed := settings[len(settings)-2].Version(), settings[len(settings)-1].Version()
	for _, change := range changes.Changes("") {
		if change.Version() > deleted && change.Version() < healed {
			before++
		}
	}
	if before > fleet/4 {
		t.Errorf("%d of %d upgrades went before the healing", before, fleet)
	}
}
