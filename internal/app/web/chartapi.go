package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/app/releases"
	"windvane.dev/windvane/internal/app/view"
	"windvane.dev/windvane/internal/core"
)

type chartAPIPage struct {
	*v1.ChartAPI
	State     pill
	Message   string
	Instances list
	// Unlisted says that no instance is shown, though there may be some.
	Unlisted bool
}

func newChartAPIPage(api *v1.ChartAPI, all releases.Snapshot) chartAPIPage {
	ready, _, message := view.ChartAPIReady(api)
	var report core.Result
	report.ReadConditions(api.Status.Conditions)
	p := chartAPIPage{ChartAPI: api, Message: message, State: pill{string(report.State), "bad"}}
	switch {
	case ready == "Unknown":
		p.State = pill{ready, "idle"}
	case report.State == core.StateReady && report.SourceFails():
		p.State, p.Message = pills[core.ConcernSource], report.Standing().Message
	case report.State == core.StateReady:
		p.State.Tone = "good"
	case meta.IsStatusConditionTrue(api.Status.Conditions, v1.ConditionSuspended):
		p.State = pill{"Suspended", "idle"}
	case report.State == core.StateProgressing:
		p.State.Tone = "busy"
	}
	if all.Unattended("ChartAPI", api) {
		p.State, p.Message = p.State.unknownIf(true), releases.OperatorStopped
	}
	return p
}

func (s *Server) chartAPIs(_ *http.Request, p *page) error {
	var all []chartAPIPage
	for _, api := range p.ChartAPIs {
		all = append(all, newChartAPIPage(api, p.Snapshot))
	}
	slices.SortFunc(all, func(a, b chartAPIPage) int {
		return cmp.Or(a.State.rank()-b.State.rank(), cmp.Compare(a.Name, b.Name))
	})
	p.Title, p.Body = "ChartAPIs", all
	return nil
}

func (s *Server) chartAPI(r *http.Request, p *page) error {
	p.Title = r.PathValue("api")
	at := slices.IndexFunc(p.ChartAPIs, func(api *v1.ChartAPI) bool { return api.Name == p.Title })
	if at < 0 {
		return fmt.Errorf("there is no ChartAPI %q, among those that are shown", p.Title)
	}
	body := newChartAPIPage(p.ChartAPIs[at], p.Snapshot)
	kind := body.Spec.API.GroupVersionKind().GroupKind()
	instances := slices.DeleteFunc(p.Entries, func(e *releases.Entry) bool { return e.Spec.Owner.GroupKind() != kind })
	body.Instances = newList(instances, r)
	body.Unlisted = len(instances) == 0 && slices.Contains(p.Partial, kind.Kind)
	p.Body = body
	return nil
}
