package main

import (
	"flag"
	"fmt"
	"path/filepath"
)

var stackDir = flag.String("chart", "",
	"in the scenario chart: the folder of kube-prometheus-stack, with its dependencies in place")

// realChart installs one release of a large chart through each interface, previews a change of every object that has
// the chart's common labels, and makes it.
func realChart() {
	if *stackDir == "" {
		fmt.Println("The scenario chart is skipped: give -chart.")
		return
	}
	names := []string{"stack"}
	first := order{chart: filepath.Base(*stackDir)}
	second := order{chart: first.chart, values: values{"commonLabels": values{"round": "two"}}}
	measure := func(c contender, work func(s shell, note func(string, phase))) {
		c.on(func(r *rig) {
			r.repo.PublishDir(*stackDir, "")
			work(r.newShell(), func(step string, p phase) { p.report(first.chart+", "+c.name+": "+step, 1) })
		})
	}
	measure(noOperator("helm"), func(s shell, note func(string, phase)) {
		helm := func(o order, text string, more ...string) phase {
			return s.run(text, s.tool("helm"), append(more, "upgrade", "--install", "--wait", "-n", namespace, names[0], o.chart,
				"--repo", s.repo.URL, "-f", s.file("values.yaml", o.values))...)
		}
		note("install", helm(first, "REVISION: 1"))
		note("dry run", helm(second, "REVISION: 2", "--dry-run=server"))
		note("upgrade", helm(second, "REVISION: 2"))
	})
	measure(windvane, func(s shell, note func(string, phase)) {
		note("install", s.phase("", func() {
			s.declare(names, first)
			s.releases.await(names, readyAt(1))
		}))
		note("diff", s.withFile("diff", names, second, "round"))
		note("upgrade", s.phase("", func() {
			s.set(names, second.values)
			s.releases.await(names, readyAt(2))
		}))
		s.show(first.chart+": ", "windvane status "+names[0], "Healthy")
	})
	measure(noOperator("apply"), func(s shell, note func(string, phase)) {
		note("install", s.withFile("apply", names, first, asRevision[0]))
		note("upgrade", s.withFile("apply", names, second, asRevision[1]))
		note("no change", s.withFile("apply", names, second, asRevision[1]))
	})
	measure(noOperator("Go"), func(s shell, note func(string, phase)) {
		note("install", s.withGo(goJob{Chart: first.chart, Names: names}, asRevision[0]))
		note("plan", s.withGo(goJob{Plan: true, Chart: first.chart, Names: names, Values: second.values}, "to change"))
		note("upgrade", s.withGo(goJob{Chart: first.chart, Names: names, Values: second.values}, asRevision[1]))
	})
}
