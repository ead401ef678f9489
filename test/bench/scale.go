package main

import (
	"crypto/rand"
	"flag"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/harness"
)

// cost is that of an install and an upgrade together.
type cost struct {
	wall, cpu time.Duration
	memory    mebibytes
}

func costOf(install, upgrade phase) cost {
	return cost{install.wall + upgrade.wall, install.cpu + upgrade.cpu, max(install.memory, upgrade.memory)}
}

var (
	scaleSizes = flag.String("scale", "200,2000", "the numbers of releases in the scenario scale, the smallest first")
	scaleTiny  = flag.Bool("scale-configmap", false, "in the scenario scale: use a chart of one ConfigMap")
)

// scale does the same work with more and more releases. It leaves the most alone for a while.
func scale() {
	var first, last cost
	sizes := strings.Split(*scaleSizes, ",")
	for i, size := range sizes {
		names, name := numbered("app", max(number(size), 1)), chartName
		what := fmt.Sprintf("At %d releases: ", len(names))
		windvane.on(func(r *rig) {
			if *scaleTiny {
				name = "tiny"
				r.repo.Publish(harness.Chart(name, "1.0.0", harness.Values(defaultValues), harness.Templates(templates[1])))
			}
			last = costOf(r.rollOutSmall(names, name))
			if i == len(sizes)-1 {
				idle := r.phase("idle", func() { time.Sleep(*idleFor) })
				r.note(idle, len(names), name)
				report(what+fmt.Sprint("writes in ", *idleFor, " of idling"), fmt.Sprint(idle.writes()), "none")
			}
			r.restart(names, name, 2)
			r.read(names)
		})
		if i == 0 {
			first = last
			continue
		}
		growth := func(now, before time.Duration) string {
			return fmt.Sprintf("%.2f times", now.Seconds()/before.Seconds()*float64(number(sizes[0]))/float64(len(names)))
		}
		report(what+"time for each, against that at "+sizes[0], growth(last.wall, first.wall), "1.2 at most")
		report(what+"CPU for each, against that at "+sizes[0], growth(last.cpu, first.cpu), "1.2 at most")
		report(what+"peak memory", last.memory.String(), "under 250 MiB at 2000")
	}
}

// clutter does the same work in an empty cluster, and in one that is full of other things.
// The chart has a Secret, so that the operator watches that kind.
func clutter() {
	measure := func(fill func(*rig)) (c cost) {
		windvane.on(func(r *rig) {
			r.repo.Publish(chart("guarded", "1.0.0", secretTemplate))
			r.program.Stop()
			fill(r)
			r.program.Start()
			c = costOf(r.rollOutSmall(numbered("app", *fleetSize), "guarded"))
		})
		return c
	}
	empty := measure(func(*rig) {})
	full := measure(func(r *rig) {
		r.each(numbered("group", 500), func(_ int, name string) error { return r.cluster.Client.Create(r.ctx, unrelatedCRD(name)) })
		r.each(numbered("unrelated", 5000), func(_ int, name string) error {
			data := make([]byte, 100<<10)
			rand.Read(data)
			return r.cluster.Client.Create(r.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string][]byte{"data": data}})
		})
		r.settleCluster()
	})
	added := func(what string, before, after float64) {
		report("500 CRDs and 5,000 Secrets of 100 KiB add to "+what, fmt.Sprintf("%+.0f%%", 100*(after/before-1)), "under 10%")
	}
	added("memory", float64(empty.memory), float64(full.memory))
	added("CPU", empty.cpu.Seconds(), full.cpu.Seconds())
	added("time", empty.wall.Seconds(), full.wall.Seconds())
}

// unrelatedCRD is in one of 50 groups, and has a schema of some 20 KB.
func unrelatedCRD(name string) *apiextensionsv1.CustomResourceDefinition {
	fields := map[string]apiextensionsv1.JSONSchemaProps{}
	for _, field := range numbered("field", 100) {
		fields[field] = apiextensionsv1.JSONSchemaProps{Type: "string", Description: strings.Repeat("It says what it is for. ", 7)}
	}
	kind := "Thing" + strings.TrimPrefix(name, "group-")
	group, plural := name[:len(name)-1]+".example.com", strings.ToLower(kind)+"s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", Properties: fields}},
			}},
		},
	}
}
