package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "windvane.dev/windvane/api/v1"
	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/core/version"
)

// Offer is what a set's spec, generators and sources ask for now.
type Offer struct {
	Revision Revision
	// Members are sorted by name.
	Members []*Member
	// SourceProblem is why some source could not be fetched. Its members keep the version that they had.
	SourceProblem *core.Problem

	set     *Set
	sources SourcesOf
	// compiled caches the templates of earlier revisions by their ids. One that does not compile is nil.
	compiled map[string]*compiledTemplate
	earlier  map[[2]string]Version
}

// Revision is a template, and the versions that its sources were resolved to. Its JSON form is a stored format.
type Revision struct {
	ID       string         `json:"id"`
	Template Template       `json:"template"`
	Pins     map[string]Pin `json:"-"`
	// Payloads has the sorted digests of the rows that say what members run. See [Generator].
	Payloads []string `json:"payloads,omitempty"`
}

// covers says whether a member's rows, apart from those that say where it runs, were the same in this revision.
func (r Revision) covers(m *Member) bool {
	return !slices.ContainsFunc(m.payloads, func(digest string) bool {
		_, found := slices.BinarySearch(r.Payloads, digest)
		return !found
	})
}

// Pin is what a source has resolved to. Its JSON form is a stored format.
type Pin struct {
	Version string `json:"version,omitempty"`
	// Digest is that of the chart or artifact. For git it covers only the files that the release reads.
	Digest string `json:"digest"`
	Commit string `json:"commit,omitempty"`
}

// Version is a manifest with its sources pinned.
type Version struct {
	// Digest covers the manifest before it was pinned, and the content of its sources. So a commit that leaves a
	// member's files alone is no change to that member. It is a stored format.
	Digest string
	// Content is the digest of the files of its own source, if that is pinned.
	Content string
	// Pin is what its own source has resolved to. It is zero if the template leaves that no choice.
	Pin Pin
	// Manifest is nil if Problem says why a source is unresolved.
	Manifest *Manifest
	Problem  string
}

// SourcesOf returns a Release's own source, and then those of its values.
type SourcesOf func(*v1.Release) []core.Source

// Unresolved is a source that members share, and that the set must resolve for them.
type Unresolved struct {
	Key    string
	Source core.Source
	// Member is the first that has it.
	Member string
}

// Resolver resolves sources. It returns a problem for each that fails, and a pin for each that has or had a version.
// Its error stops the offer, as when an answer has yet to come.
type Resolver func([]Unresolved) (pins map[string]Pin, problems map[string]*core.Problem, err error)

// Offer turns the generators' answers into members with pinned versions. An error that is not the resolver's means
// that the spec is invalid for some member.
func (s *Set) Offer(ctx context.Context, answers [][]Row, sources SourcesOf, resolve Resolver) (*Offer, error) {
	members, err := s.members(ctx, answers)
	if err != nil {
		return nil, core.AsProblem(err, core.ReasonInvalidSpec)
	}
	o := &Offer{
		Members: members, set: s, sources: sources,
		compiled: map[string]*compiledTemplate{}, earlier: map[[2]string]Version{},
	}
	var unresolved []Unresolved
	floating, seen := make([][]floatingSource, len(members)), map[string]bool{}
	for i, m := range members {
		if m.Manifest, err = s.compiled.fill(m, scope{ctx, s.Limits, m.variables}); err != nil {
			return nil, core.AsProblem(fmt.Errorf("member %s: %w", m.key, err), core.ReasonInvalidSpec)
		}
		floating[i] = o.floating(m)
		for _, f := range floating[i] {
			if !seen[f.Key] {
				seen[f.Key], unresolved = true, append(unresolved, f.Unresolved)
			}
		}
	}
	pins, problems, err := resolve(unresolved)
	if err != nil {
		return nil, err
	}
	for _, u := range unresolved {
		if p := problems[u.Key]; p != nil && o.SourceProblem == nil {
			o.SourceProblem = core.Problemf(p.Reason, "member %s: %s", u.Member, p.Message)
		}
	}
	payloads := sets.New[string]()
	for i, m := range members {
		m.Version = pinAll(m.Manifest, floating[i], pins, problems)
		payloads.Insert(m.payloads...)
	}
	o.Revision = Revision{Template: s.Template, Pins: pins, Payloads: sets.List(payloads)}
	o.Revision.ID = core.ShortDigest([]any{o.Revision, pins}, 16)
	return o, nil
}

// floatingSource is a source of one manifest whose content can change by itself.
type floatingSource struct {
	Unresolved
	field *v1.Source
}

var commitPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// floating lists those of a member's sources that can be pinned, and are not.
func (o *Offer) floating(m *Member) (all []floatingSource) {
	// The sources may point into this spec, and must stay as they are when the manifest is pinned.
	release := &v1.Release{Spec: *m.Manifest.Spec.DeepCopy()}
	release.Namespace, release.Name = o.set.Owner.Namespace, m.Name
	fields := []*v1.Source{&m.Manifest.Spec.Source}
	for _, from := range m.Manifest.Spec.ValuesFrom {
		if from.Kind == core.KindSource {
			fields = append(fields, from.Source)
		}
	}
	for i, source := range o.sources(release) {
		published := (source.Helm != nil || source.OCI != nil || source.HTTP != nil) && source.Digest == ""
		if published || (source.Git != nil && !commitPattern.MatchString(source.Git.Ref)) {
			all = append(all, floatingSource{Unresolved{core.ShortDigest(source, 16), source, m.Name}, fields[i]})
		}
	}
	return all
}

// pinAll changes a manifest so that its sources name exactly what they have resolved to.
func pinAll(m *Manifest, sources []floatingSource, pins map[string]Pin, problems map[string]*core.Problem) Version {
	v, parts := Version{Manifest: m}, []any{m}
	for _, source := range sources {
		parts = append(parts, pins[source.Key].Digest)
	}
	v.Digest = core.ShortDigest(parts, 16)
	for _, source := range sources {
		pin, resolved := pins[source.Key]
		if !resolved {
			v.Manifest, v.Problem = nil, "its source is not resolved"
			if problem := problems[source.Key]; problem != nil {
				v.Problem = problem.Message
			}
			return v
		}
		pin.applyTo(source.field)
		if source.field != &m.Spec.Source {
			continue
		}
		v.Pin = pin
		if source.field.Git != nil {
			v.Content = pin.Digest
		}
	}
	return v
}

func (p Pin) applyTo(s *v1.Source) {
	exact := version.Want{Range: p.Version}.IsExact()
	switch {
	case s.Git != nil && s.Verify != nil && p.Version != "":
		s.Git.Ref, s.Git.Version = "refs/tags/"+p.Version, "" // The signature may be the tag's.
	case s.Git != nil:
		s.Git.Ref, s.Git.Version = p.Commit, ""
	case s.Helm != nil && exact:
		s.Helm.Version, s.Digest = p.Version, p.Digest
	case s.OCI != nil && s.OCI.Tag == "" && exact:
		s.OCI.Version, s.Digest = p.Version, p.Digest
	default:
		s.Digest = p.Digest
	}
}

// under returns what an earlier revision gives a member. A source that it did not have is taken as it is now. The
// result has no manifest if that template does not fit the member.
func (o *Offer) under(r Revision, m *Member) Version {
	if r.ID == o.Revision.ID {
		return m.Version
	}
	v, known := o.earlier[[2]string{r.ID, m.Name}]
	if known {
		return v
	}
	compiled, known := o.compiled[r.ID]
	if !known {
		var err error
		if compiled, err = r.Template.compile(o.set.variables()); err != nil {
			compiled = nil
		}
		o.compiled[r.ID] = compiled
	}
	if compiled != nil {
		then := *m
		then.Manifest, _ = compiled.fill(m, scope{context.Background(), o.set.Limits, m.variables})
		if then.Manifest != nil {
			sources, pins := o.floating(&then), map[string]Pin{}
			for _, source := range sources {
				if pin := cmp.Or(r.Pins[source.Key], o.Revision.Pins[source.Key]); pin != (Pin{}) {
					pins[source.Key] = pin
				}
			}
			v = pinAll(then.Manifest, sources, pins, nil)
		}
	}
	o.earlier[[2]string{r.ID, m.Name}] = v
	return v
}

// has is false for a nil offer.
func (o *Offer) has(name string) (found bool) {
	if o != nil {
		_, found = slices.BinarySearchFunc(o.Members, name, func(m *Member, name string) int {
			return cmp.Compare(m.Name, name)
		})
	}
	return found
}

// wants returns each member's digest.
func (o *Offer) wants() map[string]string {
	wants := make(map[string]string, len(o.Members))
	for _, m := range o.Members {
		wants[m.Name] = m.Digest
	}
	return wants
}

// Matches says whether the members have exactly these digests.
func (o *Offer) Matches(wants map[string]string) bool { return maps.Equal(o.wants(), wants) }

// PlanID names the step from a change, as in status.change, to this offer. Approvals name it, so it is a stored format.
func (o *Offer) PlanID(from string) string { return core.ShortDigest([]any{from, o.wants()}, 12) }
