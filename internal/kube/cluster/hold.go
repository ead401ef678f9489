package cluster

import "sync"

// heldWakes are the reasons to wake a subscriber that have come up during [Subscription.HoldWakes].
type heldWakes struct {
	mu sync.Mutex
	// causes is nil unless wakes are held.
	causes map[edit]struct{}
}

// edit is a version of an object that may be our own write. The zero value stands for any other change.
type edit struct {
	entry   *entry
	version string
}

// HoldWakes puts off the wakes for what is followed until resume is called. The event of our own write often arrives
// before the response does. If the response has arrived by then, that event wakes nobody.
func (s *Subscription) HoldWakes() (resume func()) {
	h := &s.held
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.causes == nil {
		h.causes = map[edit]struct{}{}
	}
	return func() {
		h.mu.Lock()
		due := len(h.causes) > 0
		h.causes = nil
		h.mu.Unlock()
		if due {
			s.wake()
		}
	}
}

// wakeFor wakes the subscriber, now or when it resumes.
func (s *Subscription) wakeFor(cause edit) {
	s.held.mu.Lock()
	holding := s.held.causes != nil
	if holding {
		s.held.causes[cause] = struct{}{}
	}
	s.held.mu.Unlock()
	if !holding {
		s.wake()
	}
}

// dropWake forgets a held wake, whose cause has turned out to be our own write.
func (s *Subscription) dropWake(cause edit) {
	s.held.mu.Lock()
	defer s.held.mu.Unlock()
	delete(s.held.causes, cause)
}
