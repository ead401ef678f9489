package faults

import (
	"net/http"
	"strings"
	"sync"
)

// fuse lets a number of writes to one namespace's releases through, and holds all that follow.
// The cluster is then as if the operator had died at that write.
type fuse struct {
	mu sync.Mutex
	// namespace is empty while the fuse is not set.
	namespace string
	left      int
}

func (f *fuse) set(namespace string, writes int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.namespace, f.left = namespace, writes
}

func (f *fuse) blown() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.left < 0
}

// holds counts a request. The namespace is also in the names of its ledgers.
func (f *fuse) holds(r *http.Request) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.namespace == "" || !isWrite(r) || !strings.Contains(r.URL.Path, f.namespace) {
		return false
	}
	f.left--
	return f.left < 0
}

// killMidway kills the leader at one of its writes to the estate, or after a few polls if it makes too few.
func (s *storm) killMidway() {
	const mostWrites = 24
	s.weather.fuse.set(s.estate.h.Namespace, s.random.IntN(mostWrites))
	enough := s.estate.repo.Polls() + 4
	s.await("the leader to get halfway", func() error {
		return unless(s.weather.fuse.blown() || s.estate.repo.Polls() >= enough, "it neither writes nor polls")
	})
	s.killLeader()
}
