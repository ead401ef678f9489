package e2e

import (
	"fmt"
	"testing"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestAFullQuotaOfSecretsBlocksNoRevision(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("settings", "{{ .Values.count }}"),
		"{{ if .Values.key }}\n{apiVersion: v1, kind: Secret, metadata: {name: key}}\n{{ end }}"))
	r := h.Release("shop", "values: {count: 1}")
	r.AwaitReady(1)
	for count := 2; count <= 6; count++ {
		r.Patch(fmt.Sprintf("values: {count: %d}", count))
		r.AwaitReady(count)
	}
	h.Kubectl("create", "quota", "secrets", "--hard=secrets=6")
	h.AwaitField("ResourceQuota", "secrets", "status.used.secrets", "6")

	// Each Secret costs the oldest record that is not needed, and no more.
	r.Annotate(v1.AnnotationRollbackTo, "1")
	r.AwaitReady(7)
	r.AwaitHistory("1 superseded, 3 superseded, 4 superseded, 5 superseded, 6 superseded, 7 deployed")
	r.Patch("values: {count: 8, key: true}")
	r.Unannotate(v1.AnnotationRollbackTo)
	r.AwaitReady(8)
	r.AwaitHistory("4 superseded, 5 superseded, 6 superseded, 7 superseded, 8 deployed")

	// A quota that is far too small takes a lower maxHistory.
	h.Patch("ResourceQuota", "secrets", "spec: {hard: {secrets: '3'}}", "kubectl-edit")
	h.AwaitField("ResourceQuota", "secrets", "status.hard.secrets", "3")
	r.Patch("values: {count: 9}")
	r.AwaitReason("ApplyFailed", "exceeded quota", "keep fewer revisions")
	r.AwaitHistory("5 superseded, 6 superseded, 7 superseded, 8 deployed")
	r.Patch("maxHistory: 2")
	r.AwaitReady(9)
	r.AwaitHistory("8 superseded, 9 deployed")
}

func TestAFailureAmongParallelWritesStopsTheKindsThatFollow(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(harness.ScaledDeployment("web", "sandbox/ok", "0"),
		"{{ range until 30 }}\n---\n"+harness.ConfigMap("part-{{ . }}", "x")+"\n{{ end }}"))
	h.Kubectl("create", "quota", "parts", "--hard=configmaps=12")
	h.AwaitField("ResourceQuota", "parts", "status.hard.configmaps", "12")
	r := h.Release("shop", "")
	r.AwaitReason("Refused", "ConfigMap/part-", "exceeded quota")
	wantEqual(t, "Deployments", len(h.List("Deployment", "")), 0)

	h.Delete("ResourceQuota", "parts")
	r.AwaitReady(1)
	wantEqual(t, "ConfigMaps", len(h.List("ConfigMap", v1.LabelRelease)), 30)
}
