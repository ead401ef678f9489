package fluxv2

import (
	"testing"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

const claimKind = "PersistentVolumeClaim"

func claim(name string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + "}, " +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
}

func TestARenameAndAnOrphanKeepTheRelease(t *testing.T) {
	h := begin(t, harness.Private())
	helmRelease(h, "old", "releaseName: shop").AwaitReady(1)
	uid := h.Field("Deployment", "web", "metadata.uid")
	renamed := helmRelease(h, "new", "releaseName: shop")
	renamed.AwaitReason("OwnershipConflict")
	h.Delete(kind, "old")
	renamed.AwaitReady(1)
	h.WantField("Deployment", "web", nameLabel, "new")

	h.Operator.Kill()
	h.Kubectl("delete", kind, "new", "--cascade=orphan", "--wait=false")
	// What the garbage collector does.
	if _, err := h.Try("kubectl", "patch", kind, "new", "--type=merge", "-p", `{"metadata":{"finalizers":["finalizers.fluxcd.io"]}}`); err == nil {
		t.Fatal("the only trace of --cascade=orphan was removed")
	}
	h.Operator.Start()
	renamed.AwaitEvent(v1.EventOrphaned)
	wantHistory(h, "shop", "1 deployed")
	h.WantField("Deployment", "web", "metadata.uid", uid)
}

func TestAnotherChartAndItsRemedyKeepTheData(t *testing.T) {
	h := begin(t)
	h.Publish("db", "1.0.0", harness.Templates(claim("data")))
	h.Publish("database", "1.0.0", harness.Templates(claim("data"), claim("fresh"), harness.HookJob("seed", "post-install", "sandbox/exit-3")))
	h.Flux("reconcile", "source", "helm", "charts")
	r := helmRelease(h, "db", "{chart: {spec: {chart: db}}, install: {disableWait: true, remediation: {remediateLastFailure: true}}}")
	r.AwaitReady(1)
	uid, claims := h.Field(claimKind, "data", "metadata.uid"), h.Track(claimKind)

	r.Patch("chart: {spec: {chart: database}}")
	r.AwaitConditions("Remediated=True/UninstallSucceeded", "Stalled=True")
	h.Eventually("the failed install's own claim", func() bool { return len(claims.UIDs("fresh")) == 1 })
	h.AwaitGone(claimKind, "fresh")
	h.WantField(claimKind, "data", "metadata.uid", uid)
	h.WantField(claimKind, "data", "metadata.deletionTimestamp", "")
}

func TestAnUpgradeCreatesNewCRDsAndRefusesATypo(t *testing.T) {
	h := begin(t)
	typo := "{{ if .Values.typo }}\n{apiVersion: v1, kind: ConfigMap, metadata: {name: typo}, dta: {a: b}}\n{{ end }}"
	h.Publish("shop", "2.0.0", harness.Templates(typo, h.Custom("Widget", "one", "{size: 1}")), harness.Files{"crds/widget.yaml": h.CRD("Widget")})
	h.Flux("reconcile", "source", "helm", "charts")
	r := helmRelease(h, "shop", "chart: {spec: {version: 1.0.0}}")
	r.AwaitReady(1)
	r.Patch("chart: {spec: {version: 2.0.0}}")
	r.AwaitReady(2)
	h.WantField("Widget."+h.Group, "one", "spec.size", "1")
	r.Patch("values: {typo: true}")
	r.AwaitReason("UpgradeFailed", "does not know dta", "set disableOpenAPIValidation: true")
}

func TestAChartOfHelmReleases(t *testing.T) {
	h := begin(t)
	h.Publish("leaf", "1.0.0", harness.Templates(harness.ConfigMap("{{ .Release.Name }}", "a")))
	h.Publish("parent", "1.0.0", harness.Templates(`{{ range $name, $child := .Values.children }}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: {{ $name }} }
spec:
  interval: 1h
  releaseName: {{ $child.release }}
  chart: {spec: {chart: leaf, sourceRef: {kind: HelmRepository, name: charts}}}
{{ end }}`))
	h.Flux("reconcile", "source", "helm", "charts")
	parent := helmRelease(h, "parent", "{chart: {spec: {chart: parent}}, values: {children: {a: {release: a}, b: {release: b}, c: {release: c}, d: {release: d}}}}")
	parent.AwaitReady(1)
	uid := h.Field("ConfigMap", "a", "metadata.uid")
	h.Flux("suspend", "helmrelease", "b")
	h.Flux("suspend", "helmrelease", "d")

	// One is renamed, one removed, and one removed in Flux's way of keeping its release.
	parent.Patch("values: {children: {a: null, renamed: {release: a}, b: null, c: null}}")
	h.FluxRelease("renamed").AwaitReady(1)
	for _, name := range []string{"a", "b", "c"} {
		h.AwaitGone(kind, name)
	}
	h.WantField("ConfigMap", "a", "metadata.uid", uid)
	wantHistory(h, "b", "1 deployed")
	wantHistory(h, "c", "")

	h.Delete(kind, "parent")
	h.AwaitGone(kind, "parent")
	wantHistory(h, "a", "")
	wantHistory(h, "d", "1 deployed")
}

func TestOptionalValuesThatBlinkChangeNothing(t *testing.T) {
	h := begin(t)
	values := map[string][]byte{"values.yaml": []byte("colour: green")}
	h.Secret("extra", values)
	r := helmRelease(h, "shop", "valuesFrom: [{kind: Secret, name: extra, optional: true}]")
	r.AwaitReady(1)
	h.Delete("Secret", "extra")
	r.AwaitReason("ValuesError", "was in use and is gone")
	h.Secret("extra", values)
	r.AwaitReady(1)
	wantHistory(h, "shop", "1 deployed")
}

func TestReferencesFollowARenamingPostRenderer(t *testing.T) {
	h := begin(t)
	h.Publish("account", "1.0.0", harness.Templates("{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: view}, "+
			"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: a}]}"))
	h.Flux("reconcile", "source", "helm", "charts")
	helmRelease(h, "shop", `
		chart: {spec: {chart: account}}
		postRenderers:
		  - kustomize: {patches: [{target: {kind: ServiceAccount}, patch: '[{op: replace, path: /metadata/name, value: b}]'}]}
	`).AwaitReady(1)
	h.AwaitObject("ServiceAccount", "b")
	h.WantField("RoleBinding", "view", "subjects[0].name", "b")
}

func TestValuesOfAReleaseMadeByHandAreLostOnlyWithTakeOwnership(t *testing.T) {
	h := begin(t)
	h.Helm("install", "shop", h.Files(shop), "--set", "colour=green")
	r := helmRelease(h, "shop", "upgrade: {disableTakeOwnership: true}")
	r.AwaitReason("UpgradeFailed", "values that would be lost: colour", "remove disableTakeOwnership")
	r.Patch("upgrade: null")
	r.AwaitReady(2)
	h.WantField("ConfigMap", "settings", "data.value", "red")
}
