// Package webhook lets a forge or a build announce a push, so that the sources
// it concerns are polled at once. A request is only a hint: what is deployed
// still comes from the source alone.
package webhook

import (
	"net/http"

	"windvane.dev/windvane/internal/limits"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/source"
)

// Sources is the part of source.Manager that the handler needs.
type Sources interface {
	Subscriptions() []source.Subscription
	Refresh(release.Owner)
}

// NewHandler serves every release on any path: the token and the payload say which are meant.
func NewHandler(sources Sources, l limits.Set) http.Handler {
	return Bounded(l, func(w http.ResponseWriter, r *http.Request, body []byte) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "Use POST.", http.StatusMethodNotAllowed)
			return
		}
		subscribed := authenticate(r.Header, body, sources.Subscriptions())
		if len(subscribed) == 0 {
			http.Error(w, "The signature or token is not valid.", http.StatusUnauthorized)
			return
		}
		pushed := repositories(body)
		for _, s := range subscribed {
			if concerns(pushed, s.Source) {
				sources.Refresh(s.Owner)
			}
		}
		// The answer is the same whatever matched, so it tells nothing about releases.
		w.WriteHeader(http.StatusAccepted)
	})
}
