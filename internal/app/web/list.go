package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/app/releases"
	"windvane.dev/windvane/internal/core"
)

const (
	rowsPerPage = 100
	// noNamespace is the namespace segment in the URL of a cluster-scoped resource.
	noNamespace = "-"
)

// row is one release in a list.
type row struct {
	*releases.Entry
	State     pill
	Namespace string
	Marks     []string
	Message   string
	Concern   core.Concern
}

var pills = map[core.Concern]pill{
	core.ConcernStalled:     {"Stalled", "bad"},
	core.ConcernFailing:     {"Failing", "bad"},
	core.ConcernUnhealthy:   {"Unhealthy", "bad"},
	core.ConcernSource:      {"Source failing", "bad"},
	core.ConcernDrifted:     {"Drifted", "warn"},
	core.ConcernApproval:    {"Needs approval", "warn"},
	core.ConcernUnknown:     {"Unknown", "idle"},
	core.ConcernProgressing: {"Progressing", "busy"},
	core.ConcernSuspended:   {"Suspended", "idle"},
	core.ConcernPinned:      {"Ready", "good"},
	core.ConcernNone:        {"Ready", "good"},
}

// pillMarks are the marks that would only repeat a pill.
var pillMarks = map[core.Concern]string{
	core.ConcernStalled:   "stalled",
	core.ConcernUnhealthy: "unhealthy",
	core.ConcernSource:    "source-failing",
	core.ConcernDrifted:   "drifted",
	core.ConcernSuspended: "suspended",
}

func newRow(e *releases.Entry, now time.Time) row {
	standing := e.Standing()
	r := row{
		Entry:     e,
		State:     pills[standing.Concern],
		Namespace: cmp.Or(e.Spec.Owner.Namespace, e.Spec.Release.Namespace),
		Marks: slices.DeleteFunc(e.Marks(now), func(mark string) bool {
			return mark == pillMarks[standing.Concern]
		}),
		Message: standing.Message,
		Concern: standing.Concern,
	}
	switch {
	case r.Concern == core.ConcernApproval && e.Set == nil:
		r.Message = "The plan: " + e.Report.Holds.Plan.Summary
	case r.Concern == core.ConcernSuspended && e.Report.Reason == core.ReasonHandedOver:
		r.State.Label = "Handed over"
	}
	return r
}

// Suspended reports whether the release is suspended now.
func (r row) Suspended() bool { return r.Spec.Controls.Suspended(time.Now()) }

// Held reports whether the release is suspended or pinned, and so can be resumed.
func (r row) Held() bool { return r.Suspended() || r.Pinned() }

// pending reports whether the release is progressing, or waiting for its first status.
func (r row) pending() bool {
	return r.Concern == core.ConcernProgressing || (r.Concern == core.ConcernUnknown && !r.Unattended)
}

// Link is the path of its page.
func (r row) Link() string {
	if r.Set != nil {
		return "releasesets/" + r.Set.Namespace + "/" + r.Set.Name
	}
	return "releases/" + cmp.Or(r.Spec.Owner.Namespace, noNamespace) + "/" + r.Entry.Name()
}

// membership has the set, the stage and the cluster that a member's labels name.
type membership struct{ Set, Stage, Cluster string }

// Member returns nil for a release that is in no set.
func (r row) Member() *membership {
	labels := r.Resource.GetLabels()
	if r.Prefix != "" || labels[v1.LabelSet] == "" {
		return nil
	}
	return &membership{labels[v1.LabelSet], labels[v1.LabelStage], labels[v1.LabelCluster]}
}

