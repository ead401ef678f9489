package chartapi

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// anything is a chart that makes whatever its values say.
var anything = harness.Files{
	"values.yaml":          "{colour: red, image: {name: shop, tag: a}, extra: []}",
	"templates/extra.yaml": "{{ range .Values.extra }}\n---\n{{ toYaml . }}\n{{ end }}",
	"templates/shown.yaml": harness.ConfigMap("{{ .Release.Name }}", "{{ .Values.colour }} {{ .Values.image.name }}:{{ .Values.image.tag }}"),
}

// grantEverywhere gives a user rights in the whole cluster. They take a moment to come into force.
func grantEverywhere(h *harness.H, user string, rules ...rbacv1.PolicyRule) {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: "granted-"}, Rules: rules}
	h.In("").Create(role)
	h.Kubectl("create", "clusterrolebinding", role.Name, "--clusterrole", role.Name, "--user", user)
}

func TestWhoMayWriteAnInstance(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", anything)
	user := "tenant-" + h.Namespace
	h.Grant(user, harness.Rule("*", "shops"))
	tenant := h.ClientAs(user)
	a := declare(h, "Shop", "")

	// From the first moment at which the kind is served.
	h.Resource("Shop")
	refused(h, a.try(tenant, a.document("main", "{}")), "'escalate' on shops."+h.Group)
	a.put("main", "{}")
	a.awaitReady("main", "1.0.0", 1)
	refused(h, a.try(tenant, a.document("main", "{colour: blue}")), "escalate")
	refused(h, a.try(tenant, a.document("main", "{}", v1.AnnotationUnset+": colour")), "escalate")
	refused(h, a.try(tenant, a.document("main", "{}", v1.AnnotationRollbackTo+": '1'")), "escalate")
	refused(h, tenant.Delete(t.Context(), h.Get("Shop", "main")), "escalate")
	h.Must(a.try(tenant, a.document("main", "{}", v1.AnnotationSuspend+": busy")))

	// A policy that someone loosens is put back.
	binding := "windvane.authors.shops." + h.Group
	h.Patch("ValidatingAdmissionPolicyBinding", binding, "spec: {matchResources: {objectSelector: {matchLabels: {never: matches}}}}", "kubectl-edit")
	h.AwaitField("ValidatingAdmissionPolicyBinding", binding, "spec.matchResources", "")

	a.change("{expose: [colour, image.tag]}")
	a.awaitReason("Served")
	// The API server judges by the old schema for a moment after the CRD is written.
	h.Eventually("the narrower schema", func() bool { return a.try(tenant, a.document("main", "{extra: []}")) != nil })
	h.Must(a.try(tenant, a.document("main", "{colour: blue, image: {tag: b}}")))
	refused(h, a.try(tenant, a.document("main", "{extra: []}")), ".spec.extra")
	refused(h, a.try(tenant, a.document("main", "{image: {name: other}}")), ".spec.image.name")
	a.annotate("main", v1.AnnotationUnset, "image.name")
	a.awaitInstance("main", "InvalidSpec", "does not expose image.name")
}

func TestAggregatedRoles(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", anything)
	a := serve(h, "Shop", "expose: []")
	a.put("main", "{}")
	for _, role := range []string{"view", "edit"} {
		h.Kubectl("create", "rolebinding", role, "--clusterrole", role, "--user", role+h.Namespace)
	}
	viewer, editor := h.ClientAs("view"+h.Namespace), h.ClientAs("edit"+h.Namespace)
	h.Await("the editor's rights", func() error { return a.try(editor, a.document("new", "{}")) })
	h.Await("the viewer's rights", func() error {
		return viewer.Get(t.Context(), client.ObjectKey{Namespace: h.Namespace, Name: "main"}, h.Get("Shop", "main"))
	})
	refused(h, a.try(viewer, a.document("new", "{}")), "forbidden")
	refused(h, a.kubectl("new", "{colour: blue}"), `unknown field "spec.colour"`)
	refused(h, editor.Status().Update(t.Context(), h.Get("Shop", "main")), "forbidden")
}

