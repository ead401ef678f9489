package main

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// heal harms each Deployment only once, because the operator backs off from one that keeps being edited.
func heal(r *rig) {
	names := numbered("app", *healSize)
	r.install(names, nil)
	r.settle()
	samples := min(50, len(names)/2)
	measure := func(what string, victims []string, harm func(*appsv1.Deployment) error) {
		var times []time.Duration
		for _, name := range victims {
			times = append(times, r.timeToHeal(name, harm))
		}
		report(fmt.Sprintf("%s Deployment is back, among %d releases", what, len(names)), spread(times), "median under 100 ms")
	}
	measure("A deleted", names[:samples], func(d *appsv1.Deployment) error { return r.cluster.Client.Delete(r.ctx, d) })
	edit := client.RawPatch(types.JSONPatchType, []byte(`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "edited"}]`))
	measure("An edited", names[len(names)-samples:], func(d *appsv1.Deployment) error {
		return r.cluster.Client.Patch(r.ctx, d, edit, client.FieldOwner("kubectl-edit"))
	})
}

// timeToHeal runs from sending the harm until a watch shows the Deployment whole again.
func (r *rig) timeToHeal(name string, harm func(*appsv1.Deployment) error) time.Duration {
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	before := &appsv1.Deployment{}
	r.must(r.cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, before))
	// With no version to start from, a watch would wait for the server's cache; "0" takes it as it is.
	watcher, err := r.cluster.Client.Watch(ctx, &appsv1.DeploymentList{}, &client.ListOptions{
		Namespace: namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", name), Raw: &metav1.ListOptions{ResourceVersion: "0"},
	})
	r.must(err)
	defer watcher.Stop()
	<-watcher.ResultChan()

	began := time.Now()
	r.must(harm(before.DeepCopy()))
	for event := range watcher.ResultChan() {
		now, ok := event.Object.(*appsv1.Deployment)
		if !ok || event.Type == watch.Deleted {
			continue
		}
		if (now.UID != before.UID || now.Generation > before.Generation) && now.Spec.Template.Spec.Containers[0].Image == goodImage {
			return time.Since(began)
		}
	}
	r.t.Fatalf("Deployment/%s was not put back within %s", name, patience)
	return 0
}
