package harness

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// Change is one state of an object. What existed when tracking began comes first, as Added.
type Change struct {
	Type   watch.EventType
	Object *unstructured.Unstructured
}

// Version orders changes. A sandbox has one etcd, so it does so across kinds too.
func (c Change) Version() int {
	version, _ := strconv.Atoi(c.Object.GetResourceVersion()) // It is etcd's revision.
	return version
}

// Tracker records every state of a kind's objects, however short-lived.
type Tracker struct {
	h    *H
	kind string

	mu      sync.Mutex
	changes []Change
	live    map[types.UID]int
}

// Track watches a kind in this namespace until the test ends.
func (h *H) Track(kind string) *Tracker {
	h.T.Helper()
	ctx, resource := h.T.Context(), h.Resource(kind)
	list, err := resource.List(ctx, metav1.ListOptions{})
	h.Must(err)
	tr := &Tracker{h: h, kind: kind, live: map[types.UID]int{}}
	for i := range list.Items {
		tr.record(Change{watch.Added, &list.Items[i]})
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return resource.Watch(ctx, options)
		},
	})
	h.Must(err)
	go func() {
		for event := range watcher.ResultChan() {
			if object, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Error {
				tr.record(Change{event.Type, object})
			}
		}
	}()
	return tr
}

func (tr *Tracker) record(change Change) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.changes = append(tr.changes, change)
	tr.live[change.Object.GetUID()] = change.Version()
	if change.Type == watch.Deleted {
		delete(tr.live, change.Object.GetUID())
	}
}

// Changes returns what happened to the objects of a name, or to all if it is empty.
// It first lets the watch catch up with what exists now.
func (tr *Tracker) Changes(name string) (changes []Change) {
	tr.h.T.Helper()
	tr.h.Await("the watch of "+tr.kind+" to catch up", func() error {
		now := tr.h.List(tr.kind, "")
		tr.mu.Lock()
		defer tr.mu.Unlock()
		if len(now) != len(tr.live) {
			return fmt.Errorf("it knows %d of %d objects", len(tr.live), len(now))
		}
		for _, object := range now {
			if tr.live[object.GetUID()] < (Change{Object: &object}).Version() {
				return fmt.Errorf("it is behind on %s", object.GetName())
			}
		}
		changes = slices.Clone(tr.changes)
		return nil
	})
	return slices.DeleteFunc(changes, func(c Change) bool { return name != "" && c.Object.GetName() != name })
}

// UIDs returns one UID for each time that an object of this name came to exist.
func (tr *Tracker) UIDs(name string) (uids []types.UID) {
	tr.h.T.Helper()
	for _, change := range tr.Changes(name) {
		if change.Type == watch.Added {
			uids = append(uids, change.Object.GetUID())
		}
	}
	return uids
}

// Created returns the names of all objects in the order of their creation, once for each.
func (tr *Tracker) Created() (names []string) {
	tr.h.T.Helper()
	for _, change := range tr.Changes("") {
		if change.Type == watch.Added {
			names = append(names, change.Object.GetName())
		}
	}
	return names
}

// Values returns the values that a field went through, without repeats. See FieldOf.
func (tr *Tracker) Values(name, path string) (values []string) {
	tr.h.T.Helper()
	for _, change := range tr.Changes(name) {
		values = append(values, tr.h.FieldOf(change.Object, path))
	}
	return slices.Compact(values)
}
