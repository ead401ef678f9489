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
