package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"windvane.dev/windvane/internal/inputs/source/sourcetest"
	"windvane.dev/windvane/test/harness"
)

var (
	dialectSize    = flag.Int("dialect-releases", 100, "releases in the scenario dialects")
	chosenDialects = flag.String("dialects", "floor,release,chartapi,flux-v1,sdk,rukpak,go,apply",
		"in the scenario dialects: some of these")
)

// dialect is a kind of resource that the operator serves.
type dialect struct {
	key, name string
	kind      schema.GroupVersionKind
	// namespace is empty for a cluster-scoped kind.
	namespace string
	start     func(*rig)
	spec      func(r *rig, message string) values
	// deployed has what its status says, in JSON, of the first revision and of the second.
	deployed [2]string
}

var (
	appKind    = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "App"}
	asRevision = [2]string{"deployed as revision 1", "deployed as revision 2"}
)

func valuesAsSpec(_ *rig, message string) values { return values{"message": message} }

var dialects = []dialect{{
	"release", "Release", releaseAPI.resource.GroupVersion().WithKind(releaseAPI.kind), namespace, windvane.start,
	func(r *rig, message string) values {
		spec := releaseAPI.spec(r, chartName)
		spec["values"] = values{"message": message}
		return spec
	}, asRevision,
}, {
	"chartapi", "A ChartAPI's kind", appKind, namespace, startChartAPI, valuesAsSpec, asRevision,
}, {
	"flux-v1", "Flux v1's HelmRelease",
	schema.GroupVersionKind{Group: "helm.fluxcd.io", Version: "v1", Kind: "HelmRelease"}, namespace,
	func(r *rig) { r.startServing("flux-v1", "--listen=0") },
	func(r *rig, message string) values {
		chart := values{"repository": r.repo.URL, "name": chartName, "version": "1.0.0"}
		return values{"chart": chart, "values": values{"message": message}}
	}, [2]string{`"observedGeneration":1,"phase":"Succeeded"`, `"observedGeneration":2,"phase":"Succeeded"`},
}, {
	"sdk", "An Operator SDK kind", appKind, namespace, startSDKProject, valuesAsSpec,
	[2]string{"InstallSuccessful", "UpgradeSuccessful"},
}, {
	"rukpak", "RukPak's BundleDeployment",
	schema.GroupVersionKind{Group: "core.rukpak.io", Version: "v1alpha2", Kind: "BundleDeployment"}, "",
	func(r *rig) {
		r.repo.Put("/bundle.tgz", sourcetest.Archive(r.t, sourcetest.In(chartName, chart(chartName, "1.0.0"))))
		r.startServing("rukpak", "--rukpak-namespace", namespace)
	},
	func(r *rig, message string) values {
		return values{
			"provisionerClassName": "core-rukpak-io-helm", "installNamespace": namespace,
			"source": values{"type": "http", "http": values{"url": r.repo.URL + "/bundle.tgz"}},
			"config": values{"values": "message: " + message},
		}
	}, asRevision,
}}

// eachDialect installs and upgrades the same releases through each interface, on a fresh sandbox.
func eachDialect() {
	names := numbered("app", *dialectSize)
	measure := func(key string, c contender, work func(*rig) (install, upgrade phase)) {
		if listed(*chosenDialects, key) {
			c.on(func(r *rig) {
				install, upgrade := work(r)
				install.report(fmt.Sprintf("%s: install %d", c.name, len(names)), len(names))
				upgrade.report(c.name+": upgrade them", len(names))
			})
		}
	}
	measure("floor", floor, func(r *rig) (phase, phase) { return r.rollOutSmall(names, chartName) })
	for _, d := range dialects {
		measure(d.key, contender{name: d.name, api: releaseAPI, start: d.start}, func(r *rig) (phase, phase) {
			r.settle()
			return d.rollOut(r, names, 1, "one"), d.rollOut(r, names, 2, "two")
		})
	}
	measure("go", noOperator("The Go package"), func(r *rig) (phase, phase) {
		s := r.newShell()
		return s.withGo(goJob{Chart: chartName, Names: names}, asRevision[0]),
			s.withGo(goJob{Chart: chartName, Names: names, Values: values{"message": "two"}}, asRevision[1])
	})
	measure("apply", noOperator("windvane apply"), func(r *rig) (phase, phase) {
		s := r.newShell()
		return s.withFile("apply", names, order{chart: chartName}, asRevision[0]),
			s.withFile("apply", names, order{chart: chartName, values: values{"message": "two"}}, asRevision[1])
	})
}

