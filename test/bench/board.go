package main

import (
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	v1 "windvane.dev/windvane/api/v1"
)

// patience is how long a wait goes on while no Release changes.
const patience = 2 * time.Minute

// sighting is a Release, a HelmRelease or a Kustomization, as far as the benchmark reads it.
type sighting struct {
	Metadata struct {
		Generation int64 `json:"generation"`
	} `json:"metadata"`
	Spec struct {
		Values values `json:"values"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration  int64              `json:"observedGeneration"`
		Conditions          []metav1.Condition `json:"conditions"`
		Revision            int                `json:"revision"`
		LastAppliedRevision string             `json:"lastAppliedRevision"`
		LastHandledSync     string             `json:"lastHandledSync"`
		History             []struct {
			Version int `json:"version"`
		} `json:"history"`
	} `json:"status"`
}

// board knows every release from one watch, so that waiting costs the cluster nothing.
type board struct {
	rig     *rig
	changed chan struct{}

	mu     sync.Mutex
	latest map[string]*sighting
}

func (r *rig) watchReleases() *board {
	resources := r.cluster.Dynamic.Resource(r.api.resource).Namespace(namespace)
	list, err := resources.List(r.ctx, metav1.ListOptions{})
	r.must(err)
	watcher, err := watchtools.NewRetryWatcherWithContext(r.ctx, list.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: resources.Watch})
	r.must(err)
	b := &board{rig: r, changed: make(chan struct{}, 1), latest: map[string]*sighting{}}
	go func() {
		for event := range watcher.ResultChan() {
			release := &sighting{}
			if o, ok := event.Object.(*unstructured.Unstructured); ok && runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, release) == nil {
				b.mu.Lock()
				b.latest[o.GetName()] = release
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

func (b *board) get(name string) *sighting {
	b.mu.Lock()
	defer b.mu.Unlock()
	if release := b.latest[name]; release != nil {
		return release
	}
	return &sighting{}
}

// await returns once holds has been true of each release in turn.
func (b *board) await(names []string, holds func(*sighting) bool) {
	for _, name := range names {
		b.awaitAny([]string{name}, holds)
	}
}

// awaitAny returns once holds is true of one of the releases.
func (b *board) awaitAny(names []string, holds func(*sighting) bool) {
	for !slices.ContainsFunc(names, func(name string) bool { return holds(b.get(name)) }) {
		select {
		case <-b.changed:
		case <-time.After(patience):
			b.rig.must(b.rig.program.Crashed())
			b.rig.t.Fatalf("%s is stuck: %+v", names[0], b.get(names[0]).Status)
		}
	}
}

func readyAt(revision int) func(*sighting) bool {
	return func(release *sighting) bool {
		status := release.Status
		if len(status.History) > 0 {
			status.Revision = status.History[0].Version
		}
		return status.ObservedGeneration == release.Metadata.Generation && status.Revision == revision &&
			meta.IsStatusConditionTrue(status.Conditions, v1.ConditionReady)
	}
}

func cannotPull(release *sighting) bool {
	ready := meta.FindStatusCondition(release.Status.Conditions, v1.ConditionReady)
	return ready != nil && strings.Contains(ready.Message, "ImagePullBackOff")
}
