package faults

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"windvane.dev/windvane/test/harness"
)

// entry is one state of an object.
type entry struct {
	*unstructured.Unstructured
	// version is etcd's revision, which orders entries across kinds.
	version int
	deleted bool
	seen    time.Time
}

func (e entry) key() string { return e.GetKind() + "/" + e.GetName() }

func (e entry) String() string { return e.seen.Format("15:04:05.000 ") + e.key() }

// gap is a range of versions in which a watch may have missed states.
type gap struct{ after, until int }

// journal has the states of a namespace's objects over a whole run.
// Unlike a harness.Tracker it outlives the API server, by listing again.
type journal struct {
	mu      sync.Mutex
	entries []entry
	gaps    []gap
}

func newJournal(h *harness.H, kinds ...string) *journal {
	j := &journal{}
	for _, kind := range kinds {
		f := &follower{journal: j, resource: h.Resource(kind), live: map[types.UID]*unstructured.Unstructured{}}
		go wait.UntilWithContext(h.T.Context(), f.follow, 50*time.Millisecond)
	}
	return j
}

// read returns what has been seen so far, oldest first.
func (j *journal) read() ([]entry, []gap) {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries := slices.Clone(j.entries)
	slices.SortStableFunc(entries, func(a, b entry) int { return a.version - b.version })
	return entries, slices.Clone(j.gaps)
}

// caughtUp returns nil if the journal has the present state of each object of a kind.
func (j *journal) caughtUp(h *harness.H, kind string) error {
	entries, _ := j.read()
	live := map[types.UID]string{}
	for _, e := range entries {
		if e.GetKind() == kind && !e.deleted {
			live[e.GetUID()] = e.GetResourceVersion()
		} else {
			delete(live, e.GetUID())
		}
	}
	now := map[types.UID]string{}
	for _, object := range h.List(kind, "") {
		now[object.GetUID()] = object.GetResourceVersion()
	}
	return unless(maps.Equal(live, now), fmt.Sprintf("it is behind on the kind %s", kind))
}

// follower writes one kind into the journal.
type follower struct {
	journal  *journal
	resource dynamic.ResourceInterface
	live     map[types.UID]*unstructured.Unstructured
	newest   int
}

// follow lists, and then watches until that fails.
func (f *follower) follow(ctx context.Context) {
	list, err := f.resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	listed, missing := versionOf(list), maps.Clone(f.live)
	f.journal.mu.Lock()
	f.journal.gaps = append(f.journal.gaps, gap{after: f.newest, until: listed})
	f.journal.mu.Unlock()
	for _, object := range list.Items {
		delete(missing, object.GetUID())
		if versionOf(&object) > f.newest {
			f.record(&object, versionOf(&object), false)
		}
	}
	for _, object := range missing {
		f.record(object, f.newest+1, true)
	}
	f.newest = listed

	options := metav1.ListOptions{ResourceVersion: list.GetResourceVersion(), AllowWatchBookmarks: true}
	watcher, err := f.resource.Watch(ctx, options)
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return
		}
		f.newest = versionOf(object)
		if event.Type != watch.Bookmark {
			f.record(object, f.newest, event.Type == watch.Deleted)
		}
	}
}

func (f *follower) record(object *unstructured.Unstructured, version int, deleted bool) {
	f.live[object.GetUID()] = object
	if deleted {
		delete(f.live, object.GetUID())
	}
	f.journal.mu.Lock()
	defer f.journal.mu.Unlock()
	f.journal.entries = append(f.journal.entries, entry{object, version, deleted, time.Now()})
}

func versionOf(object interface{ GetResourceVersion() string }) int {
	version, _ := strconv.Atoi(object.GetResourceVersion()) // it is etcd's revision
	return version
}
