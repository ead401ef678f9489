package core

import "strings"

// Delivery is how a chart last arrived. It is part of the ledger.
type Delivery struct {
	Route string `json:"route"`
	// Edition is the chart's name and version, and Content its digest as it came by that route.
	Edition string `json:"edition"`
	Content string `json:"content"`
}

// Versioned returns a chart's version with the spec's build.
func (s *Spec) Versioned(version string) string {
	if s.Rendering.Build == "" {
		return version
	}
	version, _, _ = strings.Cut(version, "+")
	return version + "+" + s.Rendering.Build
}

// NoteRepackaging updates the newest revision's digest and commit when a new archive, or a commit that the spec names,
// has the same content. A Pipeline pins those to get that content.
func (l *Ledger) NoteRepackaging(spec *Spec, artifact *Artifact) {
	newest := l.Revision(l.Newest().Number)
	if newest == nil || newest.Inputs.Content != artifact.Content {
		return
	}
	if newest.Choice != (Choice{}) {
		newest.Choice = spec.Resolution(artifact).Choice()
	}
	newest.Chart.Digest = artifact.Digest
	if spec.Source.Git != nil && spec.Source.Git.Ref == artifact.Commit {
		newest.Chart.Commit = artifact.Commit
	}
}

// SameAtEarlierCommit returns the spec's source at the newest revision's commit, and whether the commit that a Feed has
// chosen since then has the same content. If so, the ledger need not be written for it. Without an artifact, the
// resource's status tells. The ledger may be nil.
func (l *Ledger) SameAtEarlierCommit(spec *Spec, artifact *Artifact) (_ Source, same bool) {
	source := spec.Source
	if l == nil || spec.Selection.Feed == "" || source.Git == nil {
		return source, false
	}
	source.Git = new(*source.Git)
	source.Git.Ref = l.Newest().Chart.Commit
	if artifact == nil {
		return source, spec.Selection.Applied
	}
	return source, artifact.Content == l.Attempted.Content
}

// NoteDelivery notes the source's artifact. The same edition by another route is
// the same content, however it was packed on the way, and so needs no revision.
func (l *Ledger) NoteDelivery(spec *Spec, artifact *Artifact) {
	if spec.Selection.Route == "" {
		return
	}
	was := l.Delivery
	l.Delivery = Delivery{spec.Selection.Route, artifact.ChartName + " " + spec.Versioned(artifact.ChartVersion),
		artifact.Content}
	if was.Route == spec.Selection.Route || was.Edition != l.Delivery.Edition {
		return
	}
	known := []*Inputs{&l.Attempted}
	for i := range l.Revisions {
		known = append(known, &l.Revisions[i].Inputs)
	}
	for _, inputs := range known {
		if inputs.Content == was.Content {
			inputs.Content = artifact.Content
		}
	}
}
