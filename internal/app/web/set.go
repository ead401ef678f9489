package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/app/pipelines"
	"windvane.dev/windvane/internal/app/releases"
)

var stageTones = map[string]string{
	v1.StageFailed: "bad", v1.StageUpdating: "busy", v1.StageVerifying: "busy", v1.StageDone: "good",
}

// setPage is a ReleaseSet. Only its own page has the Members.
type setPage struct {
	row
	Pending []releases.Pending
	Members list
	// Unlisted says that no member is shown, though there may be some.
	Unlisted bool
}

func newSetPage(e *releases.Entry) setPage {
	p := setPage{row: newRow(e, time.Now())}
	if !e.Stale() {
		p.Pending = releases.PendingApprovals(e.Set.Name, &e.Set.Status)
	}
	return p
}

// StageState returns a stage's badge.
func (p setPage) StageState(stage v1.StageStatus) pill {
	state := pill{stage.State, cmp.Or(stageTones[stage.State], "idle")}
	if stage.MissingApprovals > 0 {
		state = pill{"Needs approval", "warn"}
	}
	return state.unknownIf(p.Stale() || p.Unattended)
}

func (s *Server) sets(_ *http.Request, p *page) error {
	var all []setPage
	for _, set := range p.Sets {
		all = append(all, newSetPage(set))
	}
	slices.SortFunc(all, func(a, b setPage) int {
		return cmp.Or(cmp.Compare(a.Concern, b.Concern), cmp.Compare(a.Link(), b.Link()))
	})
	p.Title, p.Body = "ReleaseSets", all
	return nil
}

func (s *Server) set(r *http.Request, p *page) error {
	namespace, name := r.PathValue("namespace"), r.PathValue("set")
	p.Title = name
	at := slices.IndexFunc(p.Sets, func(e *releases.Entry) bool {
		return e.Set.Namespace == namespace && e.Set.Name == name
	})
	if at < 0 {
		return fmt.Errorf("there is no ReleaseSet %q in namespace %s, among those that are shown", name, namespace)
	}
	body, stage := newSetPage(p.Sets[at]), r.FormValue("stage")
	members := slices.DeleteFunc(p.Entries, func(e *releases.Entry) bool {
		labels := e.Resource.GetLabels()
		return e.Prefix != "" || e.Spec.Owner.Namespace != namespace || labels[v1.LabelSet] != name ||
			(stage != "" && labels[v1.LabelStage] != stage)
	})
	body.Members = newList(members, r)
	body.Members.OfSet = true
	for _, stage := range body.Set.Status.Stages {
		body.Members.Stages = append(body.Members.Stages, stage.Name)
	}
	body.Unlisted = len(members) == 0 && slices.Contains(p.Partial, "Release")
	p.Body = body
	return nil
}

// setAction performs the action that a form on a set's page requests.
func (s *Server) setAction(r *http.Request) (string, error) {
	r.SetPathValue("name", "releaseset."+v1.GroupVersion.Group+"/"+r.PathValue("set"))
	return s.releaseAction(r)
}

func (s *Server) approveSet(r *http.Request, set *v1.ReleaseSet) (string, error) {
	client, request, err := s.approval(r)
	if err != nil {
		return "", err
	}
	removal := r.PostFormValue("removal") == "true"
	return client.ApproveSet(r.Context(), set, pipelines.SetRequest{Request: request, Removal: removal})
}
