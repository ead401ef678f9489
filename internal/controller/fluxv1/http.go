package fluxv1

import (
	"io"
	"net/http"

	api "windvane.dev/windvane/internal/foreign/fluxv1"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/source"
)

// NewHandler serves the Helm Operator's routes. None asks who calls; the sources space out the polls that a flood would ask for.
func NewHandler(sources *source.Manager, metrics http.Handler) http.Handler {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "OK") }
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("POST /api/v1/sync-git", func(w http.ResponseWriter, r *http.Request) {
		sources.RefreshWhere(func(owner release.Owner, s release.Source) bool {
			return owner.GroupKind() == api.Kind.GroupKind() && s.Git != nil
		})
		ok(w, r)
	})
	return mux
}
