package main

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/inputs/source/sourcetest"
	"windvane.dev/windvane/test/harness"
)

// workload is a git repository with a folder for each release, and what happens to it.
type workload struct {
	what  string
	files harness.Files
	names []string
	// A release's folder is its name after one of these prefixes.
	releasePath, kustomizationPath string
	// objects counts those of all releases.
	objects int
	// key is nil if no file is encrypted.
	key     *sourcetest.SOPSKey
	commits []commit
	// uncommitted changes one release.
	uncommitted harness.Files
	// peer times another program on the same files. It may be nil.
	peer func(*input)
}

type commit struct {
	name    string
	files   harness.Files
	changes []string
}

// input is a workload whose repository is being served.
type input struct {
	workload
	t    *sourcetest.Standalone
	repo *sourcetest.GitRepo
	// hashes has the first commit, and then those of the workload.
	hashes []string
}

// run takes the workload through the operator, as Releases and as Kustomizations, and through the commands.
func (w workload) run() {
	in := &input{workload: w, t: &sourcetest.Standalone{}}
	defer in.t.Close()
	in.repo = sourcetest.NewGitServer(in.t).Repo("apps")
	in.repo.Git("remote", "add", "origin", in.repo.URL)
	in.repo.Git("config", "gc.auto", "0")
	in.hashes = []string{in.repo.Commit(w.files)}
	in.repo.Git("repack", "-a", "-d", "--quiet") // A forge serves from a pack.
	for _, c := range w.commits {
		in.hashes = append(in.hashes, in.repo.Commit(c.files))
	}
	if w.peer != nil && floor.entered() {
		w.peer(in)
	}
	if serving.entered() {
		harness.Serve = []string{"flux"}
		servingKustomizations.on(in.asKustomizations)
		harness.Serve = nil
	}
	if windvane.entered() {
		windvane.on(func(r *rig) {
			in.asReleases(r)
			in.withCommands(r)
		})
	}
}

func (in *input) asReleases(r *rig) {
	revisions := map[string]int{}
	in.follow(r, "Releases", in.releases(), func(hash string, changed []string) {
		if len(revisions) > 0 {
			r.annotate(in.releases()[0], v1.AnnotationSync, hash)
			r.releases.await(in.names[:1], func(s *sighting) bool { return s.Status.LastHandledSync == hash })
		}
		for _, name := range changed {
			revisions[name]++
			r.releases.await([]string{name}, readyAt(revisions[name]))
		}
	})
}

func (in *input) releases() (all []*unstructured.Unstructured) {
	for _, name := range in.names {
		git := values{"url": in.repo.URL, "ref": "main", "path": in.releasePath + name}
		spec := values{"source": values{"git": git}}
		if in.key != nil {
			spec["decryption"] = values{"secretRef": values{"name": "keys"}}
		}
		all = append(all, resource(v1.GroupVersion.String(), "Release", name, "spec", spec))
	}
	return all
}

func (in *input) asKustomizations(r *rig) {
	source := resource("source.toolkit.fluxcd.io/v1", "GitRepository", "apps", "spec",
		values{"url": in.repo.URL, "interval": interval, "ref": values{"branch": "main"}})
	all := []*unstructured.Unstructured{source}
	for _, name := range in.names {
		ks := r.api.object(r, name, order{chart: in.kustomizationPath + name})
		if in.key != nil {
			ks.Object["spec"].(values)["decryption"] = values{"provider": "sops", "secretRef": values{"name": "keys"}}
		}
		all = append(all, ks)
	}
	in.follow(r, "Kustomizations", all, func(hash string, _ []string) {
		if hash != in.hashes[0] {
			r.annotate(source, "reconcile.fluxcd.io/requestedAt", hash)
		}
		r.releases.await(in.names, func(ks *sighting) bool {
			return ks.Status.LastAppliedRevision == "main@sha1:"+hash &&
				meta.IsStatusConditionTrue(ks.Status.Conditions, v1.ConditionReady)
		})
	})
}

// follow creates resources, and then moves the branch to each commit. Arrive asks for a fetch, and awaits its effect.
func (in *input) follow(r *rig, kind string, all []*unstructured.Unstructured, arrive func(string, []string)) {
	r.quiet = 500 * time.Millisecond
	all = append(in.keySecret(), all...)
	r.settle()
	for i, c := range slices.Concat([]commit{{name: "install", changes: in.names}}, in.commits) {
		in.repo.Git("update-ref", "refs/heads/main", in.hashes[i])
		fetches := in.repo.Fetches()
		p := r.phase(c.name, func() {
			if i == 0 {
				r.each(make([]string, len(all)), func(i int, _ string) error {
					all[i].SetNamespace(namespace)
					return r.cluster.Client.Create(r.ctx, all[i])
				})
			}
			arrive(in.hashes[i], c.changes)
		})
		fetches = in.repo.Fetches() - fetches
		in.print(kind+": "+c.name, p, fmt.Sprintf("%d requests, %d fetches", len(p.requests), fetches))
		if *verbose {
			p.breakDown(len(in.names))
		}
	}
}

func (in *input) keySecret() []*unstructured.Unstructured {
	if in.key == nil {
		return nil
	}
	return []*unstructured.Unstructured{resource("v1", "Secret", "keys", "data", in.key.Secret)}
}

func (in *input) print(door string, p phase, more string) {
	fmt.Printf("%-36s %-32s %6.2f s, %6.2f s of CPU, %8s  %s\n",
		in.what, door, p.wall.Seconds(), p.cpu.Seconds(), p.memory, more)
}

func resource(apiVersion, kind, name, field string, content any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: values{
		"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}, field: content,
	}}
}

func (r *rig) annotate(o *unstructured.Unstructured, key, value string) {
	o.SetNamespace(namespace)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	r.must(r.cluster.Client.Patch(r.ctx, o, client.RawPatch(types.MergePatchType, patch)))
}
