package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/inputs/source/sourcetest"
	"windvane.dev/windvane/test/harness"
)

const namespace = "bench"

// rig is a fresh cluster with a contender in it, and a repository that serves the benchmark's charts.
type rig struct {
	contender
	t        *sourcetest.Standalone
	ctx      context.Context
	cluster  *harness.Cluster
	repo     *sourcetest.Repo
	releases *board
	program  program
	// user is who the audit log says made the contender's requests.
	user string
	// operator is nil unless the contender is Windvane.
	operator *harness.Operator
	// remotes are the other clusters, if there are any.
	remotes []remote
	// quiet, if it is set, is how long the operator must be idle to count as settled.
	quiet time.Duration
	// follow, if it is set, is called after each write of a release's resource, with its revision.
	follow func(name string, revision int, v values) error
}

// on does work on a rig of its own.
func (c contender) on(work func(*rig)) {
	t := &sourcetest.Standalone{}
	defer t.Close()
	r := &rig{contender: c, t: t, cluster: harness.StartCluster(t), repo: sourcetest.NewRepo(t)}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	r.ctx = ctx
	r.must(r.cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	r.repo.Publish(chart(chartName, "1.0.0"))
	if *redisDir != "" {
		r.repo.PublishDir(*redisDir, "")
	}
	c.start(r)
	c.api.prepare(r)
	// In a CRD's first five seconds the API server delays each create by two. Settling takes the rest of that time.
	time.Sleep(3 * time.Second)
	r.releases = r.watchReleases()
	work(r)
}

func (r *rig) must(err error) {
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

type values map[string]any

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%04d", prefix, i)
	}
	return names
}

// create makes a Release of each name.
func (r *rig) create(names []string, spec func(i int) v1.ReleaseSpec) {
	r.each(names, func(i int, name string) error {
		return r.cluster.Client.Create(r.ctx, &v1.Release{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec(i)})
	})
}

// declare makes a release of each name, in the contender's kind.
func (r *rig) declare(names []string, o order) {
	r.each(names, func(_ int, name string) error {
		_, err := r.cluster.Dynamic.Resource(r.api.resource).Namespace(namespace).Create(r.ctx, r.api.object(r, name, o), metav1.CreateOptions{})
		if err == nil && r.follow != nil {
			return r.follow(name, 1, o.values)
		}
		return err
	})
}

// install makes releases of the small chart, and waits until they are Ready.
func (r *rig) install(names []string, v values) {
	r.declare(names, order{chart: chartName, values: v})
	r.releases.await(names, readyAt(1))
}

// set merges values into releases.
func (r *rig) set(names []string, v values) {
	patch, err := json.Marshal(values{"spec": values{"values": v}})
	r.must(err)
	r.each(names, func(_ int, name string) error {
		patched, err := r.cluster.Dynamic.Resource(r.api.resource).Namespace(namespace).Patch(r.ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		if err == nil && r.follow != nil {
			return r.follow(name, int(patched.GetGeneration()), v)
		}
		return err
	})
}

// each writes several at a time, so that the load stays ahead of the operator.
func (r *rig) each(names []string, write func(i int, name string) error) {
	var group errgroup.Group
	group.SetLimit(8)
	for i, name := range names {
		group.Go(func() error { return write(i, name) })
	}
	r.must(group.Wait())
}
