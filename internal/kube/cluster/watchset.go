package cluster

import (
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
)

// Filter reports whether a managed object or a record belongs to a release that this process may reconcile.
// Watches keep no summary of any other, unless it is followed.
type Filter func(cluster core.ClusterID, category Category, object metav1.Object) bool

// watchSet holds the watches of a connection, and their subscribers.
type watchSet struct {
	filter   Filter
	disabled atomic.Bool

	mu            sync.Mutex
	running       map[watchKey]*watch
	subscriptions map[*Subscription]struct{}
}

func (s *watchSet) wakeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for subscription := range s.subscriptions {
		subscription.wake()
	}
}

// allowed says whether a watch is running, and is not known to be forbidden.
func (s *watchSet) allowed(key watchKey) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.running[key]
	return w != nil && !w.store.isForbidden()
}

// covering returns the watches whose selector and namespace include an object.
func (s *watchSet) covering(kind schema.GroupKind, object metav1.Object) []*watch {
	set := labels.Set(object.GetLabels())
	selected := [categories]bool{Objects: set.Has(v1.LabelRelease), Records: set["owner"] == "helm"}
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []*watch
	for key, w := range s.running {
		inScope := key.namespace == "" || key.namespace == object.GetNamespace()
		matches := selected[key.category]
		if key.label != "" {
			matches = set.Has(key.label)
		}
		inScope = inScope && (key.release == "" || key.release == set[releaseLabels[key.category]])
		if matches && inScope && w.kind().GroupKind() == kind {
			found = append(found, w)
		}
	}
	return found
}

// SetFilter must be called before anything is followed.
func (c *Connection) SetFilter(filter Filter) { c.watches.filter = filter }

// DisableWatches is for a caller that reads the cluster only once. It must be called before anything is followed.
func (c *Connection) DisableWatches() { c.watches.disabled.Store(true) }

// RecordWrite puts the response to a write into the watches, without waiting for its event.
// The object must have its kind set.
func (c *Connection) RecordWrite(object core.Object) {
	for _, w := range c.watches.covering(object.GetObjectKind().GroupVersionKind().GroupKind(), object) {
		w.store.recordWrite(w.summarize(object))
	}
}

// RecordDelete marks an object in the watches as being deleted, without waiting for its event.
func (c *Connection) RecordDelete(kind schema.GroupKind, object metav1.Object) {
	for _, w := range c.watches.covering(kind, object) {
		w.store.recordDelete(w.topicOf(object), object.GetName(), object.GetUID())
	}
}

// Watches returns the number of running watches.
func (c *Connection) Watches() int {
	c.watches.mu.Lock()
	defer c.watches.mu.Unlock()
	return len(c.watches.running)
}

// Summaries returns the number of summaries that the watches hold.
func (c *Connection) Summaries() (n int) {
	c.watches.mu.Lock()
	defer c.watches.mu.Unlock()
	for _, w := range c.watches.running {
		n += w.store.countSummaries()
	}
	return n
}
