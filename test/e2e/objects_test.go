package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

func TestNullsInACustomResourceAreKeptAndHealed(t *testing.T) {
	h := harness.New(t)
	collector := "Collector." + h.Group
	h.Apply(driftCRD(h, "Collector", "{mode: {type: string}, config: {type: object, x-kubernetes-preserve-unknown-fields: true}}"))
	h.Publish("shop", "1.0.0", harness.Templates(h.Custom("Collector", "c", "{mode: null, config: {batch: null, empty: {}}}"),
		harness.Annotated(h.Custom("Collector", "hook", "{unknown: null}"), "helm.sh/hook: pre-install")))
	r := h.Release("shop", "drift: {additions: Remove}")
	r.AwaitReady(1)
	const want = `{"config":{"batch":null,"empty":{}}}`
	h.WantField(collector, "c", "spec", want)
	h.Patch(collector, "c", "metadata: {annotations: {seen: once}}", "controller")
	healNoDrift(h, r)

	h.Patch(collector, "c", "[{op: remove, path: /spec/config/batch}]", "kubectl-edit")
	r.AwaitEvent(v1.EventDriftHealed, "/spec/config/batch changed")
	h.WantField(collector, "c", "spec", want)
	h.Patch(collector, "c", "spec: {config: {empty: {key: a}}}", "kubectl-edit")
	r.AwaitEvent(v1.EventDriftHealed, "/spec/config/empty/key added")
	h.WantField(collector, "c", "spec", want)
}

func TestWhatControllersAddOrFillStays(t *testing.T) {
	h := harness.New(t)
	const webhooks, expressions = "ValidatingWebhookConfiguration", "webhooks[?(@.name=='check.example.com')].namespaceSelector.matchExpressions[*].key"
	webhook := func(name string) string {
		return "{name: " + name + ", admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Ignore, clientConfig: {service: " +
			"{name: none, namespace: none}}, namespaceSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}}"
	}
	chart := func(selector, hooks string) harness.Files {
		return harness.Templates(
			"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: "+selector+", ports: [{port: 80}]}}",
			"{apiVersion: v1, kind: Secret, metadata: {name: tls, labels: "+selector+"}, data: {key: ''}}",
			"{apiVersion: admissionregistration.k8s.io/v1, kind: "+webhooks+", metadata: {name: "+h.Namespace+"}, webhooks: ["+hooks+"]}",
			"{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web}, spec: {podSelector: {}, ingress: []}}",
			healClusterRole(h.Namespace))
	}
	h.Publish("shop", "1.0.0", chart("{app: web, tier: front}", webhook("check.example.com")))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	h.Patch("Service", "web", "spec: {selector: {hash: abc}}", "rollouts-controller")
	h.Patch("Secret", "tls", "data: {key: a2V5}", "cert-controller")
	h.Patch(webhooks, h.Namespace, "[{op: add, path: /webhooks/0/namespaceSelector/matchExpressions/-, value: {key: aks, operator: DoesNotExist}}]", "admissionsenforcer")
	h.Patch(webhooks, h.Namespace, "[{op: replace, path: /webhooks/0/failurePolicy, value: Fail}]", "pilot-discovery")
	check := func(selector string) {
		t.Helper()
		healNoDrift(h, r)
		h.WantField("Service", "web", "spec.selector", selector)
		h.WantField("Secret", "tls", "data.key", "a2V5")
		h.WantField(webhooks, h.Namespace, expressions, "skip aks")
		h.WantField(webhooks, h.Namespace, "webhooks[?(@.failurePolicy=='Fail')].name", "check.example.com")
	}
	check(`{"app":"web","hash":"abc","tier":"front"}`)

	// The chart's own changes arrive, twice running, and the additions stay.
	h.Publish("shop", "2.0.0", chart("{app: web}", webhook("first.example.com")+", "+webhook("check.example.com")))
	r.AwaitReady(2)
	check(`{"app":"web","hash":"abc"}`)
	h.Publish("shop", "3.0.0", chart("{app: shop}", webhook("check.example.com")))
	r.AwaitReady(3)
	check(`{"app":"shop","hash":"abc"}`)

	for _, edit := range []struct{ kind, name, patch, manager, told string }{
		{"Service", "web", "spec: {selector: {mine: a}}", "kubectl-edit", "/spec/selector/mine changed by kubectl-edit"},
		{"Service", "web", "spec: {selector: {mine: a}}", "Mozilla", "/spec/selector/mine changed by Mozilla"},
		{"Service", "web", "spec: {selector: {app: other}}", "controller", "/spec/selector/app changed by controller"},
		{"NetworkPolicy", "web", "spec: {ingress: [{}]}", "controller", "/spec/ingress changed by controller"},
		{"ClusterRole", h.Namespace, "[{op: add, path: /rules/0/verbs/-, value: delete}]", "controller", "/rules/0/verbs changed by controller"},
	} {
		h.Patch(edit.kind, edit.name, edit.patch, edit.manager)
		r.AwaitEvent(v1.EventDriftHealed, edit.kind+"/", edit.told)
	}
	h.WantField("Service", "web", "spec.selector", `{"app":"shop"}`)
}