// matches says whether each word, in lower case, is somewhere in the row or its labels.
func (r row) matches(words []string) bool {
	if len(words) == 0 {
		return true
	}
	text := strings.ToLower(strings.Join(append([]string{
		r.Namespace + "/" + r.Entry.Name(), r.State.Label, r.Report.Chart.String(), r.Message,
		labels.Set(r.Resource.GetLabels()).String(),
	}, r.Marks...), " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// filter selects releases by their state. Count is how many it matches.
type filter struct {
	pill
	Name  string
	Count int
	keeps func(row) bool
}

var filters = []filter{
	{Name: "", pill: pill{"All", "all"}, keeps: func(row) bool { return true }},
	{Name: "trouble", pill: pill{"In trouble", "bad"}, keeps: func(r row) bool { return r.Concern.IsTrouble() }},
	{Name: "approval", pill: pill{"Need approval", "warn"}, keeps: func(r row) bool {
		return r.Report.Holds.Plan.ID != "" && !r.Stale()
	}},
	{Name: "progressing", pill: pill{"Progressing", "busy"}, keeps: row.pending},
	{Name: "held", pill: pill{"Suspended or pinned", "idle"}, keeps: row.Held},
	{Name: "ready", pill: pill{"Ready", "good"}, keeps: func(r row) bool {
		return r.Ready() && !r.Concern.IsTrouble()
	}},
}

// list is one page of the releases that match a query, with the failing ones first.
type list struct {
	// Path is the page's own path, which its links and its form use.
	Path              string
	Query             url.Values
	Filters           []filter
	Namespaces, Kinds []string
	Rows              []row
	// OfSet says that the rows are the members of one set, which are filtered by its Stages.
	OfSet  bool
	Stages []string
	// Warning is about all releases, whatever the query.
	Warning string
	// First and Last count from 1. Previous and Next are links, or empty.
	First, Last, Total int
	Previous, Next     string
}

func newList(entries []*releases.Entry, r *http.Request) list {
	query := r.URL.Query()
	l := list{Path: "." + r.URL.Path, Query: query, Filters: slices.Clone(filters)}
	words, now := strings.Fields(strings.ToLower(query.Get("q"))), time.Now()
	chosen := max(slices.IndexFunc(filters, func(f filter) bool { return f.Name == query.Get("state") }), 0)
	// The selected namespace and kind stay in the menus even if no release has them any more.
	namespace, kind := query.Get("namespace"), query.Get("kind")
	namespaces, kinds := map[string]bool{"": true, namespace: true}, map[string]bool{"": true, kind: true}
	for _, entry := range entries {
		row := newRow(entry, now)
		if row.Unattended {
			l.Warning = releases.OperatorStopped
		}
		namespaces[row.Namespace], kinds[row.Spec.Owner.Kind] = true, true
		if (namespace != "" && row.Namespace != namespace) || (kind != "" && row.Spec.Owner.Kind != kind) ||
			!row.matches(words) {
			continue
		}
		for i, f := range filters {
			if f.keeps(row) {
				l.Filters[i].Count++
			}
		}
		if filters[chosen].keeps(row) {
			l.Rows = append(l.Rows, row)
		}
	}
	l.Namespaces, l.Kinds = slices.Sorted(maps.Keys(namespaces))[1:], slices.Sorted(maps.Keys(kinds))[1:]
	slices.SortFunc(l.Rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.Concern, b.Concern), cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Spec.Owner.Name, b.Spec.Owner.Name), cmp.Compare(a.Prefix, b.Prefix))
	})
	l.paginate()
	return l
}

func (l *list) paginate() {
	l.Total = len(l.Rows)
	pages := max((l.Total+rowsPerPage-1)/rowsPerPage, 1)
	number, _ := strconv.Atoi(l.Query.Get("page"))
	number = min(max(number, 1), pages)
	l.First, l.Last = (number-1)*rowsPerPage+1, min(number*rowsPerPage, l.Total)
	l.Rows = l.Rows[l.First-1 : l.Last]
	link := func(number int) string {
		query := maps.Clone(l.Query)
		query.Set("page", strconv.Itoa(number))
		return l.Path + "?" + query.Encode()
	}
	if number > 1 {
		l.Previous = link(number - 1)
	}
	if number < pages {
		l.Next = link(number + 1)
	}
}

func (s *Server) releaseList(r *http.Request, p *page) error {
	p.Title, p.Body = "Releases", newList(p.Entries, r)
	return nil
}
