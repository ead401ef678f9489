// Package webhook lets a forge or a build announce a push, so that the sources
// it concerns are polled at once. A request is only a hint: what is deployed
// still comes from the source alone.
package webhook

import (
	"errors"
	"io"
	"net/http"
	"time"

	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/source"
)

// Each bounds what someone without a token can make the operator spend.
const (
	maxBody     = 2 << 20
	maxRequests = 8
	readTimeout = 10 * time.Second
)

// Sources is the part of source.Manager that the handler needs.
type Sources interface {
	Subscriptions() []source.Subscription
	Refresh(release.Owner)
}

type handler struct {
	sources Sources
	slots   chan struct{}
}

// NewHandler serves every release on any path: the token and the payload say which are meant.
func NewHandler(sources Sources) http.Handler {
	return &handler{sources: sources, slots: make(chan struct{}, maxRequests)}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "Use POST.", http.StatusMethodNotAllowed)
		return
	}
	// The wait for a slot counts against the deadline too. Only a test's recorder cannot set one.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout))
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-r.Context().Done():
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "The body is larger than 2 MiB.", http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, "The body could not be read.", http.StatusBadRequest)
		return
	}

	subscribed := authenticate(r.Header, body, h.sources.Subscriptions())
	if len(subscribed) == 0 {
		http.Error(w, "The signature or token is not valid.", http.StatusUnauthorized)
		return
	}
	pushed := repositories(body)
	for _, s := range subscribed {
		if concerns(pushed, s.Source) {
			h.sources.Refresh(s.Owner)
		}
	}
	// The answer is the same whatever matched, so it tells nothing about releases.
	w.WriteHeader(http.StatusAccepted)
}
