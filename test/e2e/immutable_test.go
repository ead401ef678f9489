package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestImmutableFieldsAreRefusedOrRecreated(t *testing.T) {
	h := harness.New(t)
	chart := func(version string) harness.Files {
		return harness.Templates(harness.ConfigMap("web", version), rivalService, harness.Job("web", "migrate:"+version),
			strings.ReplaceAll(harness.Deployment("web", "web:"+version), "app: web", "app: web-"+version))
	}
	h.Publish("shop", "1.0.0", chart("1.0.0"))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	uids := map[string]string{}
	for _, kind := range []string{"ConfigMap", "Service", "Job", "Deployment"} {
		uids[kind] = healUID(h, kind, "web")
	}
	mark := h.Mark()
	h.Publish("shop", "2.0.0", chart("2.0.0"))
	message := r.AwaitReason("Refused", "Deployment/web: spec.selector cannot change", "Job/web: spec.template cannot change", "onImmutable: Recreate")
	if len(message) > 300 {
		t.Errorf("the message is not short: %s", message)
	}
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))

	r.Patch("onImmutable: Recreate")
	r.AwaitReady(2)
	h.WantField("ConfigMap", "web", "data.value", "2.0.0")
	for kind, uid := range uids {
		wantEqual(t, kind+" was recreated", healUID(h, kind, "web") != uid, kind == "Job" || kind == "Deployment")
	}
	healNoDrift(h, r)
}

func TestAllRefusalsAreToldAtOnce(t *testing.T) {
	h := harness.New(t)
	h.Apply(harness.ConfigMap("taken", "theirs"))
	h.Publish("shop", "1.0.0", harness.Templates(harness.ConfigMap("first", "a"), harness.Job("job", "one")))
	h.ServiceAccount("deployer", harness.Rule("*", "secrets configmaps jobs services deployments pods"))
	r := h.Release("shop", "{unknownFields: Refuse, serviceAccountName: deployer}")
	r.AwaitReady(1)
	mark := h.Mark()
	troubles := []string{
		harness.ConfigMap("first", "b"), harness.Job("job", "two"), harness.ConfigMap("taken", "ours"),
		strings.Replace(rivalService, "port: 80", "port: 99999", 1), harness.Deployment("web", "sandbox/ok") + "  colour: red\n",
	}
	told := []string{"Job/job: spec.template", "ConfigMap/taken: exists", "Service/web: spec.ports[0].port", "Deployment/web: the cluster does not know spec.colour"}
	h.Publish("shop", "2.0.0", harness.Templates(troubles...))
	r.AwaitCondition(v1.ConditionReady, metav1.ConditionFalse, told...)

	h.Publish("shop", "3.0.0", harness.Templates(append(troubles, scalerOf("web"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}")...))
	r.AwaitCondition(v1.ConditionReady, metav1.ConditionFalse, append(told, "serviceaccounts", "horizontalpodautoscalers")...)
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))
}

func TestClaimTemplateGrowsAndDoesNotShrink(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(`
		apiVersion: apps/v1
		kind: StatefulSet
		metadata: {name: db}
		spec:
		  serviceName: db
		  selector: {matchLabels: {app: db}}
		  template:
		    metadata: {labels: {app: db}}
		    spec: {containers: [{name: main, image: sandbox/ok}]}
		  volumeClaimTemplates:
		    - metadata: {name: data}
		      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "{{ .Values.size }}"}}}`))
	const claim, size = "PersistentVolumeClaim", "spec.resources.requests.storage"
	r := h.Release("shop", "values: {size: 1Gi}")
	r.AwaitReady(1)
	set, stays := healUID(h, "StatefulSet", "db"), func() string { return healUID(h, "Pod", "db-0") + healUID(h, claim, "data-db-0") }
	before := stays()
	r.Patch("values: {size: 2Gi}")
	r.AwaitReason("Refused", "StatefulSet/db: spec.volumeClaimTemplates cannot change", "onImmutable: Recreate")
	h.WantField(claim, "data-db-0", size, "1Gi")

	r.Patch("onImmutable: Recreate")
	r.AwaitReady(2)
	h.WantField(claim, "data-db-0", size, "2Gi")
	h.WantField("StatefulSet", "db", "spec.volumeClaimTemplates[0]."+size, "2Gi")
	wantEqual(t, "the StatefulSet was recreated", healUID(h, "StatefulSet", "db") != set, true)
	h.AwaitField("Pod", "db-0", "metadata.ownerReferences[0].uid", healUID(h, "StatefulSet", "db"))
	healNoDrift(h, r)

	mark := h.Mark()
	r.Patch("values: {size: 500Mi}")
	r.AwaitReason("Refused", "StatefulSet/db", "would shrink from 2Gi to 500Mi")
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))
	wantEqual(t, "UIDs of the pod and the claim", stays(), before)
}

func TestANewClaimTemplateReplacesThePodsAndNoClaim(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(`
		apiVersion: apps/v1
		kind: StatefulSet
		metadata: {name: db}
		spec:
		  selector: {matchLabels: {app: db}}
		  persistentVolumeClaimRetentionPolicy: {whenDeleted: {{ .Values.whenDeleted }} }
		  template:
		    metadata: {labels: {app: db}}
		    spec: {containers: [{name: main, image: sandbox/ok}]}
		  volumeClaimTemplates:
		  {{- range .Values.claims }}
		    - {metadata: {name: {{ . }} }, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
		  {{- end }}`))
	r := h.Release("shop", "{onImmutable: Recreate, values: {claims: [data], whenDeleted: Delete}}")
	r.AwaitReady(1)
	claim := healUID(h, "PersistentVolumeClaim", "data-db-0")
	r.Patch("values: {claims: [data, logs]}")
	r.AwaitReason("Refused", "would delete its claims", "whenDeleted: Retain")
	r.Patch("values: {claims: [data], whenDeleted: Retain}")
	r.AwaitReady(2)
	h.AwaitField("PersistentVolumeClaim", "data-db-0", "metadata.ownerReferences", "")
	r.Patch("values: {claims: [data, logs]}")
	r.AwaitReady(3)
	h.Contains(h.Field("Pod", "db-0", "spec.volumes[*].name"), "logs")
	wantEqual(t, "the claim", healUID(h, "PersistentVolumeClaim", "data-db-0"), claim)
}

func TestClaimIsNeverRecreated(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", harness.Templates(`
		apiVersion: v1
		kind: PersistentVolumeClaim
		metadata: {name: files}
		spec: {accessModes: ["{{ .Values.mode }}"], resources: {requests: {storage: 1Gi}}}`))
	spec := "{onImmutable: Recreate, values: {mode: %s}}"
	r := h.Release("shop", fmt.Sprintf(spec, "ReadWriteOnce"))
	r.AwaitReady(1)
	mark := h.Mark()
	r.Patch(fmt.Sprintf(spec, "ReadWriteMany"))
	r.AwaitReason("Refused", "PersistentVolumeClaim/files", "would lose data")
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))
}
