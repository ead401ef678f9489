package rukpak

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestAdmission(t *testing.T) {
	h := harness.New(t)
	good := archive(h, "good", page("a", "b"))
	text := func(version, name, class, source string) string {
		return (&deployment{h: h, name: name, version: version, class: class}).text(source)
	}
	withSource := func(source string) string { return text("v1alpha2", "a", plainClass, source) }
	for object, want := range map[string]string{
		text("v1alpha2", strings.Repeat("a", 53), plainClass, good):               "may not be longer than 52",
		text("v1alpha1", strings.Repeat("a", 46), plainClass, good):               "or 45 with spec.template",
		text("v1alpha2", "a", "invalid/class-name", good):                         `Invalid value: "invalid/class-name": spec.provisionerClassName`,
		withSource("{type: git}"):                                                 "set exactly one of http, git, image and configMaps",
		withSource("{type: http, http: {url: a}, image: {ref: a}}"):               "set exactly one of http, git, image and configMaps",
		withSource("{type: git, http: {url: a}}"):                                 "spec.source.type: Invalid value",
		withSource("{type: git, git: {repository: a, ref: {}}}"):                  "set exactly one of branch, tag and commit",
		withSource("{type: git, git: {repository: a, ref: {tag: a, branch: b}}}"): "set exactly one of branch, tag and commit",
	} {
		if err := h.TryApply(object); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %s", object, err, want)
		}
	}
}

func TestWhatCannotBeHonouredIsNamed(t *testing.T) {
	h := harness.New(t)
	good := archive(h, "good", page("a", "b"))
	other := deploy(h, "other", "someone-elses", good)
	deploy(h, "registry", "core-rukpak-io-registry", good).await("Installed False InstallFailed", "spec.provisionerClassName: registry+v1")
	old := handle(h, "old", "v1alpha1", plainClass)
	old.apply("{type: upload, upload: {}}")
	old.await("Installed False InstallFailed", "spec.template.spec.source.type: upload is not supported")
	old.apply(good)
	h.Patch(kind, old.name, "{spec: {template: {spec: {provisionerClassName: core-rukpak-io-registry}}}}", "kubectl")
	old.await("Installed False", "spec.template.spec.provisionerClassName: registry+v1")

	if got := other.field("status") + other.field("metadata.finalizers"); got != "" {
		t.Errorf("another provisioner's resource got %s", got)
	}
}

func TestAnotherClassOrNamespaceRemovesNothing(t *testing.T) {
	h := harness.New(t)
	d := deploy(h, "shop", plainClass, archive(h, "shop", page("page", "a")))
	d.awaitRevision(1)
	h.Patch(kind, d.name, "{spec: {installNamespace: default}}", "kubectl")
	d.await("Installed False", "but it is installed as "+h.Namespace)
	h.Patch(kind, d.name, "{spec: {provisionerClassName: mine, installNamespace: "+h.Namespace+"}}", "kubectl")
	d.await("Installed False", "restore the class")
	d.annotate("windvane.dev/handed-to", "mine")
	h.AwaitField(kind, d.name, "metadata.finalizers", "")
	h.WantField("ConfigMap", "page", "data.value", "a")
}

func TestV1alpha1(t *testing.T) {
	h := harness.New(t)
	checkEditing(h, handle(h, "shop", "v1alpha1", plainClass))
}

func checkEditing(h *harness.H, d *deployment) {
	unpacked := map[string]string{"v1alpha1": "HasValidBundle", "v1alpha2": "Unpacked"}[d.version]
	d.apply(archive(h, "one", page(d.name+"-one", "1")))
	d.awaitRevision(1)
	d.await(unpacked + " True UnpackSuccessful")
	d.apply(strings.Replace(archive(h, "two", page(d.name+"-two", "2")), "two.tgz", "absent.tgz", 1))
	d.await(unpacked+" False UnpackFailed", "404")
	d.apply(archive(h, "two", page(d.name+"-two", "2")))
	d.awaitRevision(2)
	d.wantOwned(d.target().Get("ConfigMap", d.name+"-two"))
	d.target().AwaitGone("ConfigMap", d.name+"-one")
}

func TestTheOperatorsNotifiersHearOfBundleDeployments(t *testing.T) {
	h := harness.New(t)
	own := h.In(h.Operator.SystemNamespace)
	own.Secret(h.Namespace, map[string][]byte{"address": []byte(h.Repo.URL + "/hook")})
	own.Apply("{apiVersion: windvane.dev/v1, kind: Notifier, metadata: {name: " + h.Namespace + "}, spec: {type: Slack, secretRef: {name: " + h.Namespace +
		"}, selector: {matchLabels: {test: " + h.Namespace + "}}}}")
	own.AwaitField("Notifier", h.Namespace, "status.conditions[0].status", "True")
	d := handle(h, "shop", "v1alpha2", plainClass)
	h.Apply(strings.Replace(d.text(archive(h, "shop", page("page", "a"))), "metadata: {", "metadata: {labels: {test: "+h.Namespace+"}, ", 1))
	h.Eventually("a notification", func() bool { return h.Repo.Requests("/hook") > 0 })
	own.Delete("Notifier", h.Namespace)
}

func TestTheGarbageCollectorTakesNothingThatIsToStay(t *testing.T) {
	h := harness.New(t)
	hook := harness.Annotated(harness.ConfigMap("seed", "a"), "helm.sh/hook: pre-install")
	handed := deploy(h, "handed", helmClass, archive(h, "handed", shop("1.0.0", hook)))
	deleted := deploy(h, "deleted", plainClass, archive(h, "deleted", page("page", "a")))
	handed.awaitRevision(1)
	deleted.awaitRevision(1)

	h.Kubectl("annotate", "configmap", "page", "helm.sh/resource-policy=keep")
	handed.annotate("windvane.dev/handed-to", "mine")
	handed.await("Ready False HandedOver")
	for _, d := range []*deployment{handed, deleted} {
		h.Delete(kind, d.name)
		h.AwaitGone(kind, d.name)
	}
	h.WantField("ConfigMap", "page", "metadata.ownerReferences", "")
	h.WantField("ConfigMap", "seed", "metadata.ownerReferences", "")
	h.WantField("Deployment", handed.name, "metadata.ownerReferences", "")
	h.In(system).WantField("Secret", handed.record(1), "metadata.ownerReferences", "")
}
