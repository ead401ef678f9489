package cluster

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/internal/kube/listwatch"
)

// topic is what a subscriber follows: one object, or all the records of one release.
type topic struct{ namespace, name string }

// item is a summary with its topic.
type item struct {
	topic   topic
	summary Summary
}

// store holds the summaries of one watch, and wakes the subscribers of a topic when it changes.
type store struct {
	category Category

	mu sync.Mutex
	// synced is set from a successful list until the watch is given up. Forbidden says that it is not allowed.
	synced, forbidden bool
	// version is the resourceVersion of the last list or event.
	version string
	entries map[topic]*entry
	// skipped holds hashes of the topics of which the filter has dropped a record. A stale one only costs a read.
	skipped map[uint64]struct{}
}

// entry is what a store holds for one topic.
type entry struct {
	summaries []Summary
	// subscribers maps to true those that asked for [Interest.AllChanges].
	subscribers map[*Subscription]bool
	// stamp changes with every event, and is unique among all entries.
	stamp uint64
}

var (
	stamps    atomic.Uint64
	topicSeed = maphash.MakeSeed()
)

func newStore(category Category) *store {
	return &store{category: category, entries: map[topic]*entry{}, skipped: map[uint64]struct{}{}}
}

// update applies one watch event.
func (s *store) update(it item, deleted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version = it.summary.ResourceVersion
	if s.category == References {
		if e := s.entries[it.topic]; e != nil {
			e.notify(true)
		}
		return
	}
	e := s.entry(it.topic)
	switch at := e.index(it.summary.Name); {
	case e.has(it.summary):
		// The event is for our own write, which recordWrite has stored.
	case at >= 0 && deleted:
		e.summaries = slices.Delete(e.summaries, at, at+1)
		e.notify(true)
	case !deleted && (s.category == Records || at < 0 || e.summaries[at].Fingerprint != it.summary.Fingerprint):
		e.put(it.summary)
		e.notifyOf(edit{e, it.summary.ResourceVersion}, true)
	case !deleted:
		e.notify(e.put(it.summary))
	}
	s.removeIfUnused(it.topic)
}

// newestVersion returns the highest resourceVersion among the summaries.
func (s *store) newestVersion() (version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		for _, summary := range e.summaries {
			if version == "" || listwatch.Newer(summary.ResourceVersion, version) {
				version = summary.ResourceVersion
			}
		}
	}
	return version
}

// replace applies a list. BeforeList is what newestVersion returned when the list began.
//
// A summary that is newer than both is our own write, made during the list, and is kept. One that is only newer than
// the list was undone by a restore of etcd.
func (s *store) replace(items []item, version, beforeList string) {
	listed := map[topic][]Summary{}
	for _, it := range items {
		listed[it.topic] = append(listed[it.topic], it.summary)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for t := range listed {
		s.entry(t)
	}
	for t, e := range s.entries {
		old := e.summaries
		e.summaries = listed[t]
		for _, summary := range old {
			if v := summary.ResourceVersion; listwatch.Newer(v, version) && listwatch.Newer(v, beforeList) {
				e.put(summary)
			}
		}
		if !s.synced || s.category == References || !slices.Equal(old, e.summaries) {
			e.notify(true)
		}
		s.removeIfUnused(t)
	}
	s.synced, s.forbidden, s.version = true, false, version
}

// invalidate drops all summaries. Subscribers then read from the API server, until a list succeeds.
func (s *store) invalidate(forbidden bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.synced && s.forbidden == forbidden {
		return
	}
	s.synced, s.forbidden = false, forbidden
	for t, e := range s.entries {
		e.summaries = nil
		e.notify(true)
		s.removeIfUnused(t)
	}
}

// recordWrite stores the response to our own write. A sole subscriber is taken to be the writer, and is not woken.
func (s *store) recordWrite(it item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[it.topic]; e != nil && len(e.subscribers) == 1 {
		for subscriber := range e.subscribers {
			subscriber.dropWake(edit{e, it.summary.ResourceVersion})
		}
	}
	// A watch that is past this version has seen the write, and perhaps a later deletion.
	if s.forbidden || !listwatch.Newer(it.summary.ResourceVersion, s.version) {
		return
	}
	if e := s.entry(it.topic); !e.has(it.summary) {
		e.put(it.summary)
		if len(e.subscribers) > 1 {
			e.notify(true)
		}
	}
}

// recordDelete marks an object as being deleted.
func (s *store) recordDelete(t topic, name string, uid types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[t]; e != nil {
		if at := e.index(name); at >= 0 && e.summaries[at].UID == uid {
			e.summaries[at].Deleting = true
		}
	}
}

// skip reports whether an object that the filter rejects can be left out, which it can unless its topic is in use.
// A missing object is always confirmed by a read, but a missing record is not. So a skipped record is remembered.
func (s *store) skip(t topic) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.entries[t] != nil {
		return false
	}
	if s.category == Records {
		s.skipped[maphash.Comparable(topicSeed, t)] = struct{}{}
	}
	return true
}

