package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/test/harness"
)

// manyTargets promotes a value from one Release to a second environment of many, and from those to a last one.
func manyTargets() {
	for _, count := range []int{10, 100} {
		windvane.on(func(r *rig) { r.promoteTo(numbered("site", count)) })
	}
}

func (r *rig) promoteTo(sites []string) {
	first, last := []string{"first"}, []string{"last"}
	r.install(slices.Concat(first, sites, last), values{"message": "zero"})
	prefix := fmt.Sprintf("%d targets: ", len(sites))
	r.phase("", func() {
		r.set(sites, values{"message": "one"})
		r.releases.await(sites, readyAt(2))
	}).report(prefix+"their upgrade with no Pipeline", len(sites))
	r.set(slices.Concat(first, last), values{"message": "one"})

	pipeline := &v1.Pipeline{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: chartName},
		Spec:       v1.PipelineSpec{App: v1.App{Name: chartName}, Carry: []string{"message"}},
	}
	for i, names := range [][]string{first, sites, last} {
		environment := v1.Environment{Name: []v1.EnvironmentName{"dev", "sites", "prod"}[i]}
		for _, name := range names {
			environment.Targets = append(environment.Targets, v1.Target{Name: name})
		}
		pipeline.Spec.Environments = append(pipeline.Spec.Environments, environment)
	}
	r.phase("", func() {
		r.must(r.cluster.Client.Create(r.ctx, pipeline))
		described := func(ctx context.Context) (bool, error) {
			err := r.cluster.Client.Get(ctx, client.ObjectKeyFromObject(pipeline), pipeline)
			return len(pipeline.Status.Environments) == 3 && pipeline.Status.Environments[1].Current != nil, err
		}
		r.must(wait.PollUntilContextTimeout(r.ctx, 20*time.Millisecond, patience, false, described))
	}).report(prefix+"a new Pipeline has read them", len(sites))

	patched := func(release *sighting) bool { return release.Spec.Values["message"] == "two" }
	var toSites, toLast string
	whole := r.phase("", func() {
		r.set(first, values{"message": "two"})
		r.releases.await(first, readyAt(3))
		toSites = timed(func() { r.releases.await(sites, patched) })
		r.releases.await(sites, readyAt(3))
		toLast = timed(func() { r.releases.await(last, patched) })
		r.releases.await(last, readyAt(3))
	})
	whole.report(prefix+"a promotion through all environments", len(sites))
	report(prefix+"from health until all are patched", toSites, "none")
	report(prefix+"from their health until the next is", toLast, "under 200 ms")
	statuses := whole.requests.To("pipelines").Where(harness.Request.IsWrite)
	report(prefix+"writes of the Pipeline's status", fmt.Sprint(len(statuses)), "none")

	s := r.newShell()
	s.show(prefix, "windvane get pipelines", "sites")
	s.show(prefix, "windvane status pipeline/"+chartName, "sites")
	s.startPage(prefix).show("the Pipeline", "pipelines/"+namespace+"/"+chartName, sites[len(sites)-1])
}
