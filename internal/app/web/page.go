package web

import (
	"bytes"
	"context"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/internal/app/releases"
	"windvane.dev/windvane/internal/app/view"
)

// afterHeader holds the version of a page that the browser has. The answer waits until there is a newer one.
const afterHeader = "Windvane-After"

// A long poll ends after a timeout even if nothing changed, to refresh ages and object health. A page that fetches a
// chart has a longer timeout.
const longPollTimeout, longPollTimeoutWithFetch = 30 * time.Second, 10 * time.Minute

// longPollTimeoutUnwatched is the timeout for a release that no watch covers.
const longPollTimeoutUnwatched = 3 * time.Second

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"age":      func(at time.Time) string { return duration.HumanDuration(time.Since(at).Abs()) },
		"yaml":     func(value any) (string, error) { text, err := yaml.Marshal(value); return string(text), err },
		"headline": view.Headline, "title": view.Title, "fields": view.FieldLines, "remarks": view.Remarks,
		"origin": view.Origin, "web": isWeb,
		"join": strings.Join, "counts": view.Counts,
		"sign": func(l view.DiffLine) string {
			return map[rune]string{'+': "added", '-': "removed", '~': "changed"}[l.Sign]
		},
	}).ParseFS(files, "templates/*.html"))
})

// isWeb reports whether an untrusted address is an HTTP or HTTPS URL, and so may be a link. html/template alone would
// also allow mailto:, and relative paths, which would include the token.
func isWeb(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != ""
}

// page is the data of the layout template. Body is the data of the template called Name.
type page struct {
	releases.Snapshot
	Root, Cluster, Namespace string
	Name, Title              string
	// Version has the connection's number, the Watch's version, and perhaps that of the events that are shown.
	Version string
	Body    any
	// Problem, if it is set, is shown instead of the body.
	Problem error

	connection *connection
}

// Unlisted reports whether the page's list is empty and some kinds could not be listed.
func (p *page) Unlisted() bool {
	switch p.Name {
	case "releases":
		return len(p.Entries) == 0 && slices.ContainsFunc(p.Partial, func(kind string) bool {
			return kind != "Pipeline" && kind != "ChartAPI" && kind != "ReleaseSet"
		})
	case "sets":
		return len(p.Sets) == 0 && slices.Contains(p.Partial, "ReleaseSet")
	case "pipelines":
		return len(p.Pipelines) == 0 && slices.Contains(p.Partial, "Pipeline")
	case "chartapis":
		return len(p.ChartAPIs) == 0 && slices.Contains(p.Partial, "ChartAPI")
	}
	return false
}

// pill is a coloured state badge. Tone is good, bad, warn, busy or idle.
type pill struct{ Label, Tone string }

// rank orders states by urgency, with the most urgent lowest.
func (p pill) rank() int {
	return slices.Index([]string{"bad", "warn", "busy", "idle", "good"}, p.Tone)
}

// unknownIf returns Unknown for an outdated state, unless the state is a failure.
func (p pill) unknownIf(outdated bool) pill {
	if outdated && p.Tone != "bad" {
		return pill{"Unknown", "idle"}
	}
	return p
}

// page serves a template. Fill sets the title and the body; its error is shown, and the page stays live.
func (s *Server) page(name string, fill func(*http.Request, *page) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.connection.Load().await(r)
		p := s.read(r, name, fill)
		for p.connection.ctx.Err() != nil && r.Context().Err() == nil {
			p = s.read(r, name, fill) // the API server has gone or come back meanwhile
		}
		if r.Context().Err() != nil {
			return
		}
		var text bytes.Buffer
		if err := templates().ExecuteTemplate(&text, "layout", p); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = text.WriteTo(w) // the browser has gone
	}
}

func (s *Server) read(r *http.Request, name string, fill func(*http.Request, *page) error) *page {
	c := s.connection.Load()
	p := &page{Root: s.Root(), Cluster: s.config.Host, Namespace: s.scope.Namespace, Name: name, connection: c}
	if address, err := url.Parse(p.Cluster); err == nil && address.Host != "" {
		p.Cluster = address.Host
	}
	p.Version = fmt.Sprintf("%d.%d", c.number, c.watch.Version())
	p.Snapshot = c.snapshot()
	ctx, cancel := c.bind(r.Context())
	defer cancel()
	p.Problem = fill(r.WithContext(ctx), p)
	return p
}

// await blocks a long poll until the page's content may have changed.
func (c *connection) await(r *http.Request) {
	version, events, _ := strings.Cut(r.Header.Get(afterHeader), " ")
	version, current := strings.CutPrefix(version, fmt.Sprint(c.number, "."))
	since, err := strconv.Atoi(version)
	if err != nil || !current {
		return
	}
	timeout := longPollTimeout
	if tab := r.FormValue("tab"); tab == "plan" || tab == "drift" {
		timeout = longPollTimeoutWithFetch
	} else if c.unwatched(r) {
		timeout = longPollTimeoutUnwatched
	}
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	var key string
	if r.PathValue("name") != "" {
		namespace, name := releaseOf(r)
		key = namespace + "/" + name
		if events != "" {
			go func() { c.watch.AwaitEvent(ctx, namespace, name, events); cancel() }()
		}
	}
	c.watch.Await(ctx, key, since)
}

// releaseOf returns the namespace and the name of the resource whose page is requested.
func releaseOf(r *http.Request) (namespace, name string) {
	return strings.TrimPrefix(r.PathValue("namespace"), noNamespace), path.Base(r.PathValue("name"))
}

// unwatched says whether a request is for a release that is not listed, as one of an Operator SDK project's kinds.
func (c *connection) unwatched(r *http.Request) bool {
	namespace, name := releaseOf(r)
	return r.PathValue("name") != "" && !slices.ContainsFunc(c.snapshot().Entries, func(e *releases.Entry) bool {
		return e.Spec.Owner.Namespace == namespace && e.Spec.Owner.Name == name
	})
}

// action returns the handler of a form. The response is one sentence to show to the user.
func action(act func(*http.Request) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var text string
		err := r.ParseForm()
		if err == nil {
			text, err = act(r)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, text)
	}
}
