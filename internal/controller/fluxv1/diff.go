package fluxv1

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pmezard/go-difflib/difflib"

	"windvane.dev/windvane/internal/redact"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/values"
)

const (
	longestDiff = 64 << 10
	// mostLines bounds the time that a comparison takes of a worker.
	mostLines = 20000
)

// compare logs what the newest revision changes, if it is an upgrade that has not been told.
func (w *Witness) compare(m *memory, facts *release.Facts) {
	if w.Diffs == nil {
		return
	}
	newest := facts.Ledger.Newest()
	if newest.Began.After(m.compared) && newest.Action == release.Upgrade {
		m.compared = newest.Began
		if before, after := facts.Record(newest.Number-1), facts.Record(newest.Number); before != nil && after != nil {
			w.Diffs.Info("Release differs", "release", facts.Intent.Owner.String(), "revision", newest.Number, "cause", newest.Cause,
				"diff", diff(before, after, newest.Number, m.inline))
		}
	}
	if facts.Want != nil && *facts.Want == newest.Inputs {
		m.inline = facts.Intent.Values.Inline
	}
}

// diff compares two manifests. The engine masks what Secrets hold now, but nobody knows what they
// held before: so all old values are masked, but for those that are known to have been in the spec.
func diff(before, after *release.Record, revision int, inline []byte) string {
	old, _ := json.Marshal(before.Values) // it came from JSON
	public := values.Strings(values.Layer{Data: inline})
	secrets := slices.DeleteFunc(values.Strings(values.Layer{Data: old}), func(s string) bool { return slices.Contains(public, s) })
	a, b := difflib.SplitLines(redact.Text(before.Manifest, secrets)), difflib.SplitLines(redact.Text(after.Manifest, secrets))
	if len(a) > mostLines || len(b) > mostLines {
		return fmt.Sprintf("the manifest has over %d lines; compare the revisions with `helm get manifest`", mostLines)
	}
	text, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{ // it writes to memory
		A: a, FromFile: fmt.Sprintf("revision %d, %s", revision-1, before.Chart),
		B: b, ToFile: fmt.Sprintf("revision %d, %s", revision, after.Chart),
		Context: 3,
	})
	return release.Shorten(text, longestDiff)
}
