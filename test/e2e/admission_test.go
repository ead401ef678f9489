package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestAChartsOwnPolicyRefusesBeforeTheFirstWrite(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Values("colour: blue\nbanned: red"), harness.Templates(harness.ConfigMap("settings", "{{ .Values.colour }}"), `
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingAdmissionPolicy
		metadata: {name: {{ .Release.Namespace }}}
		spec:
		  matchConstraints:
		    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace }}}}
		    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}]
		  validations: [{expression: "object.?data.?value.orValue('') != '{{ .Values.banned }}'"}]`, `
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingAdmissionPolicyBinding
		metadata: {name: {{ .Release.Namespace }}}
		spec: {policyName: {{ .Release.Namespace }}, validationActions: [Deny]}`))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	h.Eventually("the policy to be in force", func() bool {
		_, err := h.Try("kubectl", "create", "configmap", "probe", "--from-literal=value=red", "--dry-run=server")
		return err != nil
	})
	r.Patch("values: {colour: red}")
	r.AwaitReason("Refused", "ConfigMap/settings")
	wantEqual(t, "history", r.History(), "1 deployed")
}
