package web

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestARollbackThatWouldBeRefusedIsNotOffered(t *testing.T) {
	h := harness.New(t)
	publish(h, "1.0.0")
	// Windvane did not write revision 1, and revision 3 never becomes healthy.
	h.Helm("install", "shop", "shop", "--repo", h.Repo.URL, "--set", "colour=grey")
	r := install(h, "shop", "values: {colour: red}")
	r.AwaitReady(2)
	r.Patch("values: {image: sandbox/pull-error}")
	r.AwaitReason("Unhealthy")
	r.Patch("values: {image: null}")
	r.AwaitReady(4)
	b := browse(h, "-n", h.Namespace)
	b.open("releases/" + h.Namespace + "/shop?tab=history")
	b.shows(".history tr:last-child", "annot roll back to revision 1", "did not write")
	b.holds(`[...document.querySelectorAll(".history button")].map(e => e.id).join() == "rollback-3,rollback-2"`)
	b.fits("rollbacks")

	b.click("#rollback-3")
	b.shows("dialog .warn", "revision 3 never was healthy")
	b.click("dialog [formmethod]")

	// A dialog that was left open may name a revision that is refused by now.
	b.click("#rollback-2")
	b.holds(`!document.querySelector("dialog .warn") && Boolean(document.querySelector("dialog [name=revision]").value = 1)`)
	b.click("dialog .primary")
	b.shows("#toast.bad", "cannot roll back to revision 1")
	h.WantField("Release", "shop", `metadata.annotations.windvane\.dev/rollback-to`, "")
}
