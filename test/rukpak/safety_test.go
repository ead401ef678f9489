package rukpak

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestARenamedDeploymentGetsItsObjects(t *testing.T) {
	h := harness.New(t)
	source := archive(h, "shop", manifests(harness.ConfigMap("page", "a"), h.CRD("Widget")))
	old := deploy(h, "old", plainClass, source)
	old.awaitRevision(1)
	uids := func() string {
		return h.Field("ConfigMap", "page", "metadata.uid") + h.Field("CustomResourceDefinition", h.CRDName("Widget"), "metadata.uid")
	}
	before := uids()
	renamed := deploy(h, "new", plainClass, source)
	renamed.await("Ready False OwnershipConflict")
	h.Delete(kind, old.name)
	renamed.awaitRevision(1)
	h.AwaitGone(kind, old.name)
	renamed.wantOwned(h.Get("ConfigMap", "page"))
	renamed.wantOwned(h.Get("CustomResourceDefinition", h.CRDName("Widget")))
	if uids() != before {
		t.Error("the objects were made anew")
	}
}

func TestAnUpgradeKeepsACRD(t *testing.T) {
	h := harness.New(t)
	d := deploy(h, "shop", plainClass, archive(h, "one", manifests(harness.ConfigMap("page", "a"), h.CRD("Widget"))))
	d.awaitRevision(1)
	h.Apply(h.Custom("Widget", "mine", "{size: 1}"))
	d.apply(archive(h, "two", manifests(harness.ConfigMap("page", "a"))))
	d.awaitRevision(2)
	h.WantField("CustomResourceDefinition", h.CRDName("Widget"), "metadata.ownerReferences", "")
	h.WantField("Widget."+h.Group, "mine", "spec.size", "1")
}

func TestTheReasonForAMissingCRDOutlastsMasking(t *testing.T) {
	h := harness.New(t)
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: install its CRD first}}"
	d := deploy(h, "shop", plainClass, archive(h, "shop", manifests(secret, h.Custom("Widget", "one", "{size: 1}"))))
	d.await("Installed False ErrorGettingReleaseState", "[redacted]")
}
