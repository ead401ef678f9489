package web

import (
	"fmt"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestAPipelineIsDrawnAndApproved(t *testing.T) {
	h := harness.New(t)
	publish(h, "1.0.0", "2.0.0")
	for _, name := range []string{"dev", "staging", "load", "prod"} {
		install(h, name, "")
	}
	p := h.Pipeline("shop", `
		app: {name: shop}
		environments:
		- {name: dev, targets: [{name: dev}]}
		- {name: staging, targets: [{name: staging}], exit: {soak: 1s}}
		- {name: load, after: [dev], targets: [{name: load}]}
		- {name: prod, after: [staging, load], targets: [{name: prod}], entry: {approvals: {count: 1}}}`)
	b := browse(h, "-n", h.Namespace)
	b.open("pipelines")
	p.AwaitRunning("prod", "1.0.0")
	h.Existing("dev").Patch("source: {helm: {version: 2.0.0}}")
	b.shows(".strip", "Waits for 1 approval")
	b.fits("pipelines")
	b.click("a.item")
	b.shows("#node-staging", "Ready 2.0.0")
	b.shows("#node-prod", "1.0.0 next 2.0.0", "Waits for 1 approval")
	b.shows(".stages", "soak: 1s", "approvals: 1")
	b.holds(`document.querySelectorAll(".edge").length == 4 && document.querySelectorAll(".edge.active").length == 2`)
	b.holds(`(([dev, staging, load, prod]) => dev.right < staging.left && staging.bottom < load.top && load.right < prod.left)(
		[...document.querySelectorAll(".node")].map(e => e.getBoundingClientRect()))`)
	b.fits("pipeline")

	// A dialog that was left open names a candidate that has gone by.
	prod := p.AwaitWaiting("prod", "1 approval")
	b.click("#approve-prod")
	b.holds(fmt.Sprintf("Boolean(document.querySelector('dialog [name=id]').value = %q)", prod.Current.ID))
	b.click("dialog .primary")
	b.shows("#toast.bad", "no longer on its way to prod")

	b.confirm("#approve-prod", "2.0.0 for prod", prod.Candidate.ID)
	p.AwaitRunning("prod", "2.0.0")
	b.shows("#node-prod", "Ready 2.0.0")
	b.click(".stages section:last-child a.item")
	b.shows("h1", "prod Ready")
}

func TestAChartAPIThatAppearsIsShownWithItsInstances(t *testing.T) {
	h := harness.New(t)
	publish(h, "1.0.0")
	install(h, "plain", "")
	b := browse(h, "-n", h.Namespace)
	b.open("chartapis")
	h.Apply(fmt.Sprintf(`{apiVersion: windvane.dev/v1, kind: ChartAPI, metadata: {name: shops}, spec: {
		api: {group: %s, version: v1, kind: Shop}, source: {interval: 1s, helm: {url: %q, chart: shop}}, expose: [colour]}}`, h.Group, h.Repo.URL))
	b.shows(".rows", "Shop."+h.Group, "Ready")
	b.fits("chartapis")
	b.click("#api-shops")
	h.Resource("Shop." + h.Group)
	for _, name := range []string{"north", "south"} {
		h.Apply(h.Custom("Shop", name, "{colour: red}"))
	}
	b.lists("north south")
	b.shows("main", "2 of 2 up to date", "2 Ready")
	b.fits("chartapi")

	b.open("")
	b.lists("north plain south")
	b.choose("kind", "S")
	b.lists("north south")
	b.click("a.item")
	b.shows(".tree", "Deployment", "Healthy")
	b.click("#tab-values")
	b.shows("pre", "colour: red")

	h.Repo.Down()
	b.open("chartapis")
	b.shows("tr:has(#api-shops) .pill.bad", "Source failing")
}
