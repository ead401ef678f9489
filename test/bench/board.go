package main

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "windvane.dev/windvane/api/v1"
)

// patience is how long a wait goes on while no Release changes.
const patience = 2 * time.Minute

// board knows every Release from one watch, so that waiting costs the cluster nothing.
type board struct {
	rig     *rig
	changed chan struct{}

	mu     sync.Mutex
	latest map[string]*v1.Release
}

func (r *rig) watchReleases() *board {
	var list v1.ReleaseList
	r.must(r.cluster.Client.List(r.ctx, &list, client.InNamespace(namespace)))
	watcher, err := watchtools.NewRetryWatcherWithContext(r.ctx, list.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return r.cluster.Client.Watch(ctx, &v1.ReleaseList{}, &client.ListOptions{Namespace: namespace, Raw: &options})
		},
	})
	r.must(err)
	b := &board{rig: r, changed: make(chan struct{}, 1), latest: map[string]*v1.Release{}}
	go func() {
		for event := range watcher.ResultChan() {
			if release, ok := event.Object.(*v1.Release); ok {
				b.mu.Lock()
				b.latest[release.Name] = release
				b.mu.Unlock()
				select {
				case b.changed <- struct{}{}:
				default:
				}
			}
		}
	}()
	return b
}

func (b *board) get(name string) *v1.Release {
	b.mu.Lock()
	defer b.mu.Unlock()
	if release := b.latest[name]; release != nil {
		return release
	}
	return &v1.Release{}
}

// await returns once holds has been true of each Release.
func (b *board) await(names []string, holds func(*v1.Release) bool) {
	left := slices.Clone(names)
	for {
		if left = slices.DeleteFunc(left, func(name string) bool { return holds(b.get(name)) }); len(left) == 0 {
			return
		}
		select {
		case <-b.changed:
		case <-time.After(patience):
			b.rig.must(b.rig.operator.Crashed())
			b.rig.t.Fatalf("%d releases are stuck, such as %s: %+v", len(left), left[0], b.get(left[0]).Status)
		}
	}
}

func readyAt(revision int) func(*v1.Release) bool {
	return func(release *v1.Release) bool {
		status := release.Status
		return status.ObservedGeneration == release.Generation && status.Revision == revision &&
			meta.IsStatusConditionTrue(status.Conditions, v1.ConditionReady)
	}
}

func cannotPull(release *v1.Release) bool {
	ready := meta.FindStatusCondition(release.Status.Conditions, v1.ConditionReady)
	return ready != nil && strings.Contains(ready.Message, "ImagePullBackOff")
}
