package faults

import (
	"fmt"

	"windvane.dev/windvane/test/harness"
)

// token is a secret value of each child. Every token that a mistake writes has it in it.
const token = "Kx8vQ2mZp4Tw"

// database has data, a generated password, a default that must never be deployed, and a secret in several spellings.
func database(version string) harness.Files {
	return harness.Chart("db", version, harness.Values("tier: default"), harness.Templates(
		harness.ConfigMap("{{ .Release.Name }}",
			"version {{ .Chart.Version }} edition {{ .Values.edition }} tier {{ .Values.tier }}"), `
		apiVersion: v1
		kind: PersistentVolumeClaim
		metadata:
		  name: {{ .Release.Name }}
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, `
		apiVersion: v1
		kind: Secret
		metadata:
		  name: {{ .Release.Name }}-keys
		stringData:
		  password: {{ randAlphaNum 16 | quote }}
		  token: {{ .Values.token }}
		  login: {{ printf "root:%s" .Values.token | b64enc }}`, `
		apiVersion: networking.k8s.io/v1
		kind: NetworkPolicy
		metadata:
		  name: {{ .Release.Name }}
		  labels:
		    account: {{ .Values.token | upper | quote }}
		    edition: {{ .Values.edition | quote }}
		spec:
		  podSelector: {}
		  ingress:
		  - {{ .Values.peers }}: [{podSelector: {}}]`,
	))
}

// settings is what a child's ConfigMap should hold.
func settings(version string, edition any) string {
	return fmt.Sprintf("version %s edition %v tier gold", version, edition)
}

func (e *estate) version() string { return fmt.Sprintf("1.%d.0", e.minor) }

func (e *estate) publish() { e.charts.Publish(database(e.version())) }

// childManifest does not wait, since no pod uses the claim.
func (e *estate) childManifest(c *child) string {
	return e.manifest(c.name, c.releaseName, fmt.Sprintf(`wait: false,
    source: {interval: 1s, helm: {url: %q, chart: db, version: 1.x}},
    values: {edition: %d, peers: %s},
    valuesFrom: [
      {kind: ConfigMap, name: %[4]s-overrides, key: value, optional: true},
      {kind: Secret, name: %[4]s-login, key: token, path: token}]`, e.charts.URL, c.edition, c.peers, c.releaseName))
}

func (e *estate) writeOverrides(c *child) {
	e.h.Apply(harness.ConfigMap(c.releaseName+"-overrides", "tier: gold"))
}

func (e *estate) writeToken(c *child, text string) {
	e.h.Secret(c.releaseName+"-login", map[string][]byte{"token": []byte(text)})
}