// subscribe reports whether the subscriber is new to the topic.
func (s *store) subscribe(t topic, subscriber *Subscription, allChanges bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entry(t)
	if e.subscribers == nil {
		e.subscribers = map[*Subscription]bool{}
	}
	_, subscribed := e.subscribers[subscriber]
	e.subscribers[subscriber] = allChanges
	return !subscribed
}

// unsubscribe reports whether the subscriber had been subscribed to the topic.
func (s *store) unsubscribe(t topic, subscriber *Subscription) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entry(t)
	_, subscribed := e.subscribers[subscriber]
	delete(e.subscribers, subscriber)
	s.removeIfUnused(t)
	return subscribed
}

// view returns the state of a topic that has a subscriber.
func (s *store) view(t topic) View {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[t]
	_, partial := s.skipped[maphash.Comparable(topicSeed, t)]
	return View{Watched: s.synced, Partial: partial, Summaries: slices.Clone(e.summaries), ChangeCount: e.stamp}
}

func (s *store) isForbidden() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.forbidden
}

func (s *store) countSummaries() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		n += len(e.summaries)
	}
	return n
}

// entry returns a topic's entry, which it adds if there is none. The caller holds the lock.
func (s *store) entry(t topic) *entry {
	e := s.entries[t]
	if e == nil {
		e = &entry{stamp: stamps.Add(1)}
		s.entries[t] = e
	}
	return e
}

func (s *store) removeIfUnused(t topic) {
	if e := s.entries[t]; len(e.summaries) == 0 && len(e.subscribers) == 0 {
		delete(s.entries, t)
	}
}

func (e *entry) index(name string) int {
	return slices.IndexFunc(e.summaries, func(s Summary) bool { return s.Name == name })
}

// has reports whether the entry holds this version of an object, or a later one.
func (e *entry) has(summary Summary) bool {
	at := e.index(summary.Name)
	return at >= 0 && !listwatch.Newer(summary.ResourceVersion, e.summaries[at].ResourceVersion)
}

// put stores a summary, and reports whether anything but its resourceVersion has changed.
func (e *entry) put(summary Summary) bool {
	at := e.index(summary.Name)
	if at < 0 {
		e.summaries = append(e.summaries, summary)
		return true
	}
	old := e.summaries[at]
	old.ResourceVersion = summary.ResourceVersion
	e.summaries[at] = summary
	return old != summary
}

// notify wakes all subscribers if the change is significant, and otherwise those that asked for all changes.
func (e *entry) notify(significant bool) { e.notifyOf(edit{}, significant) }

func (e *entry) notifyOf(cause edit, significant bool) {
	e.stamp = stamps.Add(1)
	for subscriber, allChanges := range e.subscribers {
		if significant || allChanges {
			subscriber.wakeFor(cause)
		}
	}
}
