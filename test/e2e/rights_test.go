package e2e

import (
	"strings"
	"testing"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// grantAsked waits for a refusal that has all the parts, and applies the YAML in it as it stands.
func grantAsked(h *harness.H, r *harness.Release, parts ...string) {
	h.T.Helper()
	_, roles, found := strings.Cut(r.AwaitReason("Forbidden", parts...), "\n---\n")
	if !found {
		h.T.Fatalf("the message has no YAML: %s", r.Condition(v1.ConditionReady).Message)
	}
	command := h.Command(h.T.Context(), "kubectl", "apply", "-f", "-")
	command.Stdin = strings.NewReader(roles)
	if out, err := command.CombinedOutput(); err != nil {
		h.T.Fatalf("kubectl apply: %v\n%s\n%s", err, out, roles)
	}
}

func rightsChart() []harness.Files {
	return []harness.Files{harness.Values("{all: false, colour: red}"), harness.Templates(
		harness.ConfigMap("settings", "{{ .Values.colour }}"), `
		{{ if .Values.all }}
		apiVersion: networking.k8s.io/v1
		kind: Ingress
		metadata: {name: web}
		spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
		---
		apiVersion: policy/v1
		kind: PodDisruptionBudget
		metadata: {name: web}
		spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
		---
		apiVersion: rbac.authorization.k8s.io/v1
		kind: Role
		metadata: {name: web}
		rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [watch]}]
		---
		apiVersion: rbac.authorization.k8s.io/v1
		kind: RoleBinding
		metadata: {name: web}
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: web}
		subjects: [{kind: ServiceAccount, name: default}]`,
		harness.Deployment("web", "sandbox/ok"),
		harness.HookJob("migrate", "pre-install,pre-upgrade,pre-delete", "sandbox/ok")+"{{ end }}",
	)}
}

var rightsOfTheWholeChart = []string{"ingresses", "poddisruptionbudgets", "deployments", "jobs", `"roles"`, "rolebindings", "leases"}

// rightsSuffice takes an installed release through healing, an upgrade and its uninstall, with no further grant.
func rightsSuffice(h *harness.H, r *harness.Release, revision int) {
	r.AwaitReady(revision)
	h.Delete("Ingress", "web")
	h.AwaitObject("Ingress", "web")
	r.Patch("values: {colour: blue}")
	r.AwaitReady(revision + 1)
	h.WantField("ConfigMap", "settings", "data.value", "blue")
	r.Delete()
	r.AwaitGone()
	for _, kind := range []string{"Ingress", "PodDisruptionBudget", "Role", "RoleBinding", "Deployment"} {
		h.AwaitGone(kind, "web")
	}
	wantEqual(h.T, "records", len(h.History(r.Name)), 0)
}

func TestMissingRightsAreListedAtOnceBeforeAnyChange(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", rightsChart()...)
	h.ServiceAccount("deployer", harness.Rule("*", "configmaps secrets"))
	// Masking these words would spoil the YAML.
	valuesSecret(h, "db", map[string]string{"values.yaml": "{user: shop, kind: Role, verbs: [create, patch]}"})
	r := h.Release("shop", "{serviceAccountName: deployer, valuesFrom: [{kind: Secret, name: db}]}")
	r.AwaitReady(1)
	h.Contains(r.Condition(v1.ConditionReady).Message, "shop 1.0.0")

	mark := h.Mark()
	r.Patch("values: {all: true, colour: green}")
	if message := r.AwaitReason("Forbidden", rightsOfTheWholeChart...); strings.Contains(message, "configmaps") {
		t.Errorf("it asks for what the account has: %s", message)
	}
	wantNoWrites(t, h.Writes(mark).Except("releases", "events"))
	grantAsked(h, r, rightsOfTheWholeChart...)
	rightsSuffice(h, r, 2)
}

func TestOneGrantIsEnoughForAnAccountWithNoRights(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", rightsChart()...)
	h.ServiceAccount("deployer")
	r := h.Release("shop", "{serviceAccountName: deployer, values: {all: true}}")
	grantAsked(h, r, append([]string{"secrets", "configmaps"}, rightsOfTheWholeChart...)...)
	rightsSuffice(h, r, 1)
}

func TestNamespaceIsCreatedWithTheRightsAskedFor(t *testing.T) {
	h := harness.New(t)
	target := h.In(h.Namespace + "-target")
	h.Publish("shop", "1.0.0", rightsChart()...)
	account := h.ServiceAccount("deployer")
	h.Kubectl("create", "clusterrole", h.Namespace, "--verb=*", "--resource=configmaps,secrets")
	h.Kubectl("create", "clusterrolebinding", h.Namespace, "--clusterrole", h.Namespace, "--user", account)
	r := h.Release("shop", "{serviceAccountName: deployer, createNamespace: true, targetNamespace: "+target.Namespace+"}")
	grantAsked(h, r, "to grant them, apply", `"resources":["namespaces"],"resourceNames":["`+target.Namespace+`"]`)
	r.AwaitReady(1)
	target.WantField("ConfigMap", "settings", "data.value", "red")
}

func TestRightsBeyondTheNamespaceAreListedToo(t *testing.T) {
	h := harness.New(t)
	target := h.In(h.Namespace + "-target")
	h.Publish("shop", "1.0.0", harness.Files{"crds/widget.yaml": h.CRD("Widget")}, harness.Templates(h.Custom("Widget", "first", "{size: 1}"), `
		apiVersion: rbac.authorization.k8s.io/v1
		kind: ClusterRoleBinding
		metadata: {name: "{{ .Release.Namespace }}"}
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
		subjects: [{kind: ServiceAccount, name: default, namespace: "{{ .Release.Namespace }}"}]`))
	h.ServiceAccount("deployer")
	r := h.Release("shop", "{serviceAccountName: deployer, createNamespace: true, targetNamespace: "+target.Namespace+"}")
	r.AwaitReason("Forbidden", "create the namespace "+target.Namespace+" unless it exists")
	h.Kubectl("create", "namespace", target.Namespace)
	grantAsked(h, r, "kind: ClusterRole\n", "customresourcedefinitions", "widgets", "namespaces", "clusterrolebindings", "system:auth-delegator")
	r.AwaitReady(1)
	target.WantField("Widget."+h.Group, "first", "spec.size", "1")
	r.Force()
	r.AwaitReady(2)
	r.Delete()
	r.AwaitGone()
	h.AwaitGone("ClusterRoleBinding", target.Namespace)
}
