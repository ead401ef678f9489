package cluster

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"windvane.dev/windvane/internal/core"
)

// Interest names one object to follow, or for [Records] one release.
type Interest struct {
	core.Ref
	// AllChanges asks to be woken by every change to a managed object, not only by one to its fingerprint or health.
	AllChanges bool
	// Label is the key of the label that a managed object carries in place of ours, if any.
	Label string
}

// Subscription is one user's set of followed objects. The watches behind it are shared: each starts with its first
// subscriber and stops with its last. Views may be read in parallel, but not while it is changed.
type Subscription struct {
	conn *Connection
	wake func()
	held heldWakes
	// release is set by OnlyRelease.
	release string
	// followed is sorted by the topics' names.
	followed [categories][]followedTopic
}

type followedTopic struct {
	watch      *watch
	topic      topic
	allChanges bool
}

// named returns those of the sorted topics that have a name.
func named(sorted []followedTopic, name string) []followedTopic {
	from := sort.Search(len(sorted), func(i int) bool { return sorted[i].topic.name >= name })
	rest := sorted[from:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].topic.name > name })]
}

// Subscribe returns a subscription that follows nothing yet. Wake must not block. It is called when something that
// is followed changes, when the served APIs change, and when the cluster stops or starts answering.
func (c *Connection) Subscribe(wake func()) *Subscription {
	s := &Subscription{conn: c, wake: wake}
	c.watches.mu.Lock()
	defer c.watches.mu.Unlock()
	c.watches.subscriptions[s] = struct{}{}
	return s
}

// OnlyRelease gives the subscription watches of its own, which select one release's objects and records. It is for a
// user that soon leaves again, and would otherwise list those of all releases each time. Call it before Follow.
func (s *Subscription) OnlyRelease(name string) { s.release = name }

// Connection returns the connection that was subscribed to.
func (s *Subscription) Connection() *Connection { return s.conn }

// Close ends the subscription.
func (s *Subscription) Close() {
	for category := range categories {
		s.setFollowed(category, nil)
	}
	s.conn.watches.mu.Lock()
	defer s.conn.watches.mu.Unlock()
	delete(s.conn.watches.subscriptions, s)
}

// Follow replaces what is followed in one category. A kind that may not be watched in the whole cluster is watched in
// the object's namespace. Kinds that are not served are left out.
func (s *Subscription) Follow(ctx context.Context, category Category, interests []Interest) {
	if s.conn.watches.disabled.Load() {
		return
	}
	var followed, narrowed []followedTopic
	for _, interest := range interests {
		if r, err := s.conn.APIs().Nearest(interest.GroupVersionKind()); err == nil {
			key, t := watchKey{category: category, resource: r, label: interest.Label}, topicFor(r, interest.Key)
			if category != References {
				key.release = s.release
			}
			if s.conn.watches.allowed(key.in(t.namespace)) {
				key = key.in(t.namespace)
			}
			followed = append(followed, s.join(key, t, interest.AllChanges))
		}
	}
	for _, f := range followed {
		f.watch.waitForFirstList(ctx)
		if f.topic.namespace != f.watch.key.namespace && f.watch.store.isForbidden() {
			narrowed = append(narrowed, s.join(f.watch.key.in(f.topic.namespace), f.topic, f.allChanges))
		}
	}
	for _, f := range narrowed {
		f.watch.waitForFirstList(ctx)
	}
	followed = append(followed, narrowed...)
	s.setFollowed(category, followed)
	if len(narrowed) > 0 {
		// A forbidden watch keeps asking, so leave it once the narrow one does its work.
		s.setFollowed(category, slices.DeleteFunc(slices.Clone(followed), func(f followedTopic) bool {
			narrow := f.watch.key.in(f.topic.namespace)
			return narrow != f.watch.key && f.watch.store.isForbidden() && s.conn.watches.allowed(narrow)
		}))
	}
}

// join subscribes to a topic, and starts its watch if that is not running.
func (s *Subscription) join(key watchKey, t topic, allChanges bool) followedTopic {
	c := s.conn
	c.watches.mu.Lock()
	defer c.watches.mu.Unlock()
	w := c.watches.running[key]
	if w == nil {
		w = newWatch(c, key)
		ctx, stop := context.WithCancel(c.ctx)
		w.stop, c.watches.running[key] = stop, w
		c.running.Go(func() { w.run(ctx) })
	}
	if w.store.subscribe(t, s, allChanges) {
		w.users++
	}
	return followedTopic{w, t, allChanges}
}

func topicFor(r Resource, key core.Key) topic {
	if !r.Namespaced {
		return topic{name: key.Name}
	}
	return topic{key.Namespace, key.Name}
}

// setFollowed unsubscribes from the topics that are not in the new list, and stops the watches that have no user left.
func (s *Subscription) setFollowed(category Category, followed []followedTopic) {
	slices.SortStableFunc(followed, func(a, b followedTopic) int { return cmp.Compare(a.topic.name, b.topic.name) })
	old := s.followed[category]
	s.followed[category] = followed
	if slices.Equal(old, followed) {
		return
	}
	s.conn.watches.mu.Lock()
	defer s.conn.watches.mu.Unlock()
	for _, f := range old {
		w := f.watch
		kept := slices.ContainsFunc(named(followed, f.topic.name), func(g followedTopic) bool {
			return g.watch == w && g.topic == f.topic
		})
		if kept || !w.store.unsubscribe(f.topic, s) {
			continue
		}
		w.users--
		if w.users == 0 {
			w.stop()
			delete(s.conn.watches.running, w.key)
		}
	}
}

// View is what a watch knows of one object, or of the records of one release.
type View struct {
	// Watched is false if no watch covers it. The caller must then read from the API server, and poll.
	Watched bool
	// Partial is set if the filter may have dropped records before they were followed. Later changes are still seen.
	Partial   bool
	Summaries []Summary
	// ChangeCount differs from that of an earlier View if there may have been a change in between.
	ChangeCount uint64
}

// Seen returns the summary of a managed object, or the zero Summary if no watch holds it.
func (s *Subscription) Seen(key core.Key) Summary {
	if view := s.View(Objects, key); len(view.Summaries) > 0 {
		return view.Summaries[0]
	}
	return Summary{}
}

// View returns what is known of something that is followed.
func (s *Subscription) View(category Category, key core.Key) View {
	for _, f := range named(s.followed[category], key.Name) {
		if r := f.watch.key.resource; f.topic != topicFor(r, key) || r.Kind != key.Kind || r.Group != key.Group {
			continue
		}
		if view := f.watch.store.view(f.topic); view.Watched {
			return view
		}
	}
	return View{}
}
