package faults

import (
	"net/http"
	"path"
	"slices"
	"sync"
)

// lag holds back the events of the watches of some resources.
type lag struct {
	mu        sync.Mutex
	resources []string
	// over is closed when the events may go on.
	over chan struct{}
}

func (l *lag) begin(resources ...string) (end func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	over := make(chan struct{})
	l.resources, l.over = resources, over
	return func() { close(over) }
}

// laggingWriter is the answer to a watch.
type laggingWriter struct {
	http.ResponseWriter
	lag     *lag
	request *http.Request
}

func (w laggingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w laggingWriter) Write(events []byte) (int, error) {
	w.lag.mu.Lock()
	over, lags := w.lag.over, slices.Contains(w.lag.resources, path.Base(w.request.URL.Path))
	w.lag.mu.Unlock()
	if lags {
		select {
		case <-over:
		case <-w.request.Context().Done():
		}
	}
	return w.ResponseWriter.Write(events)
}

// staleWatches leaves the operator with an old view of some kinds, for a few polls of the estate's repository.
func (s *storm) staleWatches() {
	resources := []string{"releases", "configmaps", "secrets"}
	s.random.Shuffle(len(resources), func(i, j int) { resources[i], resources[j] = resources[j], resources[i] })
	defer s.weather.lag.begin(resources[:1+s.random.IntN(len(resources))]...)()
	for range 3 {
		s.change()
	}
	enough := s.estate.repo.Polls() + 4
	s.await("the repository to be polled", func() error { return unless(s.estate.repo.Polls() >= enough, "too seldom") })
}
