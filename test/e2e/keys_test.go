package e2e

import (
	"encoding/base64"
	"testing"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

const database = `
	apiVersion: apps/v1
	kind: StatefulSet
	metadata: {name: db}
	spec:
	  replicas: 0
	  selector: {matchLabels: {app: db}}
	  persistentVolumeClaimRetentionPolicy: {whenDeleted: {{ .Values.whenDeleted | default "Retain" }}}
	  template:
	    metadata: {labels: {app: db}}
	    spec: {containers: [{name: main, image: sandbox/ok}]}
	  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`

const generatedKeys = `
	{{ $password := randAlphaNum 16 }}
	apiVersion: v1
	kind: Secret
	metadata: {name: keys}
	stringData:
	  password: {{ quote $password }}
	  url: db://admin:{{ $password }}@{{ .Values.host | default "db" }}
	  hashed: {{ uuidv4 | sha256sum | trunc 20 | quote }}
	  given: {{ .Values.given | default "a" | quote }}`

const hookKey = `
	apiVersion: v1
	kind: Secret
	metadata: {name: root, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: before-hook-creation}}
	data: {password: {{ randAlphaNum 16 | b64enc }}}`

func secretEntry(h *harness.H, name, key string) string {
	h.T.Helper()
	plain, err := base64.StdEncoding.DecodeString(h.Field("Secret", name, "data."+key))
	h.Must(err)
	return string(plain)
}

func TestKeysStayWithTheirData(t *testing.T) {
	for name, data := range map[string]string{"a StatefulSet's claims": database, "a claim": dataClaim("data")} {
		t.Run(name, func(t *testing.T) {
			h := harness.New(t)
			h.Publish("shop", "1.0.0", harness.Templates(data, generatedKeys, hookKey,
				"{apiVersion: v1, kind: Secret, metadata: {name: pull}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{}'}}"))
			keys := func() []string {
				return []string{secretEntry(h, "keys", "password"), secretEntry(h, "keys", "hashed"), secretEntry(h, "root", "password")}
			}
			r := h.Release("shop", "wait: false")
			r.AwaitReady(1)
			first := keys()

			r.Patch("values: {given: b}")
			r.AwaitReady(2)
			wantEqual(t, "the keys after an upgrade", keys(), first)

			r.Delete()
			r.AwaitGone()
			r.AwaitEvent(v1.EventUninstalled, "Secret/keys", "Secret/root")
			h.AwaitGone("Secret", "pull")
			r = h.Release("shop", "{wait: false, values: {host: elsewhere, given: c}}")
			r.AwaitReady(1)
			wantEqual(t, "the keys after a new install", keys(), first)
			wantEqual(t, "the URL", secretEntry(h, "keys", "url"), "db://admin:"+first[0]+"@elsewhere")
			wantEqual(t, "a key from the values", secretEntry(h, "keys", "given"), "c")
			healIdle(h, r)

			r.Patch("deletionPolicy: DeleteAll")
			r.Delete()
			h.AwaitGone("Secret", "keys")
			h.AwaitGone("Secret", "root")
		})
	}
}

func TestKeysArePrunedOnlyWithTheirData(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", shop("{{ if not .Values.external }}\n"+harness.Dedent(database)+"\n---\n"+harness.Dedent(generatedKeys)+"\n{{ end }}")...)
	r := h.Release("shop", "")
	r.AwaitReady(1)
	password := secretEntry(h, "keys", "password")
	r.Patch("values: {external: true}")
	wantEqual(t, "kept", r.AwaitReady(2).Status.Kept, "[Secret/keys]")
	r.Patch("values: {external: false, whenDeleted: Delete}")
	r.AwaitReady(3)
	wantEqual(t, "the password", secretEntry(h, "keys", "password"), password)
	r.Patch("values: {external: true}")
	r.AwaitReady(4)
	h.AwaitGone("Secret", "keys")
}

func TestCorrectingAFirstInstallKeepsItsPasswordAndSeedsOnce(t *testing.T) {
	for _, first := range []string{"Windvane", "helm"} {
		t.Run(first, func(t *testing.T) {
			h := harness.New(t)
			chart := shop(hookKey, harness.HookJob("seed", "pre-install", "sandbox/ok"), harness.HookJob("migrate", "pre-install,pre-upgrade", "sandbox/ok"))
			h.Publish("shop", "1.0.0", chart...)
			jobs := h.Track("Job")
			var r *harness.Release
			if first == "helm" {
				_, _ = h.Try("helm", "install", "shop", h.Files(harness.Chart("shop", "1.0.0", chart...)), "--set", "image=sandbox/pull-error", "--wait", "--timeout", "15s")
				wantEqual(t, "history", h.History("shop"), "1 failed")
			} else {
				r = h.Release("shop", "values: {image: sandbox/pull-error}")
				r.AwaitReason("Unhealthy")
			}
			password := secretEntry(h, "root", "password")
			if r == nil {
				r = h.Release("shop", "values: {image: sandbox/ok}")
			} else {
				r.Patch("values: {image: sandbox/ok}")
			}
			r.AwaitReady(2)
			wantEqual(t, "the password", secretEntry(h, "root", "password"), password)
			wantEqual(t, "hooks", jobs.Created(), "[migrate seed migrate]")
		})
	}
}

func TestASecretThatLeavesAChartWithVolumesStays(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(database, "{{ if not .Values.existingSecret }}\n"+harness.Dedent(generatedKeys)+"\n{{ end }}"))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	r.Patch("values: {existingSecret: keys}")
	wantEqual(t, "kept", r.AwaitReady(2).Status.Kept, "[Secret/keys]")
}

func TestAnotherReleaseThatAdoptsDataGetsItsKeys(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(dataClaim("data"), generatedKeys))
	r := h.Release("shop", "wait: false")
	r.AwaitReady(1)
	password := secretEntry(h, "keys", "password")
	r.Delete()
	r.AwaitGone()
	h.Release("store", "{wait: false, adopt: Unowned, source: {helm: {chart: shop}}}").AwaitReady(1)
	wantEqual(t, "the password", secretEntry(h, "keys", "password"), password)
}
