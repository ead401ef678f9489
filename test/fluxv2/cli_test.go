package fluxv2

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"windvane.dev/windvane/test/harness"
)

func TestTheFluxCLI(t *testing.T) {
	h := begin(t)
	r := h.FluxRelease("shop")
	h.Contains(h.Flux("create", "helmrelease", "shop", "--source", "HelmRepository/charts", "--chart", "shop", "--interval", "1h"), "applied revision 1.0.0")
	h.Contains(h.Flux("get", "helmreleases"), "shop", "1.0.0", "Helm install succeeded")
	h.Contains(h.Windvane("get", "helmrelease/shop"), "shop", "1.0.0")
	h.Contains(h.Flux("trace", "deployment", "web"), "HelmRelease:", "HelmChart:", "HelmRepository:", h.Repo.URL)

	h.Repo.PublishAs(shop, "1.1.0")
	h.Contains(h.Flux("reconcile", "helmrelease", "shop", "--with-source"), "applied revision 1.1.0")
	h.Flux("reconcile", "helmrelease", "shop", "--force")
	wantHistory(h, "shop", "1 superseded, 2 superseded, 3 deployed")
	h.Flux("reconcile", "helmrelease", "shop", "--reset")

	h.Flux("suspend", "helmrelease", "shop")
	r.Patch("values: {colour: blue}")
	r.Await("the suspension", func(*helmv2.HelmRelease) bool { return true })
	h.WantField("ConfigMap", "settings", "data.value", "red")
	h.Flux("resume", "helmrelease", "shop")
	h.WantField("ConfigMap", "settings", "data.value", "blue")
	r.AwaitReady(4)

	h.Flux("delete", "helmrelease", "shop", "--silent")
	h.AwaitGone(kind, "shop")
}

func TestDiffAndRender(t *testing.T) {
	h := begin(t)
	helmRelease(h, "shop", "").AwaitReady(1)
	h.Repo.PublishAs(shop, "1.1.0")
	file := func(source, version, colour string) string {
		return filepath.Join(h.Files(harness.Files{"shop.yaml": harness.Dedent(`
			apiVersion: source.toolkit.fluxcd.io/v1
			kind: HelmRepository
			metadata: {name: mirror}
			spec: {url: "` + h.Repo.URL + `"}
			---
			apiVersion: helm.toolkit.fluxcd.io/v2
			kind: HelmRelease
			metadata: {name: shop}
			spec:
			  interval: 1h
			  chart: {spec: {chart: shop, version: ` + version + `, sourceRef: {kind: HelmRepository, name: ` + source + `}}}
			  values: {` + colour + `}
		`)}), "shop.yaml")
	}
	h.Windvane("diff", "-f", file("charts", "1.0.0", ""))
	out, err := h.Try("windvane", "diff", "-f", file("mirror", "1.1.0", "colour: blue"))
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		t.Fatalf("got %v", err)
	}
	h.Contains(out, "ConfigMap", "blue", "1.1.0")
	h.Contains(h.Windvane("render", "-f", file("mirror", "1.1.0", "colour: blue")), "kind: Deployment", "blue")
	wantHistory(h, "shop", "1 deployed")
}

type posted struct {
	InvolvedObject                        struct{ APIVersion, Kind, Name, UID, ResourceVersion string }
	Severity, Reason, ReportingController string
	Metadata                              map[string]string
}

func TestEventsAndTenancyFlags(t *testing.T) {
	var (
		mu     sync.Mutex
		events []posted
		down   = true
	)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var event posted
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil || event.InvolvedObject.Kind != "HelmRelease" {
			return
		}
		if down {
			down = false
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		events = append(events, event)
		w.WriteHeader(http.StatusAccepted)
	}))
	t.Cleanup(receiver.Close)
	h := begin(t, harness.Private("--events-addr", receiver.URL, "--no-cross-namespace-refs", "--default-service-account", "tenant", "--http-retry", "3"))
	h.Contains(h.Operator.Log(), "--http-retry has no effect")
	await := func(reason string) (found posted) {
		h.Eventually("a post of "+reason, func() bool {
			mu.Lock()
			defer mu.Unlock()
			i := slices.IndexFunc(events, func(e posted) bool { return e.Reason == reason })
			if i >= 0 {
				found = events[i]
			}
			return i >= 0
		})
		return found
	}

	other := h.Sibling()
	helmRelease(other, "far", "chart: {spec: {sourceRef: {kind: HelmRepository, name: charts, namespace: "+h.Namespace+"}}}").
		AwaitConditions("Ready=False/AccessDenied", "Stalled=True/AccessDenied")
	if denied := await("AccessDenied"); denied.Severity != "error" {
		t.Errorf("got %+v", denied)
	}

	user := h.ServiceAccount("tenant")
	r := helmRelease(h, "shop", "")
	h.Patch(kind, "shop", "metadata: {annotations: {event.toolkit.fluxcd.io/team: a}}", harness.FieldManager)
	r.AwaitReason("InstallFailed", "tenant")
	h.Grant(user, harness.Rule("*", "*"))
	hr := r.AwaitReady(1)
	got := await("InstallSucceeded")
	if subject := got.InvolvedObject; subject.APIVersion != "helm.toolkit.fluxcd.io/v2" || subject.UID != string(hr.UID) || subject.ResourceVersion == "" ||
		got.Severity != "info" || got.ReportingController != "helm-controller" ||
		got.Metadata["helm.toolkit.fluxcd.io/revision"] != "1.0.0" || got.Metadata["event.toolkit.fluxcd.io/team"] != "a" {
		t.Errorf("got %+v", got)
	}

	r.AwaitEvent("HelmChartCreated")
	mu.Lock()
	defer mu.Unlock()
	if slices.ContainsFunc(events, func(e posted) bool { return e.Reason == "HelmChartCreated" }) {
		t.Error("news of the HelmChart was posted")
	}
	if h.Get(chartKind, other.Namespace+"-far") != nil {
		t.Error("a HelmChart was made in another namespace")
	}
}
