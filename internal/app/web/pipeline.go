package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/app/pipelines"
	"windvane.dev/windvane/internal/app/releases"
	"windvane.dev/windvane/internal/app/view"
	"windvane.dev/windvane/internal/core"
)

type pipelinePage struct {
	*v1.Pipeline
	Link string
	// Notices say why the Pipeline is blocked or suspended, or why its status is out of date.
	Notices []pill
	Stages  []*stage
	Graph   graph

	all releases.Snapshot
	// outdated says that the status may no longer hold.
	outdated bool
}

func newPipelinePage(p *v1.Pipeline, all releases.Snapshot) pipelinePage {
	page := pipelinePage{Pipeline: p, Link: "pipelines/" + p.Namespace + "/" + p.Name, all: all}
	ready, trouble := meta.FindStatusCondition(p.Status.Conditions, v1.ConditionReady), view.PipelineTrouble(p)
	unattended := all.Unattended("Pipeline", p)
	page.outdated = unattended || trouble != ""
	switch {
	case unattended:
		page.Notices = append(page.Notices, pill{"Warning: " + releases.OperatorStopped, "bad"})
	case trouble != "":
		page.Notices = append(page.Notices, pill{"Waiting: " + trouble, "bad"})
	case ready.Status == metav1.ConditionFalse:
		page.Notices = append(page.Notices, pill{"Not ready: " + ready.Message, "bad"})
	}
	times := pipelineDeadlines(p)
	tones := map[string]string{v1.ConditionBlocked: "bad", v1.ConditionSuspended: "idle"}
	for _, c := range p.Status.Conditions {
		if tone := tones[c.Type]; tone != "" {
			page.Notices = append(page.Notices, pill{c.Type + ": " + times.local(c.Message), tone})
		}
	}
	for i, e := range p.Spec.Environments {
		s := newStage(e, pipelines.Environment(p, string(e.Name)))
		if len(s.After) == 0 && i > 0 {
			s.After = []string{page.Stages[i-1].Name}
		}
		s.WaitingFor, s.State = times.local(s.WaitingFor), s.State.unknownIf(page.outdated)
		for _, t := range s.Targets {
			if trouble := page.trouble(t); trouble != nil && !t.Optional && trouble.State.rank() < s.State.rank() {
				s.State = trouble.State
			}
		}
		page.Stages = append(page.Stages, s)
	}
	page.Graph = layOut(page.Stages)
	return page
}

// entry returns nil for a target that is not among the releases that are shown.
func (p pipelinePage) entry(t v1.TargetStatus) *releases.Entry {
	if t.Cluster != "" {
		return nil
	}
	group := schema.FromAPIVersionAndKind(t.APIVersion, t.Kind).Group
	return p.all.Find(core.Owner{Group: group, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name})
}

// TargetLink is empty for a target that has no page here.
func (p pipelinePage) TargetLink(t v1.TargetStatus) string {
	if e := p.entry(t); e != nil {
		return row{Entry: e}.Link()
	}
	return ""
}

// trouble returns a target's release if it has a problem that the Pipeline's status does not show, and otherwise nil.
// For example, a release whose source is down stays ready.
func (p pipelinePage) trouble(t v1.TargetStatus) *row {
	if e := p.entry(t); e != nil && targetState(t).Tone != "bad" {
		if r := newRow(e, time.Now()); r.Concern.IsTrouble() {
			return &r
		}
	}
	return nil
}

// TargetState returns a target's badge.
func (p pipelinePage) TargetState(t v1.TargetStatus) pill {
	if trouble := p.trouble(t); trouble != nil {
		return trouble.State
	}
	return targetState(t).unknownIf(p.outdated)
}

// TargetCause says what is wrong with a target, or what it waits for.
func (p pipelinePage) TargetCause(t v1.TargetStatus) string {
	if trouble := p.trouble(t); trouble != nil {
		return trouble.Message
	}
	return cmp.Or(t.Error, t.Message)
}

func (p pipelinePage) rank() int {
	states := slices.Clone(p.Notices)
	for _, s := range p.Stages {
		states = append(states, s.State)
	}
	return slices.MinFunc(states, func(a, b pill) int { return a.rank() - b.rank() }).rank()
}

func (s *Server) pipelines(_ *http.Request, p *page) error {
	var all []pipelinePage
	for _, pipeline := range p.Pipelines {
		all = append(all, newPipelinePage(pipeline, p.Snapshot))
	}
	slices.SortFunc(all, func(a, b pipelinePage) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.Link, b.Link)) })
	p.Title, p.Body = "Pipelines", all
	return nil
}

func (s *Server) pipeline(r *http.Request, p *page) error {
	p.Title = r.PathValue("pipeline")
	at := slices.IndexFunc(p.Pipelines, func(o *v1.Pipeline) bool {
		return o.Namespace == r.PathValue("namespace") && o.Name == p.Title
	})
	if at < 0 {
		return fmt.Errorf("there is no Pipeline %q in namespace %s, among those that are shown", p.Title,
			r.PathValue("namespace"))
	}
	body := newPipelinePage(p.Pipelines[at], p.Snapshot)
	if p.connection.lost == nil {
		body.showValues(func(e *releases.Entry) map[string]any { return s.maskedValues(r.Context(), e) })
	}
	p.Body = body
	return nil
}