func TestADroppedFieldDoesNotComeBack(t *testing.T) {
	h := harness.New(t)
	web := strings.Replace(rivalWeb, "volumes: [{name: cache, emptyDir: {}}]", "HERE", 1)
	h.Publish("shop", "1.0.0", harness.Templates(
		strings.Replace(web, "HERE", "serviceAccountName: runner", 1), strings.Replace(rivalService, "spec: {", "spec: {clusterIP: None, ", 1)))
	r := h.Release("shop", "")
	r.AwaitReady(1)
	h.Publish("shop", "2.0.0", harness.Templates(strings.Replace(web, "HERE", "", 1), rivalService))
	r.AwaitReason("Refused", "Service/web: spec.clusterIP cannot change", "onImmutable: Recreate")
	r.Patch("onImmutable: Recreate")
	r.AwaitReady(2)
	wantEqual(t, "headless", h.Field("Service", "web", "spec.clusterIP") == "None", false)
	h.WantField("Deployment", "web", "spec.template.spec.serviceAccountName", "")
	h.WantField("Deployment", "web", "metadata.generation", "2")
	h.Kubectl("rollout", "restart", "deployment/web")
	healNoDrift(h, r)
}

func TestObjectsThatWaitByDesignAreReady(t *testing.T) {
	h := harness.New(t)
	h.Apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: " + h.Namespace + "}, " +
		"provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}")
	claim := func(class string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: '{{ .Release.Name }}'}, " +
			"spec: {storageClassName: " + class + ", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	}
	h.Publish("shop", "1.0.0", harness.Templates(harness.Deployment("web", "one"), claim(h.Namespace)))
	h.Publish("tenant", "1.0.0", harness.Templates(claim(h.Namespace)))
	h.Publish("classless", "1.0.0", harness.Templates(claim("missing")))
	h.ServiceAccount("deployer", harness.Rule("*", "secrets persistentvolumeclaims events"))
	r, tenant, classless := h.Release("shop", ""), h.Release("tenant", "serviceAccountName: deployer"), h.Release("classless", "")
	r.AwaitReady(1)
	tenant.AwaitReady(1)
	classless.AwaitCondition(v1.ConditionReady, metav1.ConditionFalse, `Pending, with storage class "missing"`)

	h.Publish("shop", "2.0.0", harness.Templates(harness.Deployment("web", "two")+"  paused: true\n", claim(h.Namespace)))
	r.AwaitReady(2)
	h.WantField("Deployment", "web", "status.updatedReplicas", "")
	h.WantField("PersistentVolumeClaim", "shop", "status.phase", "Pending")
	mark := h.Mark()
	r.Sync()
	wantEqual(t, "reads of the claim", h.Requests(mark).Where(func(r harness.Request) bool {
		return r.Resource == "persistentvolumeclaims" && r.Name == "shop"
	}).String(), "")
}
