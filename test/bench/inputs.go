package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"

	"golang.org/x/sync/errgroup"

	"windvane.dev/windvane/internal/inputs/source/sourcetest"
	"windvane.dev/windvane/test/harness"
)

var inputSizes = flag.String("percent", "10,100", "sizes in the scenarios monorepo, overlays and encrypted")

// eachSize calls work with a function that scales a full size.
func eachSize(work func(scaled func(full int) int)) {
	for percent := range strings.SplitSeq(*inputSizes, ",") {
		work(func(full int) int { return max(1, full*number(percent)/100) })
	}
}

// monorepo has a chart, a kustomization and source code for each application: 100 files in 19 folders.
func monorepo() {
	eachSize(func(scaled func(int) int) {
		names, random := numbered("app", scaled(500)), rand.New(rand.NewPCG(1, 1))
		files := sourcetest.In("deploy", folders(names, "one"))
		for _, name := range names {
			own := sourcetest.In("charts/"+name, chart(name, "1.0.0"))
			for i := 0; len(own) < 98; i++ {
				own[fmt.Sprintf("services/%s/pkg%d/file%d.go", name, i%15, i)] = sourceCode(random)
			}
			maps.Copy(files, own)
		}
		edit := func(message string) harness.Files {
			files := sourcetest.In("deploy", folders(names[:1], message))
			files["charts/"+names[0]+"/values.yaml"] = strings.Replace(defaultValues, "one", message, 1)
			return files
		}
		workload{
			what: fmt.Sprintf("%d files, %d releases", len(files), len(names)), files: files, names: names,
			releasePath: "charts/", kustomizationPath: "deploy/", objects: 4 * len(names),
			commits: []commit{
				{"one", edit("two"), names[:1]},
				{"none", harness.Files{"services/" + names[0] + "/pkg0/file0.go": sourceCode(random)}, nil},
			},
			uncommitted: edit("three"), peer: (*input).cloneAndFetch,
		}.run()
	})
}

// sourceCode returns about 1 KB of text, which compresses to about half.
func sourceCode(random *rand.Rand) string {
	var text strings.Builder
	for range 5 + random.IntN(30) {
		fmt.Fprintf(&text, "func f%x(n int) int { return n * %d }\n", random.Uint32(), random.Uint32())
	}
	return text.String()
}

// overlays builds each overlay on one of ten bases, which share another base and a component.
func overlays() {
	const overlay = `resources: [../../bases/%[2]s]
components: [../../components/limits]
namePrefix: %[1]s-
labels: [{pairs: {tenant: %[1]s}, includeSelectors: true}]
images: [{name: ` + goodImage + `, newTag: %[1]s}]
configMapGenerator: [{name: settings, literals: [message=%[3]s]}]
`
	const limits = `apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec: {template: {spec: {containers: [{name: main, resources: {limits: {memory: %s}}}]}}}
`
	eachSize(func(scaled func(int) int) {
		names, bases := numbered("app", scaled(200)), numbered("base", 10)
		component := func(memory string) harness.Files {
			return harness.Files{"components/limits/kustomization.yaml": fmt.Sprintf(limits, memory)}
		}
		files := sourcetest.Merge(folders([]string{"common"}, "one"), component("64Mi"))
		for _, base := range bases {
			files["bases/"+base+"/kustomization.yaml"] = "resources: [../../common]\n" +
				"commonAnnotations: {base: " + base + "}\n"
		}
		for i, name := range names {
			files["overlays/"+name+"/kustomization.yaml"] = fmt.Sprintf(overlay, name, bases[i%len(bases)], "one")
		}
		edited := "overlays/" + names[0] + "/kustomization.yaml"
		workload{
			what: fmt.Sprintf("%d overlays", len(names)), files: files, names: names,
			releasePath: "overlays/", kustomizationPath: "overlays/", objects: 5 * len(names),
			commits:     []commit{{"all", component("128Mi"), names}},
			uncommitted: harness.Files{edited: fmt.Sprintf(overlay, names[0], bases[0], "two")},
			peer:        (*input).kustomizeEach,
		}.run()
	})
}

// encrypted has Secrets, each in a file of its own: all in one release, and then ten in each.
func encrypted() {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: secret-%04d}\n" +
		"stringData: {user: user-%x, password: pass-%x, url: \"postgres://db-%x.example.com\"}\n"
	t := &sourcetest.Standalone{}
	defer t.Close()
	key := sourcetest.NewAgeKey(t)
	encrypt := func(i int) string {
		text := fmt.Sprintf(secret, i, rand.Uint32(), rand.Uint64(), rand.Uint32())
		return key.Encrypt("secret.yaml", text, "--encrypted-regex", "^stringData$")
	}
	edit := func(text, password string) string {
		return key.Set("secret.yaml", text, fmt.Sprintf(`["stringData"]["password"] "pass-%s"`, password))
	}
	eachSize(func(scaled func(int) int) {
		texts := make([]string, scaled(1000))
		var group errgroup.Group
		group.SetLimit(4)
		for i := range texts {
			group.Go(func() error { texts[i] = encrypt(i); return nil })
		}
		_ = group.Wait() // A failure panics.
		for _, perRelease := range []int{len(texts), 10} {
			names, files := numbered("app", (len(texts)+perRelease-1)/perRelease), harness.Files{}
			path := func(i int) string { return fmt.Sprintf("secrets/%s/%04d.yaml", names[i/perRelease], i) }
			for i, text := range texts {
				files[path(i)] = text
			}
			w := workload{
				what:  fmt.Sprintf("%d encrypted files, %d releases", len(texts), len(names)),
				files: files, names: names,
				releasePath: "secrets/", kustomizationPath: "secrets/", objects: len(texts), key: key,
				commits:     []commit{{"one", harness.Files{path(0): edit(texts[0], "two")}, names[:1]}},
				uncommitted: harness.Files{path(0): edit(texts[0], "three")},
			}
			if len(names) == 1 {
				w.peer = (*input).decryptEach
			}
			w.run()
		}
	})
}
