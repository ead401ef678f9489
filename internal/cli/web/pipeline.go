package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/cli/fleet"
	"windvane.dev/windvane/internal/cli/pipelines"
	"windvane.dev/windvane/internal/cli/view"
)

type pipelinePage struct {
	*v1.Pipeline
	Link string
	// Troubles say why it is not at work, or not to be believed.
	Troubles []string
	Stages   []*stage
	Graph    graph

	entries []fleet.Entry
}

// stage is an environment.
type stage struct {
	v1.EnvironmentStatus
	State    pill
	After    []string
	Incoming *v1.CandidateStatus
	// Entry and Exit describe its gates.
	Entry, Exit []string
	Approvable  bool
	// X and Y are its place in the graph.
	X, Y int
}

func newPipelinePage(p *v1.Pipeline, entries []fleet.Entry) pipelinePage {
	page := pipelinePage{Pipeline: p, Link: "pipelines/" + p.Namespace + "/" + p.Name, entries: entries}
	if trouble := view.PipelineTrouble(p); trouble != "" {
		page.Troubles = append(page.Troubles, "Waiting: "+trouble)
	} else if meta.IsStatusConditionFalse(p.Status.Conditions, v1.ConditionReady) {
		page.Troubles = append(page.Troubles, "Not ready: "+meta.FindStatusCondition(p.Status.Conditions, v1.ConditionReady).Message)
	}
	for _, c := range p.Status.Conditions {
		if c.Type == v1.ConditionBlocked || c.Type == v1.ConditionSuspended {
			page.Troubles = append(page.Troubles, c.Type+": "+c.Message)
		}
	}
	for i, e := range p.Spec.Environments {
		s := newStage(e, pipelines.Environment(p, string(e.Name)))
		if len(s.After) == 0 && i > 0 {
			s.After = []string{page.Stages[i-1].Name}
		}
		page.Stages = append(page.Stages, s)
	}
	page.Graph = layOut(page.Stages)
	return page
}

func newStage(spec v1.Environment, status v1.EnvironmentStatus) *stage {
	s := &stage{EnvironmentStatus: status, Incoming: pipelines.Incoming(status)}
	for _, name := range spec.After {
		s.After = append(s.After, string(name))
	}
	entry, exit := ptr.Deref(spec.Entry, v1.EntryGates{}), ptr.Deref(spec.Exit, v1.ExitGates{})
	if entry.Approvals != nil {
		s.Entry, s.Approvable = []string{fmt.Sprint("approvals: ", ptr.Deref(entry.Approvals.Count, 1))}, s.Incoming != nil
	}
	for _, w := range entry.Windows {
		s.Entry = append(s.Entry, fmt.Sprintf("%s: %s for %s, %s", strings.ToLower(cmp.Or(w.Kind, "Allow")), w.Cron, w.Duration.Duration, cmp.Or(w.TimeZone, "UTC")))
	}
	if exit.Soak != nil {
		s.Exit = []string{"soak: " + exit.Soak.Duration.String()}
	}
	for _, check := range exit.Checks {
		s.Exit = append(s.Exit, "check: "+check.Name)
	}
	switch {
	case len(s.Targets) == 0:
		s.State = pill{"Unknown", "idle"}
	case slices.ContainsFunc(s.Targets, func(t v1.TargetStatus) bool { return !t.Optional && t.Error != "" }):
		s.State = pill{"Unreadable", "bad"}
	case slices.ContainsFunc(s.Targets, func(t v1.TargetStatus) bool { return !t.Optional && !t.Ready }):
		s.State = pill{"Not ready", "bad"}
	case s.WaitingFor != "":
		s.State = pill{"Waiting", "warn"}
	case s.Incoming != nil:
		s.State = pill{"Promoting", "busy"}
	default:
		s.State = pill{"Ready", "good"}
	}
	return s
}

// TargetLink is empty for a target that has no page here.
func (p pipelinePage) TargetLink(t v1.TargetStatus) string {
	kind := schema.FromAPIVersionAndKind(t.APIVersion, t.Kind).GroupKind()
	for i := range p.entries {
		if owner := p.entries[i].Intent.Owner; t.Cluster == "" && owner.Name == t.Name && owner.Namespace == t.Namespace && owner.GroupKind() == kind {
			return row{Entry: &p.entries[i]}.Link()
		}
	}
	return ""
}

func (p pipelinePage) rank() int {
	if len(p.Troubles) > 0 {
		return 0
	}
	return slices.MinFunc(p.Stages, func(a, b *stage) int { return a.State.rank() - b.State.rank() }).State.rank()
}

func (s *Server) pipelines(_ *http.Request, p *page) error {
	var all []pipelinePage
	for _, pipeline := range p.Pipelines {
		all = append(all, newPipelinePage(pipeline, nil))
	}
	slices.SortFunc(all, func(a, b pipelinePage) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.Link, b.Link)) })
	p.Title, p.Body = "Pipelines", all
	return nil
}

func (s *Server) pipeline(r *http.Request, p *page) error {
	p.Title = r.PathValue("pipeline")
	at := slices.IndexFunc(p.Pipelines, func(o *v1.Pipeline) bool { return o.Namespace == r.PathValue("namespace") && o.Name == p.Title })
	if at < 0 {
		return fmt.Errorf("there is no Pipeline %q in namespace %s, among those that are shown", p.Title, r.PathValue("namespace"))
	}
	p.Body = newPipelinePage(p.Pipelines[at], p.Entries)
	return nil
}