func TestInstancesAreConfined(t *testing.T) {
	h := harness.New(t)
	other := h.Sibling()
	other.Secret("theirs", map[string][]byte{"key": []byte("hidden")})
	h.Publish("shop", "1.0.0", anything, harness.Files{
		"templates/peek.yaml": `{{ with .Values.peek }}{{ fail (toJson (lookup "v1" "Secret" . "theirs")) }}{{ end }}`,
	})
	a := serve(h, "Shop", "")
	a.put("elsewhere", "{extra: [{apiVersion: v1, kind: ConfigMap, metadata: {name: stray, namespace: "+other.Namespace+"}}]}")
	a.put("wide", "{extra: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "+h.Namespace+"}}]}")
	a.put("peek", "{peek: "+other.Namespace+"}")
	a.awaitInstance("elsewhere", "Refused", other.Namespace)
	a.awaitInstance("wide", "Refused", "allowClusterObjects")
	h.Eventually("the lookup's failure", func() bool {
		return len(a.instance("peek").Status.Conditions) > 0 && a.instance("peek").Status.NextAttemptAt != nil
	})
	if status := h.Field("Shop", "peek", "status"); strings.Contains(status, "aGlkZGVu") || strings.Contains(status, "resourceVersion") {
		t.Errorf("a Secret of another namespace was read: %s", status)
	}
	if other.Get("ConfigMap", "stray") != nil || h.Get("ClusterRole", h.Namespace) != nil {
		t.Error("an instance made an object outside its namespace")
	}
	a.change("{allowClusterObjects: true}")
	a.sync("wide")
	a.awaitReady("wide", "1.0.0", 1)
}

func TestInstancesActAsTheAccount(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", anything)
	h.Repo.RequireBasicAuth("platform", "open-sesame-42")
	user := "tenant-" + h.Namespace
	h.Grant(user, harness.Rule("*", "shops"))
	h.ServiceAccount("deployer", harness.Rule("*", "configmaps secrets"))
	// The tenant's Secret of the same name is not the one that is meant.
	h.Secret(h.Namespace, map[string][]byte{"username": []byte("platform"), "password": []byte("wrong")})
	a := declare(h, "Shop", "{template: {serviceAccountName: deployer}, source: {secretRef: {name: "+h.Namespace+"}}}")
	a.awaitReason("SourceFailed", "source.secretRef", h.Operator.SystemNamespace)
	h.In(h.Operator.SystemNamespace).Secret(h.Namespace, map[string][]byte{"username": []byte("platform"), "password": []byte("open-sesame-42")})
	a.awaitReason("Served")

	mark := h.Mark()
	h.Must(a.try(h.ClientAs(user), a.document("main", "{colour: blue}")))
	a.put("main", "{}")
	a.awaitReady("main", "1.0.0", 1)
	writes := h.Writes(mark).To("configmaps", "secrets")
	if own := writes.Where(func(r harness.Request) bool { return !strings.HasSuffix(r.As, ":deployer") }); len(own) > 0 || len(writes) == 0 {
		t.Errorf("not all was written as the account:\n%s", writes)
	}
	a.put("main", "{extra: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: more}}]}")
	a.awaitInstance("main", "Forbidden", "serviceaccounts")
}

func TestWhoMayWriteAChartAPI(t *testing.T) {
	h := harness.New(t)
	h.Publish("shop", "1.0.0", settings)
	a, user := serve(h, "Shop", ""), "author-"+h.Namespace
	author := h.ClientAs(user)
	create := func(spec string) error {
		return author.Create(t.Context(), api{h, "Store", "store-" + h.Namespace}.object(spec), client.DryRunAll)
	}
	awaitRefusal := func(spec, want string) {
		h.Eventually("a refusal with "+want, func() bool { err := create(spec); return err != nil && strings.Contains(err.Error(), want) })
	}
	grantEverywhere(h, user, harness.Rule("get create update delete", "chartapis chartapis/status"))
	awaitRefusal("", "'escalate' on chartapis")
	refused(h, author.Delete(t.Context(), a.get()), "escalate")
	forged := a.get()
	forged.Status.Editions[0].Source.Helm.Chart = "another"
	refused(h, author.Status().Update(t.Context(), forged), "escalate")

	const account = "template: {serviceAccountName: deployer}"
	grantEverywhere(h, user, harness.Rule("escalate", "chartapis"))
	h.Await("the right to escalate", func() error { return create("") })
	refused(h, create(account), "'impersonate'")
	grantEverywhere(h, user, harness.Rule("impersonate", "serviceaccounts"))
	h.Await("the right to impersonate", func() error { return create(account) })
}

func TestAHookReplacesNothingInAnotherNamespace(t *testing.T) {
	h := harness.New(t)
	other := h.Sibling()
	other.Apply(harness.ConfigMap("theirs", "a"))
	h.Publish("shop", "1.0.0", anything)
	a := serve(h, "Shop", "{template: {adopt: Unowned, deletionTimeout: 2s}}")
	a.put("main", "{extra: [{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: "+other.Namespace+", annotations: {helm.sh/hook: pre-delete}}}]}")
	a.awaitReady("main", "1.0.0", 1)
	h.Delete("Shop", "main")
	h.AwaitGone("Shop", "main")
	other.WantField("ConfigMap", "theirs", "data.value", "a")
}
