package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"windvane.dev/windvane/internal/cli/fleet"
	"windvane.dev/windvane/internal/cli/inquiry"
	"windvane.dev/windvane/internal/plan"
)

var healthTones = map[string]string{
	"Healthy": "good", "Succeeded": "good", "Progressing": "busy", "Deleting": "busy", "Unhealthy": "bad", "Failed": "bad", "Missing": "bad",
}

// releasePage has only what its tab shows.
type releasePage struct {
	row
	Tab string
	// Problem says why the tab is not shown whole.
	Problem error

	Status fleet.Status
	Events []fleet.Event
	// Revisions are newest first. From and To are those compared, and To is the one whose values are shown.
	Revisions []inquiry.Revision
	From, To  int
	Changes   *plan.Changes
}

func (s *Server) release(r *http.Request, p *page) error {
	ctx, reader := r.Context(), s.watch.Reader()
	reader.Limits = s.Limits
	defer reader.Close()
	p.Title = r.PathValue("name")
	entry, err := reader.Get(ctx, r.PathValue("namespace"), r.PathValue("name"))
	if err != nil {
		return err
	}
	body := &releasePage{row: newRow(&entry, time.Now()), Tab: cmp.Or(r.FormValue("tab"), "overview")}
	switch p.Body = body; body.Tab {
	case "overview":
		body.Status = reader.Inspect(ctx, entry)
	case "events":
		var version string
		body.Events, version, body.Problem = reader.Events(ctx, entry)
		p.Version += " " + version
	case "values", "history", "drift", "plan":
		body.From, _ = strconv.Atoi(r.FormValue("from"))
		body.To, _ = strconv.Atoi(r.FormValue("to"))
		if body.Tab != "plan" || entry.Report.Plan.ID != "" {
			body.Problem = s.inquire(ctx, body)
		}
	default:
		return fmt.Errorf("a release has no tab %q", body.Tab)
	}
	return nil
}

// inquire opens a session of its own, so that a slow source holds up no other page.
func (s *Server) inquire(ctx context.Context, p *releasePage) error {
	session, err := inquiry.Open(ctx, s.config, s.scope.SystemNamespace, s.Limits)
	if err != nil {
		return err
	}
	defer session.Close()
	subject, err := session.Live(ctx, p.Dialect, p.Resource)
	if err != nil {
		return err
	}
	if p.Tab == "drift" || p.Tab == "plan" {
		if p.Changes, err = session.Preview(ctx, subject, p.Tab == "drift"); err != nil {
			p.Changes = nil
		}
		return err
	}
	if p.Revisions, err = session.History(ctx, subject); err != nil || len(p.Revisions) == 0 {
		return err
	}
	slices.Reverse(p.Revisions)
	p.To = cmp.Or(p.To, p.Revisions[0].Number)
	if !slices.ContainsFunc(p.Revisions, func(r inquiry.Revision) bool { return r.Number == p.To }) {
		return fmt.Errorf("there is no revision %d; choose another", p.To)
	}
	if older := slices.IndexFunc(p.Revisions, func(r inquiry.Revision) bool { return r.Number < p.To }); older >= 0 {
		p.From = cmp.Or(p.From, p.Revisions[older].Number)
	}
	if p.Tab == "history" && len(p.Revisions) > 1 {
		p.From = cmp.Or(p.From, p.To)
		if p.Changes, err = session.Compare(ctx, subject, p.From, p.To); err != nil {
			p.Changes = nil
		}
	}
	return err
}

// Tabs are in the order in which they are shown.
func (*releasePage) Tabs() []string {
	return []string{"overview", "values", "history", "drift", "events", "plan"}
}

// Health colours an object's.
func (*releasePage) Health(o fleet.Object) pill {
	return pill{o.Health, cmp.Or(healthTones[o.Health], "idle")}
}

// Objects returns them with the unwell ones first.
func (p *releasePage) Objects() []fleet.Object {
	return slices.SortedStableFunc(slices.Values(p.Status.Objects), func(a, b fleet.Object) int { return p.Health(a).rank() - p.Health(b).rank() })
}

// Approvable says whether the plan that is held may be offered: any changes that are shown must be its own.
func (p *releasePage) Approvable() bool {
	return p.Report.Plan.ID != "" && (p.Changes == nil || p.Changes.Plan == p.Report.Plan.ID)
}
