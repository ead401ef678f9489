package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

// The new resources wait for the old ones to go, so those must not be held for them.
func TestParentsThatAreRenamedAndKeepTheirReleaseNames(t *testing.T) {
	tr := newTree(t)
	tr.commit(harness.Files{
		"east/apps.yaml": tr.parent("shops", "shops"), "shops/one.yaml": tr.child("one"),
		"west/apps.yaml": tr.parent("banks", "banks"), "banks/two.yaml": tr.child("two"),
	})
	east, west := tr.follow("east", "east"), tr.follow("west", "west")
	east.AwaitReady(1)
	west.AwaitReady(1)
	one, two := tr.untouched("one"), tr.untouched("two")

	tr.commit(harness.Files{
		"east/apps.yaml": tr.parent("stores", "shops", "releaseName: shops"),
		"west/apps.yaml": tr.parent("lenders", "banks", "releaseName: banks"),
	})
	tr.Existing("stores").AwaitReady(1)
	tr.Existing("lenders").AwaitReady(1)
	east.AwaitReady(2)
	west.AwaitReady(2)
	one()
	two()
}

// A quota stops the revision where a crash might: after the ledger lists the new parent, and before the record is made.
func TestAnInterruptedRenameOfAParentNeedsNoApproval(t *testing.T) {
	tr := newTree(t)
	tr.commit(harness.Files{"root/apps.yaml": tr.parent("shops", "apps"), "apps/one.yaml": tr.child("one")})
	root := tr.follow("root", "root")
	root.AwaitReady(1)
	one := tr.untouched("one")
	tr.Kubectl("create", "quota", "secrets", "--hard=secrets=3")
	tr.AwaitField("ResourceQuota", "secrets", "status.used.secrets", "3")

	tr.commit(harness.Files{"root/apps.yaml": tr.parent("stores", "apps")})
	root.AwaitReason("ApplyFailed", "exceeded quota")
	tr.Delete("ResourceQuota", "secrets")
	root.AwaitReady(2)
	tr.awaitOwner("Release", "one", "stores")
	one()
}

func TestRevertingTheRemovalOfAParentStopsItsUninstall(t *testing.T) {
	tr := newTree(t)
	tr.commit(harness.Files{
		"root/shops.yaml": tr.parent("shops", "shops"), "shops/one.yaml": tr.child("one"),
		"root/stay.yaml": harness.ConfigMap("in-root", "x"), "banks/stay.yaml": harness.ConfigMap("in-banks", "x"),
	})
	root, banks := tr.follow("root", "root"), tr.follow("banks", "banks")
	root.AwaitReady(1)
	banks.AwaitReady(1)
	one := tr.untouched("one")

	// The child's new parent is held up, so its old one is deleted and waits.
	banks.Patch("approval: Manual")
	tr.commit(harness.Files{"root/shops.yaml": "", "shops/one.yaml": "", "banks/one.yaml": tr.child("one")})
	root.AwaitReason("AwaitingApproval")
	tr.Windvane("approve", "root")
	tr.Existing("shops").AwaitReason("Uninstalling", "it is moving to banks")

	tr.repo.Git("revert", "--no-edit", "HEAD")
	tr.commit(nil)
	root.AwaitReady(3)
	tr.awaitOwner("Release", "one", "shops")
	one()
}
