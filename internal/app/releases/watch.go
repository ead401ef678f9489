package releases

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/dialect/instance"
	"windvane.dev/windvane/internal/kube/resources"
)

// Discovery is repeated at this interval, and after this delay when a ChartAPI has changed.
const discoveryInterval, discoveryDelay = time.Minute, time.Second

var pipelineKind = core.Typed[v1.Pipeline, *v1.Pipeline]{GVK: v1.GroupVersion.WithKind("Pipeline")}

// Scope says what a Watch follows.
type Scope struct {
	// An empty Namespace means all namespaces. A kind that may not be listed in all of them is then listed in Fallback.
	Namespace, Fallback string
	SystemNamespace     string
}

// Watch keeps the releases, sets, Pipelines and ChartAPIs of a cluster in memory. Any goroutine may use it.
type Watch struct {
	scope Scope
	// base is the template that Reader copies. streams is a client with no timeout, for watches.
	base       *Reader
	streams    dynamic.Interface
	rediscover chan struct{}

	mu    sync.Mutex
	apis  []metav1.APIResource
	feeds map[string]*feed
	// version counts changes. touched has the version of the last change to each NAMESPACE/NAME.
	version int
	touched map[string]int
	changed chan struct{}
}

// Snapshot is the content of a Watch, unsorted. It is shared, and must not be changed.
type Snapshot struct {
	// Entries are translated without the resources that they refer to, so their sources and values are not to be relied
	// on.
	Entries   []*Entry
	Sets      []*Entry
	Pipelines []*v1.Pipeline
	ChartAPIs []*v1.ChartAPI
	// Notes say what is missing or out of date, and why.
	Notes []string
	// Partial names the kinds that could not be listed completely.
	Partial []string
	// Stale says that a watch is failing.
	Stale bool

	operator operatorState
	// byOwner indexes the Entries when it is first called.
	byOwner func() map[core.Owner]*Entry
}

// Find returns one of the Entries, or nil.
func (s Snapshot) Find(owner core.Owner) *Entry {
	if len(s.Entries) == 0 {
		return nil
	}
	return s.byOwner()[owner]
}

// StartWatch returns once every kind has been listed. The Watch ends with ctx.
func StartWatch(ctx context.Context, config *rest.Config, scope Scope) (*Watch, error) {
	w := &Watch{
		scope: scope, rediscover: make(chan struct{}, 1), feeds: map[string]*feed{}, touched: map[string]int{},
		changed: make(chan struct{}),
	}
	var err error
	if w.base, err = NewReader(config); err != nil {
		return nil, err
	}
	w.base.SystemNamespace = scope.SystemNamespace
	if w.streams, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	if err := w.syncKinds(ctx); err != nil {
		return nil, err
	}
	w.pollOperator(ctx)
	go func() {
		for ctx.Err() == nil {
			select {
			case <-w.rediscover:
				time.Sleep(discoveryDelay)
			case <-time.After(discoveryInterval):
			case <-ctx.Done():
				return
			}
			_ = w.syncKinds(ctx) // The feeds report a cluster that is down.
		}
	}()
	return w, nil
}

// Reader returns a new Reader that reuses the Watch's discovery results. The caller must close it.
func (w *Watch) Reader() *Reader {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := *w.base
	r.catalog.apis, r.catalog.listed = w.apis, map[string]map[string]core.Object{}
	return &r
}