// withFile gives a command of Windvane's a file with a Release of each name.
func (s shell) withFile(command string, names []string, o order, text string) phase {
	var releases []any
	for _, name := range names {
		releases = append(releases, releaseAPI.object(s.rig, name, o))
	}
	file := s.file("releases.yaml", values{"apiVersion": "v1", "kind": "List", "items": releases})
	return s.run(text, *binary, command, "-n", namespace, "-f", file)
}

// rollOut applies a resource of each name, and waits until each status shows the revision.
func (d dialect) rollOut(r *rig, names []string, revision int, message string) phase {
	plural, _ := meta.UnsafeGuessKindToResource(d.kind)
	resources := r.cluster.Dynamic.Resource(plural).Namespace(d.namespace)
	list, err := resources.List(r.ctx, metav1.ListOptions{Limit: 1})
	r.must(err)
	watcher, err := watchtools.NewRetryWatcherWithContext(r.ctx, list.GetResourceVersion(),
		&cache.ListWatch{WatchFuncWithContext: resources.Watch})
	r.must(err)
	defer watcher.Stop()
	return r.phase("", func() {
		r.each(names, func(_ int, name string) error {
			object := manifestOf(d.kind, name, d.spec(r, message))
			if revision == 1 {
				_, err := resources.Create(r.ctx, object, metav1.CreateOptions{})
				return err
			}
			patch, _ := object.MarshalJSON() // It has only maps and strings.
			_, err := resources.Patch(r.ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		})
		var status []byte
		for deployed := map[string]bool{}; len(deployed) < len(names); {
			select {
			case event := <-watcher.ResultChan():
				object := event.Object.(*unstructured.Unstructured)
				status, _ = json.Marshal(object.Object["status"]) // It came as JSON.
				if strings.Contains(string(status), d.deployed[revision-1]) {
					deployed[object.GetName()] = true
				}
			case <-time.After(patience):
				r.t.Fatalf("%s: only %d are deployed, and the last status is %s", d.name, len(deployed), status)
			}
		}
	})
}

func manifestOf(kind schema.GroupVersionKind, name string, spec values) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: values{"spec": spec}}
	object.SetGroupVersionKind(kind)
	object.SetName(name)
	return object
}

func (r *rig) startServing(tool string, flags ...string) {
	r.newShell().run("", *binary, "install", "--crds-only", "--serve", tool)
	r.startWindvane(append(flags, "--serve", tool)...)
}

func startChartAPI(r *rig) {
	r.startWindvane()
	spec := releaseAPI.spec(r, chartName)
	spec["api"] = values{"group": appKind.Group, "version": appKind.Version, "kind": appKind.Kind}
	kind := releaseAPI.resource.GroupVersion().WithKind("ChartAPI")
	r.must(r.cluster.Client.Create(r.ctx, manifestOf(kind, chartName, spec)))
	r.kubectl("wait", "chartapi/"+chartName, "--for", "condition=Ready")
}

func startSDKProject(r *rig) {
	s := r.newShell()
	files := sourcetest.In(chartName, chart(chartName, "1.0.0"))
	files["crd.yaml"] = (&harness.H{Group: appKind.Group}).CRD(appKind.Kind)
	for name, text := range files {
		path := filepath.Join(s.home, name)
		r.must(os.MkdirAll(filepath.Dir(path), 0o700))
		r.must(os.WriteFile(path, []byte(text), 0o600))
	}
	r.kubectl("create", "--filename", filepath.Join(s.home, "crd.yaml"))
	r.startWindvane("--watches-file", s.file("watches.yaml", []values{{
		"group": appKind.Group, "version": appKind.Version, "kind": appKind.Kind, "chart": filepath.Join(s.home, chartName),
	}}))
}