// syncKinds starts a feed for each kind that has none, and stops those of kinds that are gone.
func (w *Watch) syncKinds(ctx context.Context) error {
	r := w.Reader()
	before := r.catalog.apis
	r.catalog.apis = nil
	apis, err := r.catalog.discover()
	if err != nil || (before != nil && slices.EqualFunc(before, apis, sameResource)) {
		return err
	}
	kinds, err := r.catalog.kinds(ctx, r.SystemNamespace)
	if err != nil {
		return err
	}
	wanted := map[string]*feed{}
	for _, k := range kinds {
		wanted[k.prefix+k.served.Version] = &feed{served: k.served,
			decode: func(object *unstructured.Unstructured) (any, error) {
				entry, err := k.translate(object, core.NoOthers)
				return &entry, err
			}}
	}
	for _, k := range []core.Kind{pipelineKind, instance.ChartAPIs} {
		if served, ok := r.catalog.find(k.Kind()); ok {
			wanted[served.Kind] = &feed{served: served, decode: func(object *unstructured.Unstructured) (any, error) {
				return resources.Decode(k, object)
			}}
		}
	}
	if served, ok := r.catalog.find(setKind.GVK); ok {
		wanted[served.Kind] = &feed{served: served, decode: func(object *unstructured.Unstructured) (any, error) {
			entry, err := setEntry(object)
			return &entry, err
		}}
	}
	var starting sync.WaitGroup
	for key, f := range maps.Clone(wanted) {
		if running := w.feeds[key]; running != nil { // only this goroutine writes them
			wanted[key] = running
		} else {
			starting.Go(func() { f.start(ctx, w, r) })
		}
	}
	starting.Wait()
	for key, f := range w.feeds {
		if wanted[key] == nil {
			f.stop()
		}
	}
	w.change("", func() { w.apis, w.feeds = r.catalog.apis, wanted })
	return ctx.Err()
}

func sameResource(a, b metav1.APIResource) bool {
	return a.Group == b.Group && a.Version == b.Version && a.Name == b.Name
}

// change calls edit under the lock, and wakes the callers of Await for a key. The empty key wakes all.
func (w *Watch) change(key string, edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
	w.version++
	w.touched[key] = w.version
	close(w.changed)
	w.changed = make(chan struct{})
}

// Version returns the current version, for Await. Call it before reading the data, so that no change is missed.
func (w *Watch) Version() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.version
}

// Await returns once ctx ends, or a resource called NAMESPACE/NAME has changed since a version. The empty key means
// any.
func (w *Watch) Await(ctx context.Context, key string, since int) {
	for ctx.Err() == nil {
		w.mu.Lock()
		latest, changed := max(w.touched[key], w.touched[""]), w.changed
		if key == "" {
			latest = w.version
		}
		w.mu.Unlock()
		if latest > since {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Snapshot returns the Watch's current content. It makes no request.
func (w *Watch) Snapshot() (s Snapshot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s.operator = w.base.operator
	kinds := map[string][]string{}
	for _, f := range w.feeds {
		s.Stale = s.Stale || f.failure != ""
		if note := cmp.Or(f.failure, f.limit); note != "" {
			kinds[note] = append(kinds[note], f.served.Kind)
			s.Partial = append(s.Partial, f.served.Kind)
		}
		for _, item := range f.items {
			switch item := item.(type) {
			case *Entry:
				if s.operator.isDown(item.Spec.Owner) {
					item = new(s.operator.mark(*item))
				}
				if item.Set != nil {
					s.Sets = append(s.Sets, item)
				} else if f.served.Namespaced || w.scope.Namespace == "" ||
					item.Spec.Release.Namespace == w.scope.Namespace {
					s.Entries = append(s.Entries, item)
				}
			case *v1.Pipeline:
				s.Pipelines = append(s.Pipelines, item)
			case *v1.ChartAPI:
				s.ChartAPIs = append(s.ChartAPIs, item)
			case error:
				s.Notes = append(s.Notes, item.Error())
			}
		}
	}
	for note, names := range kinds {
		slices.Sort(names)
		s.Notes = append(s.Notes, strings.Join(slices.Compact(names), ", ")+": "+note)
	}
	slices.Sort(s.Notes)
	s.byOwner = sync.OnceValue(func() map[core.Owner]*Entry {
		index := make(map[core.Owner]*Entry, len(s.Entries))
		for _, entry := range s.Entries {
			index[entry.Spec.Owner] = entry
		}
		return index
	})
	return s
}
